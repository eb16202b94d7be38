"""What a search found, for reports."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import BLANK
from redistill.figures.audit import CodedAudit
from redistill.figures.promise import Threshold
from redistill.intervals import Estimate


@dataclass(frozen=True)
class Checks:
    """What the checked rows show. The estimates need 20 of them to have been drawn at random.

    Attributes:
        changed: How many checked labels differ from the given ones.
        accuracy: Ours, from fits that did not see the row's check.
        unchecked_accuracy: Ours before it learned from any check.
        class_shares: Each class's true share of the rows.
        thresholds: Our accuracy against the share of rows accepted, from the surest down.
        proposals: For each drawn row that the audit would have relabelled or filled in, had it
            not been checked: its confidence, and whether it would have been right.
    """

    checked: int
    sampled: int
    changed: int
    noise_rate: Estimate | None = None
    accuracy: Estimate | None = None
    plain_accuracy: Estimate | None = None
    unchecked_accuracy: Estimate | None = None
    class_shares: list[Estimate] | None = None
    thresholds: list[Threshold] = field(default_factory=list)
    proposals: list[tuple[float, bool]] = field(default_factory=list)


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
        noise_range: What the share of wrong labels may be: by random checks, its 95% interval.
        is_cautious: Whether flips were believed only as far as the labels show them, as in a table.
        disputed_share: A class whose stated share the checks refuted, so that none was used.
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
    noise_range: tuple[float, float] | None = None
    is_cautious: bool = False
    disputed_share: int | None = None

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

    def reaudited(self, audit: CodedAudit, bounds: tuple[float, float]) -> "Summary":
        """Take the figures of a later audit, and the `bounds` that the labels set on its rate."""
        figures = _figures(audit, len(self.flips))
        return replace(self, **figures | noise_figures(audit.noise_rate, bounds, self.checks))


def noise_figures(
    estimate: float, bounds: tuple[float, float], checks: Checks | None
) -> dict[str, Any]:
    """Return `noise_rate` and `noise_range`. Checks drawn at random outrank the labels' word."""
    if checks and (rate := checks.noise_rate):
        return {"noise_rate": rate.value, "noise_range": (rate.low, rate.high)}
    bounds = float(min(bounds[0], estimate)), float(max(bounds[1], estimate))
    return {"noise_rate": estimate, "noise_range": bounds}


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
