"""The rows nearest to one, in the features that the model sees."""

import numpy as np
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from redistill.arrays import Bools, Matrix


class Neighbours:
    def __init__(self, features: Matrix, among: Bools | bool = True) -> None:
        self._features = features
        self._squares = np.where(among, row_norms(features, squared=True), np.inf)

    def of(self, row: int, count: int) -> list[int]:
        """Return the nearest other rows, nearest first."""
        return self.near(self._features[[row]], count, but=row)

    def near(self, point: Matrix, count: int, but: int | None = None) -> list[int]:
        """Return the rows nearest to a point of shape (1, n_features)."""
        products = safe_sparse_dot(self._features, point.T, dense_output=True)
        distances = self._squares - 2 * products.ravel()
        distances[[] if but is None else but] = np.inf
        count = min(count, int(np.isfinite(distances).sum()))
        nearest = np.argpartition(distances, min(count, len(distances) - 1))[:count]
        return nearest[np.argsort(distances[nearest], kind="stable")].tolist()
