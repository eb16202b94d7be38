"""The most predictions that can be accepted unseen, for an accuracy that holds with confidence.

The surer a prediction is, the sooner it is accepted. Thresholds on confidence are tested from
strict to lax by a fallback procedure (Wiens, 2003): a test that passes hands its share of the
risk on to the next, so the chance of passing any threshold that falls short stays within `RISK`.
"""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import scipy

from redistill.arrays import Bools, Floats
from redistill.intervals import Estimate, Sample

RISK = 0.1
COVERAGES = np.arange(1, 41) / 40
# The risk is shared between starts this far along the thresholds, since a start has few checks
# and may fail by bad luck.
STARTS = (0.1, 0.3, 0.5)
FEWEST_CHECKS = 10  # Among the rows that a threshold accepts.
MOST_CHECKS = 100_000
ACCURACIES = (0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True)
class Threshold:
    """What the checked rows show of the predictions that have at least this `confidence`.

    Attributes:
        coverage: Their share of all predictions.
        checks: How many of them were checked, among the rows drawn with known chances.
        draws: The number of plain random checks that would measure `accuracy` as closely.
        whole: The accuracy of all rows, if the others keep their given labels.
    """

    confidence: float
    coverage: float
    accuracy: Estimate
    checks: int
    draws: float
    whole: Estimate | None = None

    def p_value(self, accuracy: float) -> float:
        """Return the binomial chance of so many right, if only `accuracy` of the rows were."""
        right = self.accuracy.value * self.draws
        return (
            float(scipy.special.betainc(right, self.draws - right + 1, accuracy))
            if right > 0
            else 1.0
        )


@dataclass(frozen=True)
class Promise:
    """The `threshold` at which `accuracy` holds, or None and about how many more checks it takes.

    Attributes:
        needed: None if no number is likely to do, since even the surest rows fall short.
    """

    accuracy: float
    threshold: Threshold | None
    needed: int | None = 0

    def accepts(self, confidence: Floats) -> Bools:
        return confidence >= (self.threshold.confidence if self.threshold else np.inf)

    def __str__(self) -> str:
        aim = f"{100 * self.accuracy:g}% accuracy"
        if at := self.threshold:
            which = (
                "any confidence"
                if not at.confidence
                else f"a confidence of {at.confidence:.4g} or more"
            )
            return (
                f"Predictions with {which} are accepted: about {at.coverage:.0%} of rows like "
                f"those fitted. {at.checks:,} checked rows show {aim} among them, with "
                f"{1 - RISK:.0%} confidence."
            )
        if self.needed is None:
            return (
                f"No row is accepted: on the checked rows even the surest predictions fall short "
                f"of {aim}. Ask for less, or check more rows to improve the model."
            )
        return (
            f"No row is accepted: to promise {aim} takes about {self.needed:,} more checked rows, "
            "drawn by `redistill review`. Fit again after checking them."
        )


def thresholds_of(
    sample: Sample,
    confidence: Floats,
    right: Floats,
    expected: Floats,
    labeller: tuple[Floats, Floats] | None = None,
) -> list[Threshold]:
    """Measure accuracy against coverage, given each row's held-out confidence.

    Args:
        right: Whether the prediction is right, for the rows of `sample`.
        expected: A model's chance of that, for every row.
        labeller: The same two for the given labels.
    """
    everyone = confidence[sample.population]
    levels = np.quantile(everyone, 1 - COVERAGES, method="lower").astype(float)
    levels[levels <= everyone.min()] = 0
    thresholds = []
    for level in np.unique(levels)[::-1]:
        accepted = sample.within(confidence >= level)
        if len(accepted) >= FEWEST_CHECKS:
            share, draws = accepted.effective(right, expected)
            share *= 1 - sample.unmeasured
            coverage, estimate = float(np.mean(everyone >= level)), Estimate.wilson(share, draws)
            whole = labeller and sample.share(
                *np.where(confidence >= level, (right, expected), labeller)
            )
            thresholds.append(
                Threshold(float(level), coverage, estimate, len(accepted), draws, whole)
            )
    return thresholds


def promise(thresholds: list[Threshold], accuracy: float, sampled: int) -> Promise:
    """`sampled` is the number of checked rows that the thresholds were measured on."""
    if passed := _laxest(thresholds, accuracy):
        return Promise(accuracy, passed)
    if not thresholds:  # Take half of the rows to be accepted, with half the errors allowed.
        hoped = Estimate.wilson((1 + accuracy) / 2, 1)
        thresholds, checks = [Threshold(0, 0.5, hoped, 1, 1)], 2
    else:
        checks = sampled
    for total in np.geomspace(max(sampled, FEWEST_CHECKS) + 10, MOST_CHECKS, 100):
        times = total / checks
        grown = [replace(at, checks=at.checks * times, draws=at.draws * times) for at in thresholds]
        if _laxest(grown, accuracy):
            return Promise(accuracy, None, 10 * math.ceil((total - sampled) / 10))
    return Promise(accuracy, None, None)


def promises(thresholds: list[Threshold]) -> list[dict[str, Any]]:
    """List those of some usual accuracies that can be promised, less any that a higher outdoes."""
    found = {at: accuracy for accuracy in ACCURACIES if (at := _laxest(thresholds, accuracy))}
    return [
        {"accuracy": accuracy, "confidence": at.confidence, "coverage": at.coverage}
        | {"whole": at.whole and asdict(at.whole)}
        for at, accuracy in found.items()
    ]


def _laxest(thresholds: list[Threshold], accuracy: float) -> Threshold | None:
    # No risk is spent where there are too few checks to pass, even if all were right.
    tested = [at for at in thresholds if accuracy**at.checks <= RISK / len(STARTS)]
    tested = tested or thresholds[-1:]
    starts = [int(along * len(tested)) for along in STARTS]
    passed, risk = None, 0.0
    for place, threshold in enumerate(tested):
        risk += RISK * starts.count(place) / len(STARTS)
        if risk and threshold.p_value(accuracy) <= risk:
            passed = threshold
        else:
            risk = 0.0
    return passed
