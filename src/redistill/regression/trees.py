"""Boosted trees of a table's targets, blended with ridge."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.models.boosting import Table, Trees, boost
from redistill.regression.features import RidgeModel

LEAST_SHARE = 0.05
HASTE = 1.5


@dataclass(frozen=True, eq=False)
class RidgeAndTrees:
    """`(1 − share) · ridge + share · (centre + spread · trees)`."""

    ridge: RidgeModel
    trees: Trees | None = None
    share: float = 0.0
    centre: float = 0.0
    spread: float = 1.0

    def predict(self, X: Matrix) -> Floats:
        if self.trees is None:
            return self.ridge.predict(X)
        by_trees = self.centre + self.spread * self.trees.scores(X)[0]
        return (1 - self.share) * self.ridge.predict(X) + self.share * by_trees


@dataclass(frozen=True, eq=False)
class Boosted:
    """Trees in units of `spread` from `centre`, and what they predict of the rows they left out."""

    trees: Trees
    centre: float
    spread: float
    predicted: Floats

    @classmethod
    def of(cls, table: Table, folds: Ints, targets: Floats, trust: Floats) -> "Boosted":
        """Each row's weight is multiplied by its `trust`."""
        centre = float(np.average(targets, weights=trust))
        spread = float(np.sqrt(np.average((targets - centre) ** 2, weights=trust))) or 1.0
        objective = partial(_squared_error, (targets - centre) / spread, trust)
        held = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        parts = [(rows, objective) for rows in held]
        trees, scores = boost(table, parts, np.zeros(1), "deep", haste=HASTE)
        predicted = np.empty(len(targets))
        predicted[np.concatenate(held)] = centre + spread * scores[0].astype(float)
        return cls(trees, centre, spread, predicted)

    def beside(
        self, ridge: RidgeModel, by_ridge: Floats, targets: Floats, weights: Floats
    ) -> tuple[RidgeAndTrees, Floats]:
        """Return the blend of the least held-out error, and its held-out predictions."""
        lead = self.predicted - by_ridge
        share = float((weights * lead) @ (targets - by_ridge) / ((weights * lead) @ lead or 1))
        if share < LEAST_SHARE:
            return RidgeAndTrees(ridge), by_ridge
        share = min(share, 1.0)
        blend = RidgeAndTrees(ridge, self.trees, share, self.centre, self.spread)
        return blend, by_ridge + share * lead


def _squared_error(
    targets: Floats, trust: Floats, scores: Floats, rows: Ints
) -> tuple[Floats, Floats, Floats]:
    misses = scores - targets[rows]
    return trust[rows] * misses[0] ** 2, trust[rows] * misses, trust[rows][None]
