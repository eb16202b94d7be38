"""Any model's held-out probabilities of the given labels, as scores and as a teacher."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.inference import Evidence, Posterior
from redistill.evidence.labels import Observed
from redistill.evidence.reading import Reading, Scores, has_signal
from redistill.folds.problem import Problem, Split
from redistill.models.base import Fit, Lesson, Models

PredictProba: TypeAlias = Callable[[Any], Floats]  # From inputs to (n_classes, n_samples).

FEWEST_CLOSE_CALLS = 30


def logs_of(proba: Floats) -> Floats:
    """Forests and neighbours give exact zeros, so the classes share a floor of one in twenty."""
    return np.log(proba + 0.05 / len(proba)).astype(np.float32)


def scores_of(proba: Floats) -> Scores:
    """`proba` are class-major and held out."""
    return Scores(np.ascontiguousarray(proba, np.float32), [logs_of(proba)])


def looks_fitted(proba: Floats, given: Ints) -> bool:
    """Whether the labels side with the model even where it is least sure, as if it had seen them.

    Held-out probabilities are often wrong in their closest calls, even when labels are clean.
    """
    runner_up, best = np.partition(proba, -2, axis=0)[-2:]
    close = np.argsort(best - runner_up)[: max(len(given) // 10, FEWEST_CLOSE_CALLS)]
    agrees = proba.argmax(axis=0) == given
    if len(close) < FEWEST_CLOSE_CALLS:
        return False
    return bool(min(agrees.mean(), agrees[close].mean()) > 0.9)


@dataclass(frozen=True, eq=False)
class ProbaScorer:
    """The logarithms of a model's probabilities or, with a `reading` of them, the true class's."""

    predict_proba: PredictProba
    reading: tuple[Any, float] | None = None  # A linear map of them, and a scale on their logs.

    @classmethod
    def read_as(cls, predict_proba: PredictProba, prior: Reading) -> "ProbaScorer":
        return cls(predict_proba, (prior.of_labels, prior.scales[0]))

    def logits(self, inputs: Any) -> Floats:
        proba = np.asarray(self.predict_proba(inputs), np.float32)
        if self.reading is None:
            return logs_of(proba)
        return self.reading[0].logits(proba.T) + self.reading[1] * logs_of(proba)


class GivenProbabilities(Models):
    """The problem's features are the caller's probabilities, so nothing can be fitted again."""

    baseline = "your probabilities as they came"

    def __init__(self, problem: Problem[Observed]) -> None:
        super().__init__(problem)
        self.proba = problem.features[problem.order].T
        self.has_signal = not problem.is_tiny and has_signal(self.proba, problem.labels)

    def teach(self, split: Split, evidence: Evidence) -> Lesson:
        def learn(found: Posterior) -> dict[str, Fit]:
            if not self.has_signal:
                return {}
            scorer = ProbaScorer.read_as(np.transpose, found.prior)
            return {"probabilities, calibrated": Fit(scorer, found.prior.logits[:, split.held])}

        return Lesson(self.scores(), learn)

    def columns(self, rows: Ints) -> None:
        return None

    def scores(self) -> Scores:
        return scores_of(self.proba) if self.has_signal else Scores()

    def plain(self, splits: list[Split]) -> dict[str, Fit]:
        held = self.proba[:, : splits[-1].stop if splits else 0]
        return {"probabilities": Fit(ProbaScorer(np.transpose), logs_of(held))}
