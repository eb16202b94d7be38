"""Fit the robust student and the plain ridge to one set of rows.

Each row's weight is multiplied by the chance that its target is sound. That is the fixed point
of distilling with a xi for each row: its chance of being wrong. The weights, the kernel and
ridge's settings are improved in turn, on lifts that grow as the kernel settles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Matrix
from redistill.folds.assignment import assign_folds
from redistill.input_types import InputTypes
from redistill.intervals import mean_and_error
from redistill.models.boosting import Table
from redistill.parallel import both
from redistill.regression.cells import Cells
from redistill.regression.columns import Columns
from redistill.regression.features import AsGiven, Features, WithKernel, dense
from redistill.regression.gross_errors import GrossErrors, find_gross_errors
from redistill.regression.kernel import Evidence, Kernel
from redistill.regression.trees import Boosted, RidgeAndTrees
from redistill.regression.tuning import FOLDS, RidgePath, Tuned

LANDMARKS = (250, 600, 1_500)
STAGES = len(LANDMARKS) + 1
# From this many rows, trees find most of the detail that the largest lift would.
ROWS_FOR_TREES, LANDMARKS_BESIDE_TREES = 8_000, (250, 400, 800)
MOST_LIFTED_NUMBERS = 40_000_000
MOST_LIFTED_COLUMNS = 2_048
FEWEST_LIFTED_ROWS = 30
EVIDENCE_ROWS = 1_000
COLUMN_ROWS = 5_000
REWEIGHTINGS = (3, 2, 1)  # At each number of landmarks. Each stage starts where the last ended.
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
    types: InputTypes

    def where(self, kept: Ints | Bools) -> "Sample":
        cv_groups = np.unique(self.cv_groups[kept], return_inverse=True)[1]
        return Sample(
            self.rows[kept],
            self.targets[kept],
            self.weights[kept],
            cv_groups,
            self.trusted[kept],
            self.types,
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """The student on one set of features."""

    features: Features
    matrix: Matrix
    student: Tuned
    errors: GrossErrors


@dataclass(frozen=True, eq=False)
class Fit:
    best: Trial
    errors: GrossErrors
    predicted: Floats  # Held out, by the model that discounts errors.
    by_plain: Floats  # Held out too.
    robust: RidgeAndTrees
    plain: RidgeAndTrees
    keeps_plain: bool
    chosen: Tuned  # The ridge of the one that is kept.

    @property
    def ours(self) -> RidgeAndTrees:
        return self.plain if self.keeps_plain else self.robust


def fit_sample(sample: Sample, rng: np.random.Generator, report: Callable[[int], None]) -> Fit:
    """Try the input as it is, with a kernel, and with trees. `report` is told the STAGES done."""
    report(0)
    best = _reweighted(sample, AsGiven.of(sample.rows, rng), None, REWEIGHTINGS[0])
    (count, width), targets, weights = sample.rows.shape, sample.targets, sample.weights
    table = Table.of(sample.types.columns, sample.rows, np.arange(count), weights)
    is_lifted = count >= FEWEST_LIFTED_ROWS and width <= MOST_LIFTED_COLUMNS
    stages = LANDMARKS_BESIDE_TREES if table is not None and count >= ROWS_FOR_TREES else LANDMARKS
    shuffled = rng.permutation(count) if is_lifted else None
    boost = None
    if table is not None and sample.cv_groups.max() >= FOLDS:
        boost = partial(Boosted.of, table, assign_folds(sample.cv_groups, FOLDS, rng))
    lifted, boosted = both(
        lambda: None if shuffled is None else _lifted(sample, stages, shuffled, report),
        lambda: boost(targets, np.ones(count)) if boost else None,
    )
    best = min(best, lifted or best, key=lambda trial: trial.errors.misfit)
    path = RidgePath(best.matrix, targets, weights, sample.cv_groups)
    ridges = best.student, path.best(distilled=False)
    ours, plain = (RidgeAndTrees(best.features.model(one.coef, one.intercept)) for one in ridges)
    (predicted, by_plain), errors = (one.predicted for one in ridges), best.errors
    if boost and boosted:
        plain, by_plain = boosted.beside(plain.ridge, by_plain, targets, weights)
        trust = _trust(errors)
        if 1 - trust.mean() > SETTLED or not trust.all():
            sound = np.where(trust > 0, targets, predicted)
            boosted = boost(sound, np.maximum(trust, LEAST_TRUST))
        ours, predicted = boosted.beside(ours.ridge, predicted, targets, weights * trust)
        student = replace(best.student, predicted=predicted)  # The two judge the targets together.
        errors = _judge(sample, Cells.of(targets), best.features, student)
    report(STAGES)
    keeps_plain = _as_good(by_plain, predicted, errors, sample)
    return Fit(best, errors, predicted, by_plain, ours, plain, keeps_plain, ridges[keeps_plain])


def _trust(errors: GrossErrors) -> Floats:
    """A wild enough target would tell through any weight but zero."""
    return np.where(errors.p_wrong > 1 - LEAST_TRUST, 0, 1 - errors.p_wrong)


def _as_good(plain: Floats, ours: Floats, errors: GrossErrors, sample: Sample) -> bool:
    """Whether trusting every target does the sound rows no clear harm.

    A lone suspect may be a true peak, and to discount one costs as much as to keep an error.
    """
    saved = (sample.targets - plain) ** 2 - (sample.targets - ours) ** 2
    weights = sample.weights * _trust(errors)
    gain, error = mean_and_error(saved, weights=weights, groups=sample.cv_groups)
    return gain <= CLEAR_GAIN * error


def _lifted(
    sample: Sample, stages: tuple[int, ...], shuffled: Ints, report: Callable[[int], None]
) -> Trial:
    columns = Columns.of(dense(sample.rows[shuffled[:COLUMN_ROWS]]))
    kernel = Kernel.first_guess(len(columns.centres) + len(columns.ranked))
    affordable = max(MOST_LIFTED_NUMBERS // len(shuffled), LANDMARKS[0])
    last: Trial | None = None
    for stage, landmarks in enumerate(stages, start=1):
        if last is not None:
            kernel = _evidence(sample, columns, last.errors, shuffled).best_kernel(kernel)
        features = WithKernel(columns, kernel, sample.rows[shuffled[: min(landmarks, affordable)]])
        last = _reweighted(sample, features, last, REWEIGHTINGS[stage - 1])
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


def _reweighted(sample: Sample, features: Features, start: Trial | None, rounds: int) -> Trial:
    """Alternate between fitting the student and judging each target by its held-out miss."""
    matrix, targets = features(sample.rows), sample.targets
    cells = Cells.of(targets)
    if start is None:
        expected = np.full(len(targets), cells.centre)
        trust = ((abs(cells.values) <= WILD_AT_SIGHT) | sample.trusted).astype(float)
    else:
        expected, trust = start.student.predicted, 1 - start.errors.p_wrong
    for _ in range(rounds):
        # No weight may be zero, and a wild enough target would tell through any other.
        weights = np.maximum(trust, LEAST_TRUST)
        blended = np.where(trust < LEAST_TRUST, expected, targets)
        student = RidgePath(matrix, blended, sample.weights * weights, sample.cv_groups).best(
            distilled=True
        )
        errors = _judge(sample, cells, features, student)
        change = np.mean(abs(1 - errors.p_wrong - trust))
        expected, trust = student.predicted, 1 - errors.p_wrong
        if change < SETTLED:
            break
    return Trial(features, matrix, student, errors)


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
        errors = find_gross_errors(cells, student.predicted, sample.weights, hints)
    return replace(errors, p_wrong=errors.p_wrong * ~sample.trusted)
