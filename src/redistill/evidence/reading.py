"""Reading held-out scores as logits of the true class: the prior of each row's posterior.

A score estimates the share of a row's neighbourhood that carries each label. Arrays are
class-major: (n_classes, n_samples). The work is done on the device of the scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from redistill.arrays import Floats, Ints, host, like, namespace, zeros_beside
from redistill.evidence.labels import NoiseModel, Observed
from redistill.evidence.stacking import fit_stack, some_rows
from redistill.linear.model import LinearModel

MOST_ROUNDS = 4
SETTLED = 0.025  # The share of predictions that may still change.
LEAST_SIGNAL = 3.0  # In standard errors.
COVARIANCE_SHRINKAGE = 0.1


@dataclass(frozen=True, eq=False)
class Reading:
    """The prior's `logits`, and the linear maps from each part of `Scores` that add up to them."""

    logits: Floats
    noise: NoiseModel
    of_labels: LinearModel | None = None
    scales: Sequence[float] = ()
    of_student: LinearModel | None = None


@dataclass(frozen=True, eq=False)
class Scores:
    """What models that never saw a row say of it. With none, the inputs carry no signal.

    Attributes:
        of_labels: Each label's estimated share among rows like this one.
        logits: Those of further models of the labels, each of which is only scaled.
        of_student: Each true class's estimated share, by a student of an earlier posterior.
        earlier: The prior of that posterior, to start from.
        of_truth: In place of all these, logits of the true class, which need no reading.
    """

    of_labels: Floats | None = None
    logits: Sequence[Floats] = ()
    of_student: Floats | None = None
    earlier: Reading | None = None
    of_truth: Floats | None = None

    @property
    def has_signal(self) -> bool:
        return self.of_labels is not None or self.of_truth is not None


def read(scores: Scores, observed: Observed, weights: Floats, rates: Floats | None) -> Reading:
    """Alternate between the transition matrix and its best reading. `rates` bound its flips."""
    if not scores.has_signal:
        logits = np.zeros((observed.classes, len(weights)), np.float32)
        return Reading(logits, NoiseModel.at_their_word(observed.given, observed.classes))
    if scores.of_truth is not None:
        return Reading(scores.of_truth, observed.explain(scores.of_truth, weights, rates))
    assert scores.of_labels is not None
    if (reading := scores.earlier) is None:
        reading = _stack(scores, observed.explain(scores.of_labels, weights, rates), weights)
    sharpest = scores.of_labels if scores.of_student is None else scores.of_student
    for _ in range(MOST_ROUNDS):
        before, noise = reading.logits.argmax(axis=0), reading.noise
        members = noise.posterior(reading.logits)
        del reading  # Each array of rows × classes counts towards the peak.
        members *= like(weights, members)
        clusters = as_clusters(sharpest, members)
        del members
        reading = _stack(scores, noise, weights, clusters)
        del clusters
        noise = observed.explain(reading.logits, weights, rates)
        reading = replace(reading, noise=noise)
        if np.average(host(reading.logits.argmax(axis=0) != before), weights=weights) < SETTLED:
            break
    return reading


def _stack(
    scores: Scores,
    noise: NoiseModel,
    weights: Floats,
    clusters: tuple[LinearModel, Floats] | None = None,
) -> Reading:
    """Mix the scores as they are and, with `clusters`, as those and as votes."""
    assert scores.of_labels is not None
    first = scores.of_labels if scores.of_student is None else scores.of_student
    classes, some = len(first), some_rows(first)
    members = [first, *(like(one, first) for one in scores.logits)]
    if clusters is not None:
        votes = as_votes(noise.transition)
        members += [clusters[1], votes.logits_beside(scores.of_labels.T)]
    sample = namespace(first).stack([member[:, some] for member in members])
    stack = fit_stack(sample, noise.likelihood(some), weights[some], offsets=True)
    offsets, step = like(stack.offsets, first), 1 + classes // 16
    logits = zeros_beside(offsets, *first.shape)
    logits += offsets[:, None]
    for share, member in zip(stack.shares, members, strict=True):
        for at in range(0, classes, step):  # With no whole copy.
            logits[at : at + step] += float(share) * member[at : at + step]
    own = LinearModel(stack.shares[0] * np.eye(classes, dtype=np.float32), stack.offsets)
    voted, scales = own * 0, stack.shares[1 : 1 + len(scores.logits)].tolist()
    if clusters is not None:
        own, voted = own + clusters[0] * stack.shares[-2], votes * stack.shares[-1]
    if scores.of_student is None:
        return Reading(logits, noise, own + voted, scales)
    return Reading(logits, noise, voted, scales, own)


