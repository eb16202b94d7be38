"""How much more often one model is right than another, judged by noisy labels alone.

Agreement with the given labels understates a gain, and under pair flips all but hides it:
the plain model errs towards the very label that the noise favours. So this looks only at
rows where the two models differ. On each, the truth is our class, the plain model's, or
neither, and each case gives the observed label a known chance. The three shares are
inferred on a grid, under each of several transition matrices that the rows allow.

That is precise, but takes the shares to be the same for every pair of classes. Inverting the flips
assumes no such thing, at a much larger variance. It gets a weight that grows from zero as the two
part by more than chance would.
"""

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.posterior import probabilities
from redistill.figures.verdict import NEGLIGIBLE_ACCURACY, Verdict, compare_hits, decide
from redistill.intervals import Z_95, mean_and_error

GRID = 60
TRANSITIONS, DRAWS = 16, 250  # Draws of the transition matrix, and of the shares under each.
RATE_DOUBT = 0.3  # The error in the log-odds of a class's flip rate that no number of rows removes.
# The models that are delivered are not those that were held out (Nadeau and Bengio, 2003). That
# adds this much variance for each row on which the two differ, and for two that might have.
REFIT_VARIANCE, UNSEEN_ROWS = 0.5, 2.0


def compare_under_flips(
    ours: Floats,
    plain: Ints,
    given: Ints,
    likelihood: Floats,
    transition: Floats,
    *,
    weights: Floats,
    cv_groups: Ints,
    rng: np.random.Generator,
) -> Verdict:
    """Compare our class-major logits with the plain model's classes.

    Args:
        likelihood: The chance of each row's given label under each true class, class-major,
            estimated without these rows.
        transition: Gives each class's flip rate, about which others are drawn.
    """
    predicted, count = ours.argmax(axis=0), TRANSITIONS * DRAWS
    differs = predicted != plain
    rows, gains = np.flatnonzero(differs), np.zeros(count)
    share, error = mean_and_error(1.0 * differs, weights=weights, groups=cv_groups)
    if len(rows):
        # Rows of one group may share their errors, so together they count once.
        votes = weights[rows] / np.bincount(cv_groups[rows], weights[rows])[cv_groups[rows]]
        factors = _draw_factors(transition, given, rng)
        drawn = _by_case(ours[:, rows], plain[rows], given[rows], likelihood[:, rows], factors)
        leads = [_draw_leads(cases, votes, rng) for cases in drawn]
        gains = np.concatenate(leads) * rng.normal(share, error, count).clip(0, 1)
        inverse = inverse_transition(transition)
        credits = inverse[predicted, given] - inverse[plain, given]
        unbiased, spread = mean_and_error(credits, weights=weights, groups=cv_groups)
        doubt = 1 - Z_95**2 * (spread**2 + gains.var()) / ((unbiased - gains.mean()) ** 2 + 1e-12)
        others = rng.normal(unbiased, spread, count).clip(-share, share)
        gains = np.where(rng.random(count) < doubt, others, gains)
    refit = np.sqrt(REFIT_VARIANCE * error**2 + UNSEEN_ROWS / len(given) ** 2)
    low, high = np.quantile(gains + rng.normal(0, refit, count), [0.025, 0.975]).tolist()
    outcome = decide(low, high, rows=len(given), negligible=NEGLIGIBLE_ACCURACY)
    return Verdict(outcome, "given labels", "accuracy", float(gains.mean()), low, high, len(given))


def compare_recalls(
    ours: Floats, plain: Ints, given: Ints, weights: Floats, cv_groups: Ints
) -> Verdict:
    """Compare by agreement, with `weights` under which every given label counts the same."""
    hits = 1.0 * (ours.argmax(axis=0) == given), 1.0 * (plain == given)
    return compare_hits(
        *hits, basis="given labels", metric="balanced accuracy", weights=weights, groups=cv_groups
    )


def compare_held_out(
    ours: Floats,
    plain: Ints,
    given: Ints,
    transition: Floats,
    *,
    weights: Floats,
    cv_groups: Ints,
    balanced: bool,
    rng: np.random.Generator,
) -> Verdict:
    """Compare on rows that have one label each, under one transition matrix."""
    if balanced:
        return compare_recalls(
            ours, plain, given, weights / np.bincount(given, weights)[given], cv_groups
        )
    return compare_under_flips(
        ours,
        plain,
        given,
        transition[:, given],
        transition,
        weights=weights,
        cv_groups=cv_groups,
        rng=rng,
    )


def inverse_transition(transition: Floats) -> Floats:
    return np.linalg.pinv(transition.T, rtol=0.02)


def _draw_factors(transition: Floats, given: Ints, rng: np.random.Generator) -> Floats:
    """Return (TRANSITIONS, 2, n_classes): factors on a kept and a flipped label's chance."""
    rates = 1 - transition.diagonal().astype(float)
    information = np.bincount(given, minlength=len(rates)) * rates * (1 - rates) + 1
    steps = rng.normal(0, np.sqrt(1 / information + RATE_DOUBT**2), (TRANSITIONS // 2, len(rates)))
    odds = np.exp(np.vstack([steps, -steps]))
    return np.stack([np.ones_like(odds), odds], axis=1) / (1 - rates + rates * odds)[:, None]


def _by_case(ours: Floats, plain: Ints, given: Ints, likelihood: Floats, factors: Floats) -> Floats:
    """Return the given label's chance if ours is right, if plain is, and if neither is.

    The result is (TRANSITIONS, cases, n_samples).
    """
    rows, predicted = np.arange(len(plain)), ours.argmax(axis=0)
    if_kept, if_flipped = factors.swapaxes(0, 1)
    cases = [
        likelihood[true, rows] * np.where(true == given, if_kept[:, true], if_flipped[:, true])
        for true in (predicted, plain)
    ]
    if len(ours) > 2:
        others = ours.copy()
        others[predicted, rows] = others[plain, rows] = -np.inf
        joint = probabilities(others) * likelihood
        cases.append(if_flipped @ joint + (if_kept - if_flipped)[:, given] * joint[given, rows])
    return np.stack(cases, axis=1)


def _draw_leads(cases: Floats, votes: Floats, rng: np.random.Generator) -> Floats:
    """Draw our share less the plain model's from the posterior, under a flat prior."""
    steps = (np.arange(GRID) + 0.5) / GRID
    if len(cases) == 2:
        shares = np.column_stack([steps, 1 - steps])
    else:
        ours, plain = (axis.ravel() for axis in np.meshgrid(steps, steps))
        shares = np.column_stack([ours, plain, 1 - ours - plain])[ours + plain < 1 - 1e-9]
    chunks = np.array_split(shares, 4)
    fits = np.concatenate([np.log(chunk @ cases) @ votes for chunk in chunks])
    proba = np.exp(fits - fits.max())
    drawn = shares[rng.choice(len(shares), DRAWS, p=proba / proba.sum())]
    return drawn[:, 0] - drawn[:, 1] + rng.uniform(-1, 1, DRAWS) / GRID
