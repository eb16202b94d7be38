"""What checked targets add to a finished search, and how far its share of errors may be off."""

from dataclasses import replace
from typing import Any

import numpy as np

from redistill.arrays import Floats
from redistill.figures.audit import CHECKED, NOT_JUDGED
from redistill.figures.result import FitResult
from redistill.figures.summary import Checks, noise_figures
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Estimate, Sample
from redistill.regression.cells import Cells
from redistill.regression.gross_errors import find_gross_errors
from redistill.regression.search import RegressionSearch, audit_targets

TAILS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
SURPRISES = 0.03


def with_checks(found: FitResult, given: Floats, checked: Floats, sample: Sample) -> FitResult:
    """Defer to `checked`, (n_samples,) with NaN for no check, in a search that was fitted to it."""
    is_checked, labelled = ~np.isnan(checked), ~np.isnan(given)
    changed = is_checked & labelled & (checked != given)
    status = found.audit.status.copy()
    status[is_checked] = CHECKED
    audit = replace(
        found.audit,
        given=given.copy(),
        suggested=np.where(is_checked, checked, found.audit.suggested),
        p_wrong=np.where(is_checked, changed, found.audit.p_wrong),
        flagged=found.audit.flagged & ~is_checked,
        status=status,
    )
    drawn = sample.within(labelled)
    # The fit saw the checks, so it has no opinion of those rows to sharpen the estimate with.
    rate = drawn.share(changed, np.zeros(len(given))) if len(drawn) >= FEWEST_ROWS else None
    details = replace(
        found.details,
        noise_rate=found.details.noise_rate + changed.sum() / max(labelled.sum(), 1),
        checks=Checks(int(is_checked.sum()), len(sample), int(changed.sum()), rate),
    )
    return replace(found, audit=audit, details=details)


def with_range(found: FitResult, given: Floats) -> FitResult:
    audit, details, bounds = found.audit, found.details, (0.0, 1.0)
    if (
        judged := (audit.status != NOT_JUDGED) & (audit.status != CHECKED) & ~np.isnan(given)
    ).any():
        shown = (audit.p_wrong * audit.flagged)[judged].mean()
        bounds = range_of_targets(shown, given[judged], audit.suggested[judged])
    figures = noise_figures(details.noise_rate, bounds, details.checks)
    return replace(found, details=replace(details, **figures))


def range_of_targets(shown: float, targets: Floats, predicted: Floats) -> tuple[float, float]:
    """Judge by held-out predictions, and the share of errors `shown` by the flags.

    Another row's target would be far from the prediction on a share of rows that shuffling shows.
    Were every far target such an error, they would be that share of all the errors.
    """
    order = np.lexsort((predicted, targets))  # The caller's order of rows must not matter.
    others = np.random.default_rng(0).permutation(targets[order])
    misses, shuffled = np.abs(targets - predicted), np.abs(others - predicted[order])
    most = [
        Estimate.wilson(np.mean(misses > far), len(misses)).high / np.mean(shuffled > far)
        for far in np.quantile(misses, 1 - np.array(TAILS))
        if (shuffled > far).any()
    ]
    low = shown - SURPRISES**2 / shown if shown > SURPRISES else 0.0
    return float(low), float(min([*most, 1.0]))


def judge_targets(
    predicted: Floats, given: Floats, checked: Floats, sample: Sample, earlier: Floats
) -> FitResult:
    """`earlier` holds other rows' targets and held-out predictions, for the usual scatter."""
    best = np.where(np.isnan(checked), given, checked)
    labelled, p_wrong = ~np.isnan(best), np.zeros(len(given))
    targets, expected = np.hstack([[best[labelled], predicted[labelled]], earlier])
    found = find_gross_errors(Cells.of(targets), expected, np.ones(len(targets)))
    p_wrong[labelled] = found.p_wrong[: labelled.sum()]
    audit = audit_targets(np.arange(len(given)), given, predicted, p_wrong, labelled)
    details = RegressionSearch("", {}, float(p_wrong[labelled].mean()), 0, np.zeros(0), np.zeros(0))
    nothing: Any = None  # There is no model, and so no verdict.
    result = FitResult(nothing, nothing, audit, nothing, details)
    if not np.isnan(checked).all():
        result = with_checks(result, given, checked, sample)
    return with_range(result, given)
