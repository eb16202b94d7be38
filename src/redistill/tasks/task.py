"""What a fit needs of each form of label."""

from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from redistill.arrays import Labels, Matrix
from redistill.data import Dataset
from redistill.noise.audit import Audit
from redistill.runs.checks.ledger import Trusted
from redistill.runs.findings import Findings
from redistill.search.verdict import Verdict

Scored: TypeAlias = tuple[dict[str, Any], Verdict]

XI_LABEL = "ξ, the weight on the teacher"
XI_CAPTION = (
    "The student learns from ξ times its teacher's opinion plus 1 − ξ times the given {}. "
    "At 0 it is its teacher; above 1 it leans away from what was given."
)


class Task(Protocol):
    def estimator(self) -> Any:
        """Return the estimator to fit."""

    def labels(self, dataset: Dataset, trusted: Trusted | None) -> dict[str, Any]:
        """Return `y`, and any checks, as arguments of the estimator's `fit`."""

    def audit(self, estimator: Any, labels: Labels) -> Audit:
        """Return the audit of the dataset's `labels`, written as the dataset writes them."""

    def explain(self, findings: Findings, estimator: Any) -> Findings:
        """Add what this task's search learnt beyond the audit."""

    def score(self, estimator: Any, features: Matrix, labels: Labels) -> Scored:
        """Return the scores and the verdict on a test set."""


def as_given_now(audit: Audit, labels: Labels) -> Audit:
    """A row that was corrected in the source is fitted with its first label, but is right now."""
    return replace(audit, given=labels, p_wrong=np.where(audit.given == labels, audit.p_wrong, 0.0))
