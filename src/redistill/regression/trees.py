"""Boosted trees of a table's targets, blended with ridge."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.models.boosting import Table, Trees, boost
from redistill.regression.features import RidgeModel

LEAST_SHARE = 0.05  # With less, trees are not worth their time.


@dataclass(frozen=True, eq=False)
class RidgeAndTrees:
    """`(1 − share) · ridge + share · (centre + spread · trees)`."""

    ridge: RidgeModel
    trees: Trees | None = None
    share: float = 0.0
    centre: float = 0.0
    spread: float = 1.0

    @property
    def kind(self) -> str:
        ridge = "ridge" if self.ridge.dual is None else "kernel ridge"
        return ridge if self.trees is None else f"{ridge} and boosted trees"

    def predict(self, X: Matrix) -> Floats:
        if self.trees is None:
            return self.ridge.predict(X)
        by_trees = self.centre + self.spread * self.trees.scores(X)[0]
        return (1 - self.share) * self.ridge.predict(X) + self.share * by_trees


def with_trees(
    ridge: RidgeModel,
    by_ridge: Floats,
    table: Table,
    folds: Ints,
    targets: Floats,
    *,
    trust: Floats,
    shape: str,
) -> tuple[RidgeAndTrees, Floats]:
    """Return the blend of the least held-out error, and its held-out predictions.

    Each row's weight in `table` is multiplied by its `trust`.
    """
    centre = float(np.average(targets, weights=trust))
    spread = float(np.sqrt(np.average((targets - centre) ** 2, weights=trust))) or 1.0
    scaled = (targets - centre) / spread

    def squared_error(scores: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        misses = scores - scaled[rows]
        return trust[rows] * misses[0] ** 2, trust[rows] * misses, trust[rows][None]

    parts = [(np.flatnonzero(folds == fold), squared_error) for fold in np.unique(folds)]
    trees, scores = boost(table, parts, np.zeros(1), shape, haste=1.5)
    lead, weights = centre - by_ridge, table.weights * trust
    lead[np.argsort(folds, kind="stable")] += spread * scores[0].astype(float)
    share = min(float((weights * lead) @ (targets - by_ridge) / (weights @ lead**2 or 1)), 1.0)
    if share < LEAST_SHARE:
        return RidgeAndTrees(ridge), by_ridge
    return RidgeAndTrees(ridge, trees, share, centre, spread), by_ridge + share * lead
