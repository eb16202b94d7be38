"""From rows and noisy targets to a model, an audit and a verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Matrix
from redistill.errors import InputError
from redistill.figures.audit import Audit, statuses
from redistill.figures.result import FitResult
from redistill.figures.summary import Checks
from redistill.figures.verdict import FEWEST_ROWS, Verdict, fall_back
from redistill.folds.assignment import assign_folds, regression_cv_groups
from redistill.folds.duplicates import distinct_rows, identical_rows
from redistill.input_types import InputTypes
from redistill.parallel import cores
from redistill.progress import Progress
from redistill.regression.cells import Cells
from redistill.regression.columns import Columns
from redistill.regression.comparison import compare_errors, has_signal
from redistill.regression.features import dense
from redistill.regression.fitting import (
    MOST_LIFTED_COLUMNS,
    MOST_LIFTED_NUMBERS,
    STAGES,
    Fit,
    Sample,
    fit_sample,
)
from redistill.regression.gross_errors import find_gross_errors
from redistill.regression.tuning import FOLDS, XI_GRID

# Folds are held out for the verdict, one at a time, until they add up to this much.
ENOUGH_ROWS = 400
ENOUGH_UNITS = 20
FEWEST_UNITS = 3
# With this many, the few settings chosen on the folds flatter neither model, so those folds serve.
MANY_UNITS = 4000


@dataclass(frozen=True, eq=False)
class RegressionSearch:
    """The chosen model, and the evidence for its xi.

    Attributes:
        method: The model, in plain words.
        settings: Its `alpha`, `xi` and number of `landmarks` (0 without a lift).
        noise_rate: The estimated share of targets that are gross errors.
        xi: The imitation parameter of the final student.
        xi_grid: The values of xi that were tried.
        xi_errors: The held-out RMSE at each, over the targets that are probably sound.
    """

    method: str
    settings: dict[str, float]
    noise_rate: float
    xi: float
    xi_grid: Floats
    xi_errors: Floats
    checks: Checks | None = None
    noise_range: tuple[float, float] | None = None


@cores()
def search_regression(
    rows: Matrix,
    targets: Floats,
    *,
    types: InputTypes | None,
    weights: Floats | None,
    groups: Ints | None,
    rng: np.random.Generator,
    progress: Progress,
    trusted: Bools | bool = False,
) -> FitResult:
    """Search on every row, and judge the result.

    A row whose target is NaN is treated as one of no weight.
    """
    weights, labelled = weights_of_targets(targets, weights), ~np.isnan(targets)
    sample, indices = _sample(rows, types, np.nan_to_num(targets), weights, groups, trusted, rng)
    indices[~labelled] = -1
    fit = fit_sample(sample, rng, lambda done: progress("Fitting every row", done, STAGES))
    verdict = _verdict(sample, fit, rng, partial(progress, "Comparing with the plain model"))
    judged = (indices >= 0) & verdict.signal & (len(sample.targets) >= FEWEST_ROWS)
    suggested = fit.predicted[indices]
    if (indices < 0).any():
        suggested[indices < 0] = fit.ours.predict(rows[indices < 0])
    p_wrong = np.where(indices >= 0, fit.errors.p_wrong[indices], 0.0)
    audit = audit_targets(identical_rows(rows), targets, suggested, p_wrong, judged)
    return FitResult(fit.ours, fit.plain, audit, verdict, _record(fit, sample))


def weights_of_targets(targets: Floats, weights: Floats | None) -> Floats:
    """Give a row with no target no weight."""
    weights = ~np.isnan(targets) * (1.0 if weights is None else weights)
    if not weights.any():
        raise InputError("y is NaN or None in every row that has weight. Give some rows a target.")
    return weights


def _sample(
    rows: Matrix,
    types: InputTypes | None,
    targets: Floats,
    weights: Floats,
    groups: Ints | None,
    trusted: Bools | bool,
    rng: np.random.Generator,
) -> tuple[Sample, Ints]:
    """Return the distinct rows, sorted so that their order cannot matter, and their places."""
    distinct = distinct_rows(rows, targets, weights, groups)
    fingerprints = rows[distinct.rows] @ rng.standard_normal(rows.shape[1])
    order = np.lexsort((fingerprints, targets[distinct.rows]))
    chosen = distinct.rows[order]
    types = types or InputTypes.of_matrix(rows, chosen)
    points = rows = rows[chosen]
    if rows.shape[1] <= MOST_LIFTED_COLUMNS and np.prod(rows.shape) <= MOST_LIFTED_NUMBERS:
        rows = dense(rows)
        points = Columns.of(rows)(rows)
    shares = distinct.weights[order] / distinct.weights.mean()
    groups = None if groups is None else groups[chosen]
    cv_groups = regression_cv_groups(points, targets[chosen], shares, groups, rng)
    if cv_groups.max() == 0:
        raise InputError(
            "The rows make up only 1 sample that can be held out: they have one input, or one "
            "group. Add other rows, or leave the groups out."
        )
    indices = np.where(distinct.indices >= 0, np.argsort(order)[distinct.indices], -1)
    is_trusted = np.isin(np.arange(len(chosen)), indices[(indices >= 0) & trusted])
    return Sample(rows, targets[chosen], shares, cv_groups, is_trusted, types), indices


def _verdict(
    sample: Sample, fit: Fit, rng: np.random.Generator, progress: Callable[[int, int], None]
) -> Verdict:
    """Compare the model that discounts errors with the plain one, on rows that neither saw."""
    if len(sample.targets) < FEWEST_ROWS or sample.cv_groups.max() + 1 < FEWEST_UNITS:
        return Verdict("cannot tell", "given labels", "RMSE", 0.0, 0.0, 0.0, 0)
    folds, predicted = assign_folds(sample.cv_groups, FOLDS, rng), [fit.predicted, fit.by_plain]
    if sample.cv_groups.max() < MANY_UNITS:
        scored, predicted = _searched_without(sample, folds, rng, progress)
        sample, folds = sample.where(scored), folds[scored]
    targets, weights, groups = sample.targets, sample.weights, sample.cv_groups
    verdict = fair_comparison(targets, np.array(predicted), weights, groups)
    if not has_signal(targets, predicted[0], folds=folds, weights=weights, groups=groups):
        return replace(verdict, outcome="cannot tell", signal=False)
    return fall_back(verdict) if fit.keeps_plain else verdict


def _searched_without(
    sample: Sample, folds: Ints, rng: np.random.Generator, progress: Callable[[int, int], None]
) -> tuple[Bools, list[Floats]]:
    """Run the whole search without each of enough folds. Return their rows and predictions."""
    needed = _folds_needed(folds, sample.cv_groups)
    predicted = np.empty((2, len(folds)))
    for fold in range(needed):

        def report(done: int, before: int = fold * STAGES) -> None:
            progress(before + done, needed * STAGES)

        fit = fit_sample(sample.where(folds != fold), rng, report)
        unseen = sample.rows[folds == fold]
        predicted[:, folds == fold] = fit.robust.predict(unseen), fit.plain.predict(unseen)
    return folds < needed, list(predicted[:, folds < needed])


def fair_comparison(
    targets: Floats, predicted: Floats, weights: Floats, cv_groups: Ints
) -> Verdict:
    """Compare our and the plain model's predictions, less the rows that both miss grossly.

    With those rows in, the model that bends towards gross errors would be paid for it.
    """
    cells = Cells.of(targets)
    doubt = np.min([find_gross_errors(cells, one, weights).p_wrong for one in predicted], axis=0)
    fair = doubt <= max(0.5, float(np.median(doubt)))
    return compare_errors(
        targets[fair],
        *predicted[:, fair],
        basis="given labels",
        weights=weights[fair],
        groups=cv_groups[fair],
    )


def _folds_needed(folds: Ints, cv_groups: Ints) -> int:
    rows = np.bincount(folds).cumsum()
    draws = np.bincount(folds[np.unique(cv_groups, return_index=True)[1]]).cumsum()
    return min(1 + int(np.sum((rows < ENOUGH_ROWS) | (draws < ENOUGH_UNITS))), len(rows))


def audit_targets(
    inputs: Ints, targets: Floats, suggested: Floats, p_wrong: Floats, judged: Bools
) -> Audit:
    """Repeated measurements always differ a little, so only a flagged one is a conflict.

    `inputs` is equal for rows with the same input.
    """
    flagged = judged & (p_wrong > 0.5)
    largest = np.full(len(targets), np.nan)
    np.fmax.at(largest, inputs, targets)
    disputed = np.bincount(inputs, targets < largest[inputs])[inputs] > 0
    status = statuses(judged, flagged, flagged & disputed, False)
    return Audit(targets.copy(), suggested, p_wrong, flagged, status)


def _record(fit: Fit, sample: Sample) -> RegressionSearch:
    student = fit.chosen
    landmarks = 0 if fit.ours.ridge.dual is None else len(fit.ours.ridge.dual)
    kind = "kernel ridge" if landmarks else "ridge"
    kind += "" if fit.ours.trees is None else " and boosted trees"
    robust = f"self-distilled {kind}, with gross errors discounted"
    return RegressionSearch(
        method=f"plain {kind}, which nothing beat" if fit.keeps_plain else robust,
        settings={"alpha": student.alpha, "xi": student.xi, "landmarks": landmarks},
        noise_rate=float(np.average(fit.errors.p_wrong, weights=sample.weights)),
        xi=student.xi,
        xi_grid=XI_GRID.copy(),
        xi_errors=student.xi_errors,
    )
