"""From held-out predictions and the evidence to each target's chance of being a gross error.

Several accounts of the targets compete: with one mode or more, and with swapped targets or next
to none. Each is a prior on the mixture, and they are averaged by their evidence.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy

from redistill.arrays import Bools, Floats, Ints, evenly
from redistill.errors import InputError
from redistill.evidence.kinds import RECORDED, UNSTATED, LabelKind
from redistill.regression.cells import HEAP_ROWS, MODE_SHARE, RESOLUTION, Cells
from redistill.regression.mixture import (
    APART,
    FIRST_MODE,
    OUTLYING,
    RANKED,
    SWAPPED,
    ZERO,
    Mixture,
    Rows,
    fit_mixture,
)

KNOTS = 5
MOST_MODES = 3
MODES_APART = 2.5  # In widths of the wider one.
FITTED_ROWS = 4000
# No account is exactly true, so more rows than this would only magnify its slight faults.
EFFECTIVE_ROWS = 1500
# The mean and deviation of each Gaussian prior. Lengths are in median misses.
PRIORS = {
    "log odds of a swap, where they are rare": (-5.8, 0.3),
    "log odds of a swap, where they are common": (-1.0, 1.0),
    "log odds of each other error": (-7.5, 1.5),
    "log odds of a sound kind": (0.0, 2.0),
    "location": (0.0, 3.0),
    "log width": (0.0, 0.7),
    "log tail": (-1.6, 0.5),
    "skew": (0.0, 1.0),
}
LOG_ODDS_OF_MORE = -3.0  # Of an account with swaps, or with one more mode.


@dataclass(frozen=True, eq=False)
class TargetEvidence:
    """What is said of each row's target. NaN stands for nothing."""

    given: Floats
    checked: Floats
    weights: Floats  # Zero for a row with neither.
    kind: LabelKind = UNSTATED

    @classmethod
    def of(
        cls, given: Floats, checked: Floats, weights: Floats | None, kind: LabelKind = UNSTATED
    ) -> "TargetEvidence":
        weights = ~(np.isnan(given) & np.isnan(checked)) * (1.0 if weights is None else weights)
        if not weights.any():
            raise InputError("y is NaN or None in every row that has weight. Give some a target.")
        return cls(given, checked, weights, kind)

    @property
    def is_checked(self) -> Bools:
        return ~np.isnan(self.checked)

    @property
    def targets(self) -> Floats:
        """The best that is known."""
        return np.where(self.is_checked, self.checked, self.given)

    def take(self, rows: Ints | Bools) -> "TargetEvidence":
        return TargetEvidence(self.given[rows], self.checked[rows], self.weights[rows], self.kind)


@dataclass(frozen=True, eq=False)
class TargetPosterior:
    evidence: TargetEvidence
    expected: Floats  # The true target, should the given one be wrong.
    p_wrong: Floats  # Zero where none was given.

    @classmethod
    def of(cls, evidence: TargetEvidence, predicted: Floats, p_wrong: Floats) -> "TargetPosterior":
        """Of a checked row there is no doubt."""
        given, checked, is_checked = evidence.given, evidence.checked, evidence.is_checked
        p_wrong = np.where(is_checked, (checked != given) & ~np.isnan(given), p_wrong)
        return cls(evidence, np.where(is_checked, checked, predicted), p_wrong)

    def take(self, rows: Ints) -> "TargetPosterior":
        return TargetPosterior(self.evidence.take(rows), self.expected[rows], self.p_wrong[rows])

    @property
    def flagged(self) -> Bools:
        return (self.p_wrong > 0.5) & ~self.evidence.is_checked

    @property
    def trust(self) -> Floats:
        """The factor on each row's weight, which is 1 throughout if none is flagged.

        A wild enough target would tell through any weight but zero.
        """
        doubted = ~self.evidence.is_checked & self.flagged.any()
        return np.where(doubted, (1 - self.p_wrong) * ~self.flagged, 1)


def infer(predicted: Floats, hints: list[Floats], evidence: TargetEvidence) -> TargetPosterior:
    """Judge each given target by a prediction that did not see it.

    `hints` did not see it either. They rise with how far a sound target may be from its prediction.
    """
    judged = ~np.isnan(evidence.given) & (evidence.weights > 0)
    p_wrong = np.zeros(len(judged))
    if judged.any():
        some = [hint[judged] for hint in hints]
        p_wrong[judged] = _p_wrong(predicted[judged], some, evidence.take(judged))
    return TargetPosterior.of(evidence, predicted, p_wrong)


