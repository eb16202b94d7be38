"""A fitted scorer with its classes, which answers for rows wherever they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy.special import expit

from redistill.arrays import Floats, Labels
from redistill.candidates.base import Scorer
from redistill.estimators.frame_coding import FrameCoding
from redistill.estimators.stored_rows import answers
from redistill.noise.posterior import probabilities


@dataclass(frozen=True, eq=False)
class ClassModel:
    scorer: Scorer
    classes: Labels
    multi_label: bool
    n_features: int | None  # None for the caller's estimator, which checks its own rows.
    coding: FrameCoding | None = None

    def predict_proba(self, X: Any) -> Floats:
        return self._answer(self.proba, X)

    def predict(self, X: Any) -> Labels:
        return self._answer(self.likeliest, X)

    def proba(self, rows: Any) -> Floats:
        """Answer for rows that are in memory and have been checked."""
        logits = self.scorer.logits(rows).astype(float)
        return (expit(logits.clip(-30, 30)) if self.multi_label else probabilities(logits)).T

    def likeliest(self, rows: Any) -> Labels:
        proba = self.proba(rows)
        return (proba > 0.5).astype(int) if self.multi_label else self.classes[proba.argmax(1)]

    def _answer(self, answer: Callable[[Any], Labels], X: Any) -> Labels:
        width = self.n_features
        return answer(X) if width is None else answers(X, width, answer, self.coding)
