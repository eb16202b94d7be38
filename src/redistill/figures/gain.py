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

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.kinds import LabelKind
from redistill.evidence.labels import BLANK, NoiseModel
from redistill.evidence.posterior import probabilities
from redistill.figures.scorings import METRICS, OF_PROBABILITIES, compare_probabilities
from redistill.figures.verdict import NEGLIGIBLE_ACCURACY, Verdict, compare_hits, decide, unmeasured
from redistill.intervals import Z_95, mean_and_error

GRID = 60
TRANSITIONS, DRAWS = 16, 250  # Draws of the transition matrix, and of the shares under each.
RATE_DOUBT = 0.3  # The error in the log-odds of a class's flip rate that no number of rows removes.
# The models that are delivered are not those that were held out (Nadeau and Bengio, 2003). That
# adds this much variance for each row on which the two differ, and for two that might have.
REFIT_VARIANCE, UNSEEN_ROWS = 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Labelled:
    """Held-out rows, and the chance of each one's label under each true class.

    Attributes:
        likelihood: Class-major, and estimated without these rows.
        transition: Gives each class's flip rate, about which others are drawn.
    """

    given: Ints
    likelihood: Floats
    transition: Floats
    weights: Floats
    cv_groups: Ints


def compare_by_kind(
    kind: LabelKind,
    scoring: str,
    ours: Floats,
    plain: Floats,
    rows: Labelled,
    rng: np.random.Generator,
    unaided: Floats | None = None,
) -> Verdict:
    """Take recorded labels as true. While the kind is open, the interval holds under either."""
    if kind.is_judged:
        return compare_on_labels(scoring, ours, plain, rows, rng, unaided)
    exact = NoiseModel.at_their_word(rows.given, len(ours))
    records = replace(rows, likelihood=exact.likelihood(), transition=exact.transition)
    verdict = compare_on_labels(scoring, ours, plain, records, rng)
    if not kind.is_open:
        return verdict
    other = compare_on_labels(scoring, ours, plain, rows, rng)
    low, high = min(verdict.low, other.low), max(verdict.high, other.high)
    outcome = decide(low, high, rows=verdict.rows, negligible=NEGLIGIBLE_ACCURACY)
    return replace(verdict, outcome=outcome, low=low, high=high)


def compare_on_labels(
    scoring: str,
    ours: Floats,
    plain: Floats,
    rows: Labelled,
    rng: np.random.Generator,
    unaided: Floats | None = None,
) -> Verdict:
    """Compare two models' class-major logits.

    Args:
        unaided: Ours as it would be from the labels alone, if it learnt from other evidence too.
            That evidence overrules the labels, so they cannot measure what it changed.
    """
    some = np.flatnonzero(rows.given != BLANK)
    given, weights, groups = rows.given[some], rows.weights[some], rows.cv_groups[some]
    rows = Labelled(given, rows.likelihood[:, some], rows.transition, weights, groups)
    ours, plain, is_moved = ours[:, some], plain[:, some], np.zeros(len(given), bool)
    if unaided is not None:
        unaided = unaided[:, some]
        is_moved = ours.argmax(axis=0) != unaided.argmax(axis=0)
    if scoring in OF_PROBABILITIES:
        # Flips shrink a lead in AUC and keep its sign. Log-loss needs them undone.
        undone = np.eye(len(ours)) if scoring == "roc_auc" else inverse_transition(rows.transition)
        first, second = probabilities(ours), probabilities(plain)
        verdict = compare_probabilities(
            scoring,
            first,
            second,
            undone[:, given],
            basis="given labels",
            weights=weights,
            groups=groups,
        )
        if unaided is None:
            return verdict
        most = np.abs(np.log(first / probabilities(unaided))).max(axis=0)
        margin = 1.0 if scoring == "roc_auc" else np.average(most, weights=weights)
        return unmeasured(verdict, np.average(is_moved, weights=weights), margin)
    predicted = plain.argmax(axis=0)
    is_open = is_moved & (ours.argmax(axis=0) != predicted)
    ours = np.where(is_open, plain, ours)
    if scoring == "accuracy":
        verdict = compare_under_flips(ours, predicted, rows, rng)
    else:  # Every given label counts the same.
        weights = weights / np.bincount(given, weights)[given]
        hits = 1.0 * (ours.argmax(axis=0) == given), 1.0 * (predicted == given)
        verdict = compare_hits(
            *hits, basis="given labels", metric=METRICS[scoring], weights=weights, groups=groups
        )
    share, error = mean_and_error(1.0 * is_open, weights=weights, groups=groups)
    return unmeasured(verdict, share, share + Z_95 * error) if share else verdict


def compare_under_flips(
    ours: Floats, plain: Ints, rows: Labelled, rng: np.random.Generator
) -> Verdict:
    """Compare the accuracy of our class-major logits with that of the plain model's classes."""
    given, likelihood, transition, weights, cv_groups = vars(rows).values()
    predicted, count = ours.argmax(axis=0), TRANSITIONS * DRAWS
    differs = predicted != plain
    some, gains = np.flatnonzero(differs), np.zeros(count)
    share, error = mean_and_error(1.0 * differs, weights=weights, groups=cv_groups)
    if len(some):
        # Rows of one group may share their errors, so together they count once.
        votes = weights[some] / np.bincount(cv_groups[some], weights[some])[cv_groups[some]]
        factors = _draw_factors(transition, given, rng)
        drawn = _by_case(ours[:, some], plain[some], given[some], likelihood[:, some], factors)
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
