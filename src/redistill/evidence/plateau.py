"""How much flipping the labels show, as against outcomes that are merely uncertain.

Sort the rows by a held-out score for one class, and draw the share that were given that class.
Flips leave a flat ceiling below one, over many rows. Uncertainty leaves a curve that is still
rising at its end. So each class's curve is fitted as

    floor + (1 − rate − floor) · sigmoid(slope · (u − centre)),

where u is the normal score of a row's rank, and the profile likelihood of `rate` says how much
flipping is needed to explain it.
"""

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.parallel import blocks, each

RATES = np.concatenate([[0.001, 0.003, 0.006], np.arange(0.01, 0.9, 0.015)])
BIN_WIDTH = 0.1
STEPS = 30
NEAREST = 1.5  # Times the rows that are predicted to be of a class.
MOST_CURVES = 40
CACHED_CURVES = 4  # Fitted at a time.
DOUBT = 2.0  # A lower bound is where the profile log-likelihood has fallen by this much.
# Scores that are not bell-shaped can feign a shared rate of about this times the classes' overlap.
FEIGNED = 0.25
SLACK = 0.1  # Where flips are firm and a class stands apart, a count of them needs no tight cap.
FEWEST_FLIPS = 2  # No set of labels is taken to be perfect.


def shown_rates(logits: Floats, labels: Ints, weights: Floats) -> Floats:
    """Return the most flipping to believe of each class, by (n_classes, n_samples) logits.

    A rate that all classes share leaves the decision where it was. It is believed from its lower
    bound towards its estimate, the more the closer those are. One class's ceiling may also be an
    outcome that is never sure, so what it adds to the shared rate counts only as far as the scores
    set that class apart.
    """
    runner_up, best = np.partition(logits, -2, axis=0)[-2:]
    scores = logits - np.where(logits == best, runner_up, best)  # Each class's lead over its rival.
    sizes = np.bincount(labels, weights, len(scores))
    classes = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    fits, separation = _profiles(scores, labels, weights, classes)
    pooled = fits.sum(axis=0)
    bound = np.argmax(pooled >= pooled.max() - DOUBT)
    low, likeliest = RATES[[bound, pooled.argmax()]]
    feigned = FEIGNED * (1 - separation[:, bound].mean())
    low *= low**4 / (low**4 + feigned**4)
    firmness = max(low - RATES[0], 0) / likeliest
    shared = max(low + firmness * (likeliest - low), FEWEST_FLIPS / len(labels))
    least = np.argmax(fits >= fits.max(axis=1, keepdims=True) - DOUBT, axis=1)
    own = RATES[least] + firmness * (RATES[fits.argmax(axis=1)] - RATES[least])
    rates = np.full(len(scores), shared)
    apart = separation[np.arange(len(least)), least]
    rates[classes] += np.maximum(own - shared, 0) * apart + SLACK * firmness * apart**4
    return rates


def _profiles(
    scores: Floats, labels: Ints, weights: Floats, classes: Ints
) -> tuple[Floats, Floats]:
    """Return the log-likelihood and the separation, each (len(classes), len(RATES)).

    The separation is the sigmoid's mean over the rows that truly are of the class.
    """
    n = len(labels)
    u = scipy.special.ndtri((np.arange(n) + 0.5) / n)
    bins = np.unique(np.round(u / BIN_WIDTH), return_inverse=True)[1]
    sizes, hits, centres = np.zeros((3, len(classes), bins[-1] + 1))
    for at, label in enumerate(classes):
        order = np.argsort(scores[label], kind="stable")
        counted = weights[order].astype(float)
        if len(scores) > 2:  # Other classes have floors of their own, so keep to the nearest rows.
            nearest = NEAREST * np.count_nonzero(scores[label] > 0)
            counted[: -int(np.maximum(nearest, np.count_nonzero(labels == label)))] = 0
        sizes[at] = np.bincount(bins, counted)
        hits[at] = np.bincount(bins, counted * (labels[order] == label))
        centres[at] = np.bincount(bins, u) / np.bincount(bins)

    def fit(some: slice) -> tuple[Floats, Floats]:
        return _fit_curves(centres[some, None], sizes[some, None], hits[some, None], weights.sum())

    fits, separation = zip(*each(fit, blocks(len(classes), CACHED_CURVES)), strict=True)
    return np.vstack(fits), np.vstack(separation)


def _fit_curves(u: Floats, sizes: Floats, hits: Floats, total: float) -> tuple[Floats, Floats]:
    """Fit the floor, slope and centre at every rate at once, by damped Fisher scoring."""
    ceiling, share = 1 - RATES[:, None], hits.sum(axis=2, keepdims=True) / total
    middle = -scipy.special.ndtri((share / ceiling).clip(1e-4, 0.99))

    def evaluate(theta: Floats) -> tuple[Floats, Floats, Floats]:
        floor, slope, centre = scipy.special.expit(theta[0]) * ceiling, np.exp(theta[1]), theta[2]
        rise = scipy.special.expit(slope * (u - centre))
        curve = (floor + (ceiling - floor) * rise).clip(1e-9, 1 - 1e-9)
        fit = (hits * np.log(curve) + (sizes - hits) * np.log1p(-curve)).sum(axis=2, keepdims=True)
        bend = (ceiling - floor) * rise * (1 - rise) * slope
        slopes = [(1 - rise) * floor * scipy.special.expit(-theta[0]), bend * (u - centre), -bend]
        return fit, curve, np.stack(slopes, axis=-1)

    theta = np.stack([np.log(share / 4 + 1e-9) + 0 * middle, 1.2 + 0 * middle, middle])
    fit, curve, slopes = evaluate(theta)
    damping = np.ones_like(fit)
    for _ in range(STEPS):
        spread = curve * (1 - curve)
        gradient = (slopes * ((hits - sizes * curve) / spread)[..., None]).sum(axis=2)
        information = (slopes * (sizes / spread)[..., None]).swapaxes(2, 3) @ slopes
        step = np.linalg.solve(information + damping[..., None] * np.eye(3), gradient[..., None])
        trial = (theta + np.moveaxis(step, 2, 0).clip(-1, 1)).clip(-12, 4)
        new_fit, new_curve, new_slopes = evaluate(trial)
        better = new_fit > fit
        damping *= np.where(better, 0.4, 8)
        theta, fit = np.where(better, trial, theta), np.where(better, new_fit, fit)
        curve = np.where(better, new_curve, curve)
        slopes = np.where(better[..., None], new_slopes, slopes)
    rise = scipy.special.expit(np.exp(theta[1]) * (u - theta[2]))
    return fit[..., 0], (sizes * rise**2).sum(axis=2) / (sizes * rise + 1e-12).sum(axis=2)
