"""Scores that are linear in the features."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Matrix
from redistill.linear.devices import host, is_tensor, like
from redistill.linear.losses import softmax_in_place


@dataclass(frozen=True, eq=False)
class LinearModel:
    coef: Floats  # (classes, d)
    intercept: Floats  # (classes,)

    @classmethod
    def zeros(cls, classes: int, width: int, dtype: np.dtype | type) -> "LinearModel":
        return cls(np.zeros((classes, width), dtype), np.zeros(classes, dtype))

    def logits(self, features: Matrix) -> Floats:
        """Return class-major scores, (classes, n)."""
        return host(self.logits_beside(features))

    def logits_beside(self, features: Matrix) -> Floats:
        """Return the scores on the device of `features`."""
        scores = like(self.coef, features) @ features.T
        scores = scores if is_tensor(scores) else np.ascontiguousarray(scores)
        scores += like(self.intercept, features)[:, None]
        return scores

    def probabilities(self, features: Matrix) -> Floats:
        """Return class-major probabilities, (classes, n)."""
        scores = self.logits(features)
        softmax_in_place(scores)
        return scores

    def then(self, after: "LinearModel") -> "LinearModel":
        """Return the model that feeds these scores to `after`."""
        return LinearModel(after.coef @ self.coef, after.coef @ self.intercept + after.intercept)

    def __add__(self, other: "LinearModel") -> "LinearModel":
        return LinearModel(self.coef + other.coef, self.intercept + other.intercept)

    def __mul__(self, factor: float) -> "LinearModel":
        return LinearModel(float(factor) * self.coef, float(factor) * self.intercept)