def as_votes(transition: Floats) -> LinearModel:
    """Return the map from scores to log(T) @ scores, which sums the neighbours' log-likelihoods.

    Under pair flips a class is known by the two labels it is given, not by the commoner one.
    """
    classes = len(transition)
    coef = np.log(transition + 0.1 * classes**-0.5).astype(np.float32)
    return LinearModel(coef, np.zeros(classes, np.float32))


def as_clusters(scores: Floats, members: Floats) -> tuple[LinearModel, Floats]:
    """Take each true class as a Gaussian cloud of scores, with one shared covariance.

    This finds a class that the labellers often miss, whose own score is never the highest.

    Args:
        members: Each row's weight in each class, class-major like `scores`.

    Returns:
        The map, and its logits with each row left out of the class means.
    """
    xp, blocks = namespace(scores), [slice(at, at + 4096) for at in range(0, scores.shape[1], 4096)]
    sums, sizes, weights = members @ scores.T, members.sum(axis=1), members.sum(axis=0)
    scatter = sum((scores[:, at] * weights[at]) @ scores[:, at].T for at in blocks)
    scatter = host(scatter - (sums / (sizes[:, None] + 1e-6)).T @ sums) / float(weights.sum())
    floor = COVARIANCE_SHRINKAGE * max(scatter.trace() / len(scatter), 1e-6)
    precision = np.linalg.inv(scatter.astype(float) + floor * np.eye(len(scatter)))
    precision = like(precision.astype(scatter.dtype), scores)
    # A tenth of a row at the overall mean keeps an empty class in its place.
    sums, sizes = sums + 0.1 * (scores @ weights) / weights.sum(), sizes[:, None] + 0.1
    pulls = sums @ precision
    norms, logits = xp.einsum("kj,kj->k", pulls, sums)[:, None], xp.empty_like(scores)
    for at in blocks:
        own, products = members[:, at], pulls @ scores[:, at]
        lengths = own * xp.einsum("kn,kn->n", precision @ scores[:, at], scores[:, at])
        others = (sizes - own).clip(min=0.1)
        squares = norms - own * (2 * products - lengths)
        logits[:, at] = (products - lengths - squares / (2 * others)) / others
    return LinearModel(host(pulls / sizes), host(-norms / (2 * sizes**2))[:, 0]), logits


def has_signal(scores: Floats, labels: Ints, bounds: Sequence[int] | None = None) -> bool:
    """Whether held-out scores favour the given labels by more than chance would.

    Centring within the folds between `bounds` removes what a fold's make-up says of its labels.
    """
    shares = np.bincount(labels, minlength=len(scores)).astype(np.float32) / len(labels)
    shares, total, variance = like(shares, scores), 0.0, 0.0
    for start, stop in pairwise(bounds or (0, len(labels))):
        own = scores[:, start:stop] - scores[:, start:stop].mean(axis=1, keepdims=True)
        own -= shares @ own
        total += float(own[labels[start:stop], np.arange(stop - start)].sum())
        # The spread is that of shuffled labels, doubled as each row also trains the others.
        variance += 2 * float((shares @ own**2).sum())
    return bool(total >= LEAST_SIGNAL * np.sqrt(variance + 1e-12))
