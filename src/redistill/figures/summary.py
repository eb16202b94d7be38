"""The figures of rows that have one class each, as reports show them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.kinds import LabelKind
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
        unmeasured: The share of the rows that came or changed after the draw. The intervals allow
            for anything among those.
        class_shares: Each class's true share of the rows.
        thresholds: Our accuracy against the share of rows accepted, from the surest down.
        proposals: For each drawn row that the audit would have relabelled or filled in, had it
            not been checked: its confidence, and whether it would have been right.
        measured_ahead: Where rows have times, how many of the later checks measure the models,
            each by a fit to earlier rows alone.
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
    unmeasured: float = 0.0
    measured_ahead: int | None = None


@dataclass(frozen=True, eq=False)
class Predicted:
    """The classes of some `rows`, by models that never saw them."""

    rows: Ints
    ours: Ints
    plain: Ints | None = None


@dataclass(frozen=True, eq=False)
class Summary:
    """What the posterior adds up to. Classes are numbered as in `classes_`.

    Attributes:
        method: The model that is delivered, in words.
        settings: What the search chose.
        flips: The chance that a true class (row) is given a label (column).
        noise_rate: The estimated share of wrong labels.
        class_noise: The same among the rows with each given label.
        recall: The delivered model's recall of each true class, on held-out rows; NaN if unknown.
        plain_recall: The plain model's.
        top_classes: Each row's likeliest true classes, up to three.
        top_probabilities: Their chances.
        checks: What the checked rows show, if there were any.
        noise_range: What the share of wrong labels may be: by random checks, its 95% interval.
        kind: The kind of label, and what settled it. Models of earlier formats have none.
        disputed_share: A class whose stated share the checks refuted, so that none was used.
        agreement: The share of the `held_rows`' labels that the delivered model predicts.
        xi: The values of ξ at which the paper's student was tried, if that was asked for.
        xi_agreement: Its held-out agreement with the given labels at each.
    """

    method: str
    settings: dict[str, float | int | str]
    flips: Floats
    noise_rate: float
    class_noise: Floats
    recall: Floats
    plain_recall: Floats
    top_classes: Ints
    top_probabilities: Floats
    checks: Checks | None = None
    noise_range: tuple[float, float] | None = None
    kind: LabelKind | None = None
    disputed_share: int | None = None
    agreement: float | None = None
    held_rows: int = 0
    xi: Floats = field(default_factory=lambda: np.zeros(0))
    xi_agreement: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(
        cls,
        audit: CodedAudit,
        classes: int,
        bounds: tuple[float, float],
        kind: LabelKind,
        checks: Checks | None = None,
        held_out: Predicted | None = None,
    ) -> "Summary":
        """Read the figures from an audit. The labels alone set the `bounds` on its rate."""
        counts, unknown = audit.confusions(classes), np.full(classes, np.nan)
        flips = counts + 1e-9 * np.eye(classes)
        labelled = counts.sum(axis=0)
        recalls, agreement = [unknown, unknown], None
        if held_out is not None:
            proba, given = audit.proba(classes, held_out.rows), audit.given[held_out.rows]
            recalls = [
                unknown if one is None else _recall(one, proba)
                for one in (held_out.ours, held_out.plain)
            ]
            agreement = float(np.sum(held_out.ours == given) / max(np.sum(given != BLANK), 1))
        return cls(
            *("", {}, flips / flips.sum(axis=1, keepdims=True)),
            class_noise=(labelled - counts.diagonal()) / np.maximum(labelled, 1e-9),
            recall=recalls[0],
            plain_recall=recalls[1],
            top_classes=audit.top_classes,
            top_probabilities=audit.top_probabilities,
            checks=checks,
            agreement=agreement,
            held_rows=0 if held_out is None else len(held_out.rows),
            **noise_figures(audit.noise_rate, bounds, checks, kind),
        )


def noise_figures(
    estimate: float, bounds: tuple[float, float], checks: Checks | None, kind: LabelKind
) -> dict[str, Any]:
    """Return `noise_rate`, `noise_range` and `kind`. Random checks outrank the labels' word."""
    low, high = min(bounds[0] * kind.is_judged, estimate), max(bounds[1], estimate)
    if checks and (rate := checks.noise_rate):
        estimate, low, high = rate.value, rate.low, rate.high
    return {"noise_rate": estimate, "noise_range": (float(low), float(high)), "kind": kind}


def _recall(predicted: Ints, proba: Floats) -> Floats:
    """A class of which the rows hold less than half of one has none."""
    hits = np.bincount(predicted, proba[predicted, np.arange(len(predicted))], len(proba))
    sizes = proba.sum(axis=1)
    return hits / np.where(sizes >= 0.5, sizes, np.nan)
