"""The features on which ridge is fitted, and the model that results."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix
from redistill.linear.nystroem import BLOCK, squared_norms
from redistill.linear.triangular import times_upper
from redistill.parallel import blocks, each
from redistill.regression.columns import Columns
from redistill.regression.kernel import BlendedNystroem, Kernel

MOST_DECOMPOSED = 3_000
AXES = 1_000
NEIGHBOURS = 6
CACHED_ROWS = 256  # Their distances stay in the processor's cache from one step to the next.
MOST_NEIGHBOUR_CANDIDATES = 3_000


def dense(rows: Matrix) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=float)


class Features(Protocol):
    def __call__(self, rows: Matrix) -> Matrix: ...

    def model(self, coef: Floats, intercept: float) -> "RidgeModel":
        """Return the predictor of the input that has these coefficients on the features."""
        ...


@dataclass(frozen=True, eq=False)
class RidgeModel:
    """A linear function of the input, or of its `columns` and their `nystroem`."""

    coef: Floats
    intercept: float
    columns: Columns | None = None
    stretch: Floats | None = None
    nystroem: BlendedNystroem | None = None
    dual: Floats | None = None  # One coefficient for each landmark.

    def predict(self, X: Matrix) -> Floats:
        """Return the predicted target of each row."""
        rows = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
        if (
            self.columns is None
            or self.stretch is None
            or self.nystroem is None
            or self.dual is None
        ):
            return rows @ self.coef + self.intercept
        predicted = np.full(rows.shape[0], self.intercept)
        for first in range(0, len(predicted), BLOCK):
            points = self.columns(dense(rows[first : first + BLOCK]))
            bends = self.nystroem(points * self.stretch) @ self.dual
            predicted[first : first + BLOCK] += points @ self.coef + bends
        return predicted


@dataclass(frozen=True, eq=False)
class AsGiven:
    """The input itself or, when both of its sides are too long, its leading singular axes."""

    axes: Floats | None

    @classmethod
    def of(cls, rows: Matrix, rng: np.random.Generator) -> "AsGiven":
        if min(rows.shape) <= MOST_DECOMPOSED:
            return cls(None)
        from sklearn.utils.extmath import randomized_svd

        return cls(randomized_svd(rows, AXES, n_iter=1, random_state=rng.integers(2**31))[2].T)

    def __call__(self, rows: Matrix) -> Matrix:
        return rows if self.axes is None else rows @ self.axes

    def model(self, coef: Floats, intercept: float) -> RidgeModel:
        return RidgeModel(coef if self.axes is None else self.axes @ coef, intercept)


class WithKernel:
    """The standardised columns beside their Nyström features."""

    def __init__(self, columns: Columns, kernel: Kernel, landmarks: Matrix) -> None:
        self.columns, self.kernel = columns, kernel
        self.nystroem = BlendedNystroem(self._stretched(landmarks), 1.0, kernel.blend)
        self.whitening = self.nystroem.whitening()
        self._neighbours: Ints | None = None

    def __call__(self, rows: Matrix) -> Floats:
        width = len(self.kernel.stretch)
        features = np.empty((rows.shape[0], width + len(self.whitening)))

        def lift(place: slice) -> None:
            points = self.columns(dense(rows[place]))
            features[place, :width] = self.kernel.linear_scale * points
            similar = self.nystroem(points * self.kernel.stretch)
            features[place, width:] = times_upper(similar, self.whitening)

        list(each(lift, blocks(len(features), CACHED_ROWS)))
        return features

    def neighbours(self, rows: Matrix, cv_groups: Ints) -> Ints:
        """Return, for each row, some near rows of other units. It is asked of one sample only."""
        if self._neighbours is not None:
            return self._neighbours
        pool = np.arange(0, len(cv_groups), 1 + len(cv_groups) // MOST_NEIGHBOUR_CANDIDATES)
        others, their_groups = self._stretched(rows[pool]), cv_groups[pool]
        half_norms = squared_norms(others) / 2

        def nearest(place: slice) -> Ints:
            nearness = self._stretched(rows[place]) @ others.T
            nearness -= half_norms
            nearness[cv_groups[place, None] == their_groups] = -np.inf
            found = np.empty((len(nearness), NEIGHBOURS), int)
            for column in found.T:  # For so few, this is many times as fast as a partition.
                column[:] = nearness.argmax(axis=1)
                nearness[np.arange(len(found)), column] = -np.inf
            return pool[found]

        self._neighbours = np.vstack(list(each(nearest, blocks(len(cv_groups), CACHED_ROWS))))
        return self._neighbours

    def _stretched(self, rows: Matrix) -> Floats:
        return self.columns(dense(rows)) * self.kernel.stretch

    def model(self, coef: Floats, intercept: float) -> RidgeModel:
        linear, lifted = np.split(coef, [len(self.kernel.stretch)])
        linear, dual = self.kernel.linear_scale * linear, self.whitening @ lifted
        return RidgeModel(linear, intercept, self.columns, self.kernel.stretch, self.nystroem, dual)
