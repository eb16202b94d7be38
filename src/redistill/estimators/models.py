"""Fitted models, which answer for rows wherever they are.

Importing scikit-learn takes most of a prediction's time, so only checking a caller's rows does it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from redistill.arrays import Floats, Labels, Matrix
from redistill.estimators.frame_coding import FrameCoding
from redistill.evidence.posterior import probabilities
from redistill.models.base import Scorer
from redistill.regression.features import RidgeModel
from redistill.regression.trees import RidgeAndTrees

_ROWS_TOGETHER = 4096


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
        return (
            scipy.special.expit(logits.clip(-30, 30)) if self.multi_label else probabilities(logits)
        ).T

    def likeliest(self, rows: Any) -> Labels:
        proba = self.proba(rows)
        return (proba > 0.5).astype(int) if self.multi_label else self.classes[proba.argmax(1)]

    def _answer(self, answer: Callable[[Any], Labels], X: Any) -> Labels:
        from redistill.estimators.stored_rows import answers

        width = self.n_features
        return answer(X) if width is None else answers(X, width, answer, self.coding)


@dataclass(frozen=True, eq=False)
class TargetModel:
    model: RidgeModel | RidgeAndTrees
    n_features: int
    coding: FrameCoding | None = None

    def predict(self, X: Any) -> Floats:
        from redistill.estimators.stored_rows import answers

        return answers(X, self.n_features, self.model.predict, self.coding)


@dataclass(frozen=True, eq=False)
class Predictor:
    """What a run needs of a stored `Classifier` or `Regressor`. Rows are not checked again."""

    model: Any  # A `ClassModel` or a `TargetModel`.
    search_: Any
    checks_: Any  # All that a streamed run keeps of its search.

    @property
    def classes_(self) -> Labels:
        return self.model.classes

    def predict_proba(self, features: Matrix) -> Floats:
        return _in_blocks(self.model.proba, features)

    def predict(self, features: Matrix) -> Floats:
        return _in_blocks(self.model.model.predict, features)


def _in_blocks(answer: Callable[[Matrix], Floats], features: Matrix) -> Floats:
    starts = range(0, features.shape[0], _ROWS_TOGETHER)
    return np.concatenate([answer(features[start : start + _ROWS_TOGETHER]) for start in starts])
