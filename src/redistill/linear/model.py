"""Scores that are linear in the features."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Matrix, host, is_tensor, like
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
        if not is_tensor(scores):  # Sparse rows leave them in the other memory order.
            scores = np.ascontiguousarray(scores)
        scores += like(self.intercept, features)[:, None]
        return scores

    def probabilities(self, features: Matrix) -> Floats:
        """Return class-major probabilities, (classes, n)."""
        return host(self.probabilities_beside(features))

    def probabilities_beside(self, features: Matrix) -> Floats:
        scores = self.logits_beside(features)
        softmax_in_place(scores)
        return scores

    def then(self, after: "LinearModel") -> "LinearModel":
        """Return the model that feeds these scores to `after`, which may be on a device."""
        coef, intercept = (
            after.coef @ like(one, after.coef) for one in (self.coef, self.intercept)
        )
        return LinearModel(host(coef), host(intercept + after.intercept))

    def on_host(self) -> "LinearModel":
        return LinearModel(host(self.coef), host(self.intercept))

    def __add__(self, other: "LinearModel") -> "LinearModel":
        return LinearModel(self.coef + other.coef, self.intercept + other.intercept)

    def __mul__(self, factor: float) -> "LinearModel":
        return LinearModel(float(factor) * self.coef, float(factor) * self.intercept)
