"""Fit the robust student and the plain ridge to one set of rows.

Each row's weight is multiplied by the chance that its target is sound. That is the fixed point
of distilling with a xi for each row: its chance of being wrong. The weights, the kernel and
ridge's settings are improved in turn, on lifts that grow as the kernel settles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Matrix
from redistill.intervals import mean_and_error
from redistill.search.regression.cells import Cells
from redistill.search.regression.columns import Columns
from redistill.search.regression.features import AsGiven, Features, RidgeModel, WithKernel, dense
from redistill.search.regression.gross_errors import GrossErrors, find_gross_errors
from redistill.search.regression.kernel import Evidence, Kernel
from redistill.search.regression.tuning import RidgePath, Tuned

LANDMARKS = (250, 600, 1_500)
STAGES = len(LANDMARKS) + 1
MOST_LIFTED_NUMBERS = 40_000_000
MOST_LIFTED_COLUMNS = 2_048
FEWEST_LIFTED_ROWS = 30
EVIDENCE_ROWS = 1_000
COLUMN_ROWS = 5_000
REWEIGHTINGS = 3
SETTLED = 0.005
RARE = 0.025
LEAST_TRUST = 1e-4
WILD_AT_SIGHT = 10.0
# In standard errors. The student chose which rows count as sound, so a little gain is no proof.
CLEAR_GAIN = 1.5


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to fit, of at least two units."""

    rows: Matrix
    targets: Floats
    weights: Floats  # Positive, and about 1.
    cv_groups: Ints  # Numbered from 0.
    trusted: Bools  # A checked target is never discounted, however far off it lies.

    def where(self, kept: Ints | Bools) -> "Sample":
        cv_groups = np.unique(self.cv_groups[kept], return_inverse=True)[1]
        return Sample(
            self.rows[kept], self.targets[kept], self.weights[kept], cv_groups, self.trusted[kept]
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """The student on one set of features."""

    features: Features
    student: Tuned
    errors: GrossErrors


@dataclass(frozen=True, eq=False)
class Fit:
    best: Trial
    chosen: Tuned  # The student of `best`, or else plain ridge.
    ours: RidgeModel
    plain: RidgeModel


def fit_sample(sample: Sample, rng: np.random.Generator, report: Callable[[int], None]) -> Fit:
    """Try the input as it is and lifted. `report` is told how many STAGES are done."""
    report(0)
    best = _reweighted(sample, AsGiven.of(sample.rows, rng), None)
    count, width = sample.rows.shape
    if count >= FEWEST_LIFTED_ROWS and width <= MOST_LIFTED_COLUMNS:
        lifted = _lifted(sample, rng, report)
        best = min(best, lifted, key=lambda candidate: candidate.errors.misfit)
    path = RidgePath(best.features(sample.rows), sample.targets, sample.weights, sample.cv_groups)
    plain = path.best(distilled=False)
    chosen = plain if _as_good(plain, best, sample) else best.student
    report(STAGES)
    return Fit(
        best, chosen, *(best.features.model(one.coef, one.intercept) for one in (chosen, plain))
    )


def _as_good(plain: Tuned, best: Trial, sample: Sample) -> bool:
    """Whether trusting every target does the sound rows no clear harm.

    A lone suspect may be a true peak, and to discount one costs as much as to keep an error.
    """
    squares = [(sample.targets - one.predicted) ** 2 for one in (plain, best.student)]
    sound = sample.weights * (1 - best.errors.p_wrong)
    # A wild enough target would tell through any weight but zero.
    sound[best.errors.p_wrong > 1 - LEAST_TRUST] = 0
    gain, error = mean_and_error(squares[0] - squares[1], weights=sound, groups=sample.cv_groups)
    return gain <= CLEAR_GAIN * error


def _lifted(sample: Sample, rng: np.random.Generator, report: Callable[[int], None]) -> Trial:
    shuffled = rng.permutation(len(sample.targets))
    columns = Columns.of(dense(sample.rows[shuffled[:COLUMN_ROWS]]))
    kernel = Kernel.first_guess(len(columns.centres) + len(columns.ranked))
    affordable = max(MOST_LIFTED_NUMBERS // len(shuffled), LANDMARKS[0])
    last: Trial | None = None
    for stage, landmarks in enumerate(LANDMARKS, start=1):
        if last is not None:
            kernel = _evidence(sample, columns, last.errors, shuffled).best_kernel(kernel)
        features = WithKernel(columns, kernel, sample.rows[shuffled[: min(landmarks, affordable)]])
        last = _reweighted(sample, features, last)
        report(stage)
    assert last is not None
    return last


def _evidence(sample: Sample, columns: Columns, errors: GrossErrors, shuffled: Ints) -> Evidence:
    """Take some of the rows that are probably sound."""
    trusted = errors.p_wrong <= max(0.5, float(np.median(errors.p_wrong)))
    chosen = shuffled[trusted[shuffled]][:EVIDENCE_ROWS]
    some = sample.where(chosen)
    targets = (some.targets - some.targets.mean()) / (some.targets.std() or 1)
    weights = some.weights * np.maximum(1 - errors.p_wrong[chosen], LEAST_TRUST)
    return Evidence(columns(dense(some.rows)), targets, weights / weights.mean(), some.cv_groups)


def _reweighted(sample: Sample, features: Features, start: Trial | None) -> Trial:
    """Alternate between fitting the student and judging each target by its held-out miss."""
    matrix, targets = features(sample.rows), sample.targets
    cells = Cells.of(targets)
    if start is None:
        expected = np.full(len(targets), cells.centre)
        trust = ((abs(cells.values) <= WILD_AT_SIGHT) | sample.trusted).astype(float)
    else:
        expected, trust = start.student.predicted, 1 - start.errors.p_wrong
    for _ in range(REWEIGHTINGS):
        # No weight may be zero, and a wild enough target would tell through any other.
        weights = np.maximum(trust, LEAST_TRUST)
        blended = np.where(trust < LEAST_TRUST, expected, targets)
        student = RidgePath(matrix, blended, sample.weights * weights, sample.cv_groups).best(
            distilled=True
        )
        errors = _judge(sample, cells, features, student)
        errors = replace(errors, p_wrong=errors.p_wrong * ~sample.trusted)
        change = np.mean(abs(1 - errors.p_wrong - trust))
        expected, trust = student.predicted, 1 - errors.p_wrong
        if change < SETTLED:
            break
    return Trial(features, student, errors)


def _judge(sample: Sample, cells: Cells, features: Features, student: Tuned) -> GrossErrors:
    """Find the gross errors. A large miss says less far from other rows.

    When suspects are rare, those among other misses are likelier a peak that the model lacks.
    When they are common, that would shield them, as each error spoils the predictions around it.
    """
    hints = [np.log1p(student.remoteness) / 2]
    errors = find_gross_errors(cells, student.predicted, sample.weights, hints)
    if isinstance(features, WithKernel) and 0 < np.mean(errors.p_wrong > 0.5) < RARE:
        misses = abs(sample.targets - student.predicted)
        around = np.median(misses[features.neighbours(sample.rows, sample.cv_groups)], axis=1)
        hints.append(np.log1p(around / (np.median(misses) or 1)))
        return find_gross_errors(cells, student.predicted, sample.weights, hints)
    return errors
