"""A fitted scorer with its classes, which answers for rows wherever they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy.special import expit

from redistill.arrays import Floats, Labels
from redistill.estimators import stored_rows, validation
from redistill.linear.features import Predictor
from redistill.noise.posterior import probabilities
from redistill.search.findings import Scorer


@dataclass(frozen=True, eq=False)
class ClassModel:
    predictor: Scorer
    classes: Labels
    multi_label: bool

    def predict_proba(self, X: Any) -> Floats:
        return self._answer(self.chances, X)

    def predict(self, X: Any) -> Labels:
        return self._answer(self.likeliest, X)

    def chances(self, rows: Any) -> Floats:
        """Answer for rows that are in memory and have been checked."""
        logits = self.predictor.logits(rows).astype(float)
        return (expit(logits.clip(-30, 30)) if self.multi_label else probabilities(logits)).T

    def likeliest(self, rows: Any) -> Labels:
        chances = self.chances(rows)
        return (chances > 0.5).astype(int) if self.multi_label else self.classes[chances.argmax(1)]

    def _answer(self, answer: Callable[[Any], Labels], X: Any) -> Labels:
        if not isinstance(self.predictor, Predictor):  # The caller's estimator checks its own rows.
            return answer(X)
        width = len(self.predictor.scaling.factors)
        if stored_rows.is_stored(X):
            return stored_rows.answers(X, width, answer)
        return answer(validation.as_rows(X, width))
