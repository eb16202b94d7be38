"""The rows nearest to one, in the features that the model sees."""

import numpy as np
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from redistill.arrays import Matrix


class Neighbours:
    def __init__(self, features: Matrix) -> None:
        self._features = features
        self._squares = row_norms(features, squared=True)

    def of(self, row: int, count: int) -> list[int]:
        """Return the nearest other rows, nearest first."""
        products = safe_sparse_dot(self._features, self._features[[row]].T, dense_output=True)
        distances = self._squares - 2 * products.ravel()
        distances[row] = np.inf
        count = min(count, len(distances) - 1)
        nearest = np.argpartition(distances, count)[:count]
        return nearest[np.argsort(distances[nearest], kind="stable")].tolist()