def _p_wrong(predicted: Floats, hints: list[Floats], evidence: TargetEvidence) -> Floats:
    cells = Cells.of(evidence.given)
    rows, misses = _rows(cells, predicted, hints, evidence)
    order = np.lexsort((predicted, evidence.given))  # The caller's order of rows must not matter.
    # Only a check's own kind learns from it, so every one is kept, at the cost of a slight tilt.
    some = np.union1d(order[evenly(len(order), FITTED_ROWS)], np.flatnonzero(evidence.is_checked))
    sample = rows.take(some)
    sample.weights[:] *= min(len(some), EFFECTIVE_ROWS) / sample.weights.sum()

    is_sentinel = cells.is_heaped & (cells.far > 0.5)

    def account(modes: int, kinds: list[int]) -> tuple[Mixture, float]:
        mixture, log_evidence = fit_mixture(sample, *_prior(rows, misses, modes, kinds))
        if not _are_modes(mixture, is_sentinel[some], kinds):
            return mixture, -np.inf
        return mixture, log_evidence + LOG_ODDS_OF_MORE * (modes + (SWAPPED in kinds))

    kinds = [ZERO] if cells.is_zero.any() else []
    accounts = [account(1, kinds)]
    if cells.far.max() > 0.5 and (apart := account(1, [*kinds, APART]))[1] > accounts[0][1]:
        accounts, kinds = [*accounts, apart], [*kinds, APART]
    to_beat = accounts[-1][1]
    swaps = [] if evidence.kind.name == RECORDED else [[*kinds, SWAPPED]]
    accounts += [account(1, one) for one in (*swaps, [*kinds, RANKED])]
    for modes in range(2, MOST_MODES + 1):
        if (more := account(modes, kinds))[1] <= to_beat:
            break
        accounts, to_beat = [*accounts, more, *(account(modes, one) for one in swaps)], more[1]
    chances = scipy.special.softmax([log_evidence for _, log_evidence in accounts])
    parts = [
        chance * Mixture(mixture.coef, rows, mixture.wrong).p_wrong()
        for chance, (mixture, _) in zip(chances, accounts, strict=True)
        if chance > RESOLUTION
    ]
    return np.sum(parts, axis=0)


def _rows(
    cells: Cells, predicted: Floats, hints: list[Floats], evidence: TargetEvidence
) -> tuple[Rows, Floats]:
    """Return the rows in units of their median miss, and the misses of the usual targets."""
    predicted = (predicted - cells.centre) / cells.spread
    knots = np.quantile(predicted, np.linspace(0.01, 0.99, KNOTS))
    hats = [np.interp(predicted, knots, peak) for peak in np.eye(KNOTS)]
    design = np.array([np.ones(len(predicted)), *hats, *(hint - hint.mean() for hint in hints)])
    usual = ~cells.is_zero & (cells.far < 0.5)
    misses = (cells.values - predicted)[usual | ~usual.any()]
    unit = max(float(np.median(abs(misses - np.median(misses)))), RESOLUTION)
    fixed = np.vstack(
        [cells.as_error, cells.is_zero, cells.as_error[OUTLYING], cells.by_rank(predicted)]
    )
    # A slight correction, as of rounding, says nothing about gross errors.
    changes = abs(evidence.checked - evidence.given) / (unit * cells.spread)
    outcomes = np.select([changes == 0, changes > 1], [0, 1], np.nan)
    rows = Rows(design, (cells.ends - predicted) / unit, fixed, evidence.weights, outcomes)
    return rows, misses / unit


def _prior(rows: Rows, misses: Floats, modes: int, kinds: list[int]) -> tuple[Floats, Floats]:
    """Return the mean and the deviation of each coefficient of a mixture with these `kinds`."""
    rare, common, gross, gate, location, width, tail, skew = PRIORS.values()
    absent, first = (np.log(np.finfo(float).tiny), 0.0), (0.0, 0.0)
    # Each parameter's prior, and whether it may vary from row to row.
    priors = [(common if SWAPPED in kinds else rare, False), *[(gross, False)] * 3]
    priors += [(gate, True) if kind in kinds else (absent, False) for kind in (ZERO, APART)]
    priors += [(gate if RANKED in kinds else absent, False), (first, False)]
    priors += [(gate, True)] * (modes - 1)
    for start in np.quantile(misses, np.linspace(MODE_SHARE / 2, 1 - MODE_SHARE / 2, modes)):
        own = (float(start if modes > 1 else np.median(misses)), location[1])
        priors += [(own, True), (width, True), (tail, False), (skew, False)]
    means, deviations = np.zeros((2, len(priors), len(rows.design)))
    for place, ((mean, deviation), varies) in enumerate(priors):
        means[place, 0], deviations[place, : None if varies else 1] = mean, deviation
    return means, deviations


def _are_modes(mixture: Mixture, is_sentinel: Bools, kinds: list[int]) -> bool:
    """Whether the sound kinds are common among rows like their own, and lie apart.

    A rare one would hide gross errors, and one that spans another would hide swaps.
    """
    gates, owned = mixture.gates[APART - ZERO :], mixture.responsibilities[APART:]
    expected = (owned * gates / gates.sum(axis=0)) @ ~is_sentinel
    sizes = owned.sum(axis=1)
    # A gate could learn a few rows by heart.
    fewest = min(MODE_SHARE * sizes.sum(), 4 * len(mixture.rows.design))
    _, is_ranked, *are_common = (expected >= MODE_SHARE * sizes) & (sizes >= fewest)
    is_foretold = expected[0] >= max(MODE_SHARE, 2 * sizes[0] / sizes.sum()) * sizes[0]
    is_foretold &= sizes[0] >= HEAP_ROWS
    if (APART in kinds and not is_foretold) or (RANKED in kinds and not is_ranked):
        return False
    widths, gates = np.exp(mixture.log_widths), mixture.gates[FIRST_MODE - ZERO :]
    for pair in map(list, combinations(range(len(widths)), 2)):
        gaps, both = np.ptp(mixture.locations[pair], axis=0), gates[pair].prod(axis=0)
        if both @ (gaps / widths[pair].max(axis=0)) <= MODES_APART * both.sum():
            return False
    return len(widths) == 1 or all(are_common)
