"""What a search found, for reports."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import binomtest

from redistill.arrays import Bools, Floats, Ints
from redistill.noise.evidence import BLANK
from redistill.noise.judge import Judgement


@dataclass(frozen=True)
class Estimate:
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, outcomes: Bools) -> "Estimate":
        """Estimate from independent draws, with Wilson's interval."""
        interval = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
        return cls(float(outcomes.mean()), float(interval.low), float(interval.high))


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
        flips: Floats,
        judgement: Judgement,
        *,
        labels: Ints,
        predicted: Ints,
        plain_predicted: Ints,
    ) -> "Summary":
        """Sum up a search. The held-out predictions are for the first rows of `labels`."""

        def recall(classes: Ints) -> Floats:
            given = labels[: len(classes)]
            return _mean_by_class(1.0 * (classes == given), given, len(flips))

        return cls(
            method,
            settings,
            flips.astype(float),
            recall=recall(predicted),
            plain_recall=recall(plain_predicted),
            xi=np.zeros(0),
            xi_agreement=np.zeros(0),
            **_figures(judgement, len(flips)),
        )

    def rejudged(self, judgement: Judgement) -> "Summary":
        return replace(self, **_figures(judgement, len(self.flips)))


def blend_in_words(shares: dict[str, float]) -> str:
    """Name the members of a blend, the largest first."""
    *most, least = sorted(shares, key=lambda name: -shares[name])
    return f"a blend of the {', '.join(most)} and {least}" if most else f"the {least}"


def _figures(judgement: Judgement, classes: int) -> dict[str, Any]:
    rows = judgement.given != BLANK
    by_class = _mean_by_class(judgement.p_wrong[rows], judgement.given[rows], classes)
    return {
        "noise_rate": judgement.noise_rate,
        "class_noise": np.nan_to_num(by_class),
        "top_classes": judgement.top_classes,
        "top_probabilities": judgement.top_probabilities,
    }


def _mean_by_class(values: Floats, labels: Ints, classes: int) -> Floats:
    counts = np.bincount(labels, minlength=classes)
    return np.bincount(labels, values, minlength=classes) / np.where(counts, counts, np.nan)
