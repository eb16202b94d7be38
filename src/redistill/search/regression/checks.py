"""What checked targets add to a finished search."""

from dataclasses import replace

import numpy as np

from redistill.arrays import Bools, Floats
from redistill.intervals import Estimate
from redistill.noise.audit import CHECKED
from redistill.search.result import FitResult
from redistill.search.summary import Checks
from redistill.search.verdict import FEWEST_ROWS


def with_checks(found: FitResult, given: Floats, checked: Floats, sampled: Bools) -> FitResult:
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
    drawn = changed[sampled & labelled]
    rate = Estimate.of(drawn) if len(drawn) >= FEWEST_ROWS else None
    details = replace(
        found.details,
        noise_rate=found.details.noise_rate + changed.sum() / max(labelled.sum(), 1),
        checks=Checks(int(is_checked.sum()), int(sampled.sum()), int(changed.sum()), rate),
    )
    return replace(found, audit=audit, details=details)
