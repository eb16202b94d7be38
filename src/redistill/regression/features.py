"""The features on which ridge is fitted, and the model that results."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Matrix
from redistill.linear.nystroem import BLOCK
from redistill.parallel import blocks, each
from redistill.regression.columns import Columns
from redistill.regression.kernel import BlendedNystroem, Kernel

# No matrix is decomposed whose sides both pass this, and no wider one is lifted.
MOST_DECOMPOSED = 2_048


def dense(rows: Matrix) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=float)


@dataclass(frozen=True, eq=False)
class RidgeModel:
    """A linear function of the input, or of its `columns` and their `nystroem`."""

    coef: Floats
    intercept: float
    columns: Columns | None = None
    stretch: Floats | None = None
    nystroem: BlendedNystroem | None = None
    dual: Floats | None = None  # One coefficient for each landmark.

    def terms(self, rows: Matrix) -> list[Floats]:
        """Return what `coef` multiplies and, if the input is lifted, what `dual` does."""
        if self.columns is None or self.nystroem is None or self.stretch is None:
            return [rows]
        points = self.columns(dense(rows))
        return [points, self.nystroem(points * self.stretch)]

    def predict(self, X: Matrix) -> Floats:
        """Return the predicted target of each row."""
        rows = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
        predicted = np.full(rows.shape[0], self.intercept)
        coefs = [self.coef] if self.dual is None else [self.coef, self.dual]
        for place in blocks(len(predicted), BLOCK):
            for terms, coef in zip(self.terms(rows[place]), coefs, strict=True):
                predicted[place] += terms @ coef
        return predicted


class AsGiven:
    """The input itself or, when both of its sides are too long, its leading singular axes."""

    def __init__(self, rows: Matrix, rng: np.random.Generator) -> None:
        self.matrix, self.axes = rows, None
        if min(rows.shape) > MOST_DECOMPOSED:
            from sklearn.utils.extmath import randomized_svd

            rank, seed = MOST_DECOMPOSED // 2, rng.integers(2**31)
            self.axes = randomized_svd(rows, rank, n_iter=1, random_state=seed)[2].T
            self.matrix = rows @ self.axes

    def model(self, coef: Floats, intercept: float) -> RidgeModel:
        """Return the predictor of the input that has these coefficients on `matrix`."""
        return RidgeModel(coef if self.axes is None else self.axes @ coef, intercept)


class Lifted:
    """The standardised columns beside their Nyström features."""

    def __init__(self, rows: Matrix, columns: Columns, kernel: Kernel, landmarks: Matrix) -> None:
        self.columns, self.kernel = columns, kernel
        stretched = columns(dense(landmarks)) * kernel.stretch
        self.nystroem = BlendedNystroem(stretched, 1.0, kernel.blend)
        self.whitening, width = self.nystroem.whitening(), len(kernel.stretch)
        self.matrix = np.empty((rows.shape[0], width + len(stretched)))

        def lift(place: slice) -> None:
            points = columns(dense(rows[place]))
            self.matrix[place, :width] = kernel.linear_scale * points
            self.matrix[place, width:] = self.nystroem(points * kernel.stretch) @ self.whitening

        list(each(lift, blocks(rows.shape[0], BLOCK // 8)))  # Small enough to stay in the cache.

    def model(self, coef: Floats, intercept: float) -> RidgeModel:
        linear, lifted = np.split(coef, [len(self.kernel.stretch)])
        linear, dual = self.kernel.linear_scale * linear, self.whitening @ lifted
        return RidgeModel(linear, intercept, self.columns, self.kernel.stretch, self.nystroem, dual)
