"""What a search found, for reports."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.intervals import Estimate
from redistill.noise.audit import CodedAudit
from redistill.noise.evidence import BLANK


@dataclass(frozen=True)
class Checks:
    """What the checked rows show. The estimates need 20 of them to have been drawn at random.

    Attributes:
        changed: How many checked labels differ from the given ones.
        accuracy: Ours, from fits that did not see the row's check.
        unchecked_accuracy: Ours before it learned from any check.
    """

    checked: int
    sampled: int
    changed: int
    noise_rate: Estimate | None = None
    accuracy: Estimate | None = None
    plain_accuracy: Estimate | None = None
    unchecked_accuracy: Estimate | None = None


@dataclass(frozen=True, eq=False)
class Summary:
    """Classes are numbered as in `classes_`.

    Attributes:
        method: The model that was kept, in words.
        settings: What the search chose.
        flips: The chance that a true class (row) is given a label (column).
        noise_rate: The estimated share of wrong labels.
        class_noise: The same among the rows with each given label.
        recall: Our held-out recall of each given label; NaN if no such row was held out.
        plain_recall: The plain model's.
        xi: The values of ξ at which the paper's student was tried.
        xi_agreement: Its held-out agreement with the given labels at each.
        top_classes: Each row's likeliest true classes, up to three.
        top_probabilities: Their chances.
        checks: What the checked rows show, if there were any.
    """

    method: str
    settings: dict[str, float | int | str]
    flips: Floats
    noise_rate: float
    class_noise: Floats
    recall: Floats
    plain_recall: Floats
    xi: Floats
    xi_agreement: Floats
    top_classes: Ints
    top_probabilities: Floats
    checks: Checks | None = None

    @classmethod
    def of(
        cls,
        method: str,
        settings: dict[str, float | int | str],
        transition: Floats,
        audit: CodedAudit,
        *,
        labels: Ints,
        predicted: Ints,
        plain_predicted: Ints,
        xi_agreement: dict[float, float],
    ) -> "Summary":
        """Sum up a search. The predictions are held out, for the rows that have `labels`."""
        return cls(
            method,
            settings,
            transition.astype(float),
            recall=_mean_by_class(1.0 * (predicted == labels), labels, len(transition)),
            plain_recall=_mean_by_class(1.0 * (plain_predicted == labels), labels, len(transition)),
            xi=np.array([*xi_agreement]),
            xi_agreement=np.array([*xi_agreement.values()]),
            **_figures(audit, len(transition)),
        )

    def reaudited(self, audit: CodedAudit) -> "Summary":
        """Take the figures of a later audit. Checks drawn at random outrank its noise rate."""
        figures = _figures(audit, len(self.flips))
        if self.checks and self.checks.noise_rate:
            figures["noise_rate"] = self.checks.noise_rate.value
        return replace(self, **figures)


def _figures(audit: CodedAudit, classes: int) -> dict[str, Any]:
    rows = audit.given != BLANK
    by_class = _mean_by_class(audit.p_wrong[rows], audit.given[rows], classes)
    return {
        "noise_rate": audit.noise_rate,
        "class_noise": np.nan_to_num(by_class),
        "top_classes": audit.top_classes,
        "top_probabilities": audit.top_probabilities,
    }


def _mean_by_class(values: Floats, labels: Ints, classes: int) -> Floats:
    counts = np.bincount(labels, minlength=classes)
    return np.bincount(labels, values, minlength=classes) / np.where(counts, counts, np.nan)
