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
        products = safe_sparse_dot(self._features, self._features[[row]].T, dense_output=True)
        distances = self._squares - 2 * products.ravel()
        distances[row] = np.inf
        count = min(count, int(np.isfinite(distances).sum()))
        nearest = np.argpartition(distances, count)[:count]
        return nearest[np.argsort(distances[nearest], kind="stable")].tolist()
