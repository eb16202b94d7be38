"""What checked targets add to a finished search, and how far its share of errors may be off."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Floats
from redistill.figures.audit import CHECKED, NOT_JUDGED
from redistill.figures.noise_range import UNKNOWN, range_of_targets
from redistill.figures.result import FitResult
from redistill.figures.summary import Checks, noise_figures
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Sample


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
    audit, details, bounds = found.audit, found.details, UNKNOWN
    if (
        judged := (audit.status != NOT_JUDGED) & (audit.status != CHECKED) & ~np.isnan(given)
    ).any():
        shown = (audit.p_wrong * audit.flagged)[judged].mean()
        bounds = range_of_targets(shown, given[judged], audit.suggested[judged])
    figures = noise_figures(details.noise_rate, bounds, details.checks)
    return replace(found, details=replace(details, **figures))
