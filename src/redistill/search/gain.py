"""How much more often one model is right than another, judged by noisy labels alone.

Agreement with the given labels understates a gain, and under pair flips all but hides it:
the plain model errs towards the very label that the noise favours. So this looks only at
rows where the two models differ. On each, the truth is our class, the plain model's, or
neither, and each case gives the observed label a known chance. The three shares are
inferred on a grid.

That is precise, but takes the shares to be the same for every pair of classes. Inverting the
flips assumes no such thing, at a much larger variance, and is used where the two disagree.
"""

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.intervals import Z_95, mean_and_error
from redistill.noise.posterior import probabilities
from redistill.search.verdict import NEGLIGIBLE_ACCURACY, Verdict, compare_hits, decide

GRID = 120
DRAWS = 4000


def compare_under_flips(
    ours: Floats,
    plain: Ints,
    given: Ints,
    likelihood: Floats,
    inverse: Floats,
    *,
    weights: Floats,
    cv_groups: Ints,
    rng: np.random.Generator,
) -> Verdict:
    """Compare our class-major logits with the plain model's classes.

    Args:
        likelihood: The chance of each row's given label under each true class, class-major,
            estimated without these rows.
        inverse: The same entries of the inverse transition matrix, whose mean over labels is one
            for the true class and zero for any other.
    """
    predicted = ours.argmax(axis=0)
    differ = np.flatnonzero(predicted != plain)
    gain = low = high = 0.0
    if len(differ):
        cases = _likelihood_by_case(ours[:, differ], plain[differ], likelihood[:, differ])
        # Rows of one group may share their errors, so together they count once.
        votes = weights[differ] / np.bincount(cv_groups[differ], weights[differ])[cv_groups[differ]]
        share, error = mean_and_error((predicted != plain) * 1.0, weights=weights, groups=cv_groups)
        gains = _draw_leads(cases, votes, rng) * rng.normal(share, error, DRAWS).clip(0, 1)
        gain = float(gains.mean())
        low, high = np.quantile(gains, [0.025, 0.975]).tolist()
        rows = np.arange(len(given))
        unbiased, spread = mean_and_error(
            inverse[predicted, rows] - inverse[plain, rows], weights=weights, groups=cv_groups
        )
        bare = float(np.average((predicted == given) * 1.0 - (plain == given), weights=weights))
        if abs(unbiased - gain) > Z_95 * spread:
            gain = float(np.clip(unbiased, -share, share))
            low = min(max(gain - Z_95 * spread, -share), bare)
            high = max(min(gain + Z_95 * spread, share), bare)
        # The flips are only estimates, so no side wins against what bare agreement says.
        low, high = (min(low, bare) if bare <= 0 else low), (max(high, bare) if bare >= 0 else high)
    outcome = decide(low, high, rows=len(given), negligible=NEGLIGIBLE_ACCURACY)
    return Verdict(outcome, "given labels", "accuracy", gain, low, high, len(given))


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
    likelihood, inverse = transition[:, given], inverse_transition(transition)[:, given]
    return compare_under_flips(
        ours, plain, given, likelihood, inverse, weights=weights, cv_groups=cv_groups, rng=rng
    )


def inverse_transition(transition: Floats) -> Floats:
    return np.linalg.pinv(transition.T, rtol=0.02)


def _likelihood_by_case(ours: Floats, plain: Ints, likelihood: Floats) -> Floats:
    """Return the given label's chance if ours is right, if plain is, and if neither is."""
    rows, predicted = np.arange(len(plain)), ours.argmax(axis=0)
    cases = [likelihood[predicted, rows], likelihood[plain, rows]]
    if len(ours) > 2:
        others = ours.copy()
        others[predicted, rows] = others[plain, rows] = -np.inf
        cases.append((probabilities(others) * likelihood).sum(axis=0))
    return np.array(cases, float)


def _draw_leads(cases: Floats, votes: Floats, rng: np.random.Generator) -> Floats:
    """Draw our share less the plain model's from the posterior, under a flat prior."""
    steps = (np.arange(GRID) + 0.5) / GRID
    if len(cases) == 2:
        shares = np.column_stack([steps, 1 - steps])
    else:
        ours, plain = (axis.ravel() for axis in np.meshgrid(steps, steps))
        shares = np.column_stack([ours, plain, 1 - ours - plain])[ours + plain < 1 - 1e-9]
    chunks = np.array_split(shares, 16)
    fits = np.concatenate([np.log(chunk @ cases) @ votes for chunk in chunks])
    proba = np.exp(fits - fits.max())
    drawn = shares[rng.choice(len(shares), DRAWS, p=proba / proba.sum())]
    return drawn[:, 0] - drawn[:, 1] + rng.uniform(-1, 1, DRAWS) / GRID
