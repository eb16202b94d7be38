"""What every search returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from redistill.arrays import Floats
from redistill.figures.audit import Audit
from redistill.figures.verdict import Verdict


@dataclass(frozen=True, eq=False)
class FitResult:
    """An estimator's fitted attributes are views of this, and a run holds it as it is."""

    model: Any  # From a search, a scorer. An estimator wraps it in something that has `predict`.
    plain: Any  # The same, trained on the given labels.
    audit: Audit
    verdict: Verdict
    details: Any  # What the search chose and measured: an estimator's `search_`.
    annotators: pd.DataFrame | None = None  # With votes.
    held_out: Floats | None = (
        None  # The caller's estimator's probabilities: (n_samples, n_classes).
    )
