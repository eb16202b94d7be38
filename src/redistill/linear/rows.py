"""The one way in which solvers reach their rows: a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix, like
from redistill.linear.devices import placed

SPARSE_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Rows:
    """Some consecutive runs of the rows of a matrix, with their weights.

    A fold or a subsample is a narrower `Rows` over the same matrix, so nothing is copied,
    and whatever is aligned with the matrix (labels, targets) stays aligned.
    """

    matrix: Matrix  # (n, d), dense, CSR or a tensor; float32 or float64
    weights: Floats | None
    spans: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, matrix: Matrix, weights: Floats | None = None, device: str | None = None) -> "Rows":
        """Take every row of `matrix`, and keep dense ones on `device` if there is one."""
        if weights is not None:
            weights = np.asarray(weights, dtype=matrix.dtype)
        return cls(placed(matrix, device), weights, ((0, matrix.shape[0]),))

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(str(self.matrix.dtype).removeprefix("torch."))

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.matrix)

    @property
    def total_weight(self) -> float:
        if self.weights is None:
            return float(len(self))
        return sum(float(self.weights[a:b].sum(dtype=float)) for a, b in self.spans)

    def __len__(self) -> int:
        return sum(stop - start for start, stop in self.spans)

    def within(self, start: int, stop: int) -> "Rows":
        """Keep the rows whose position in the matrix is in `range(start, stop)`."""
        clipped = ((max(a, start), min(b, stop)) for a, b in self.spans)
        return replace(self, spans=tuple((a, b) for a, b in clipped if a < b))

    def without(self, start: int, stop: int) -> "Rows":
        """Drop the rows whose position in the matrix is in `range(start, stop)`."""
        before, after = self.within(0, start), self.within(stop, self.matrix.shape[0])
        return replace(self, spans=before.spans + after.spans)

    def blocks(self, size: int) -> Iterator[tuple[slice, Matrix]]:
        """Yield each block's place in the matrix, and the block."""
        return ((place, self.block(place)) for place in self.places(size))

    def places(self, size: int) -> Iterator[slice]:
        # Slicing copies a sparse matrix, and its products gain nothing from short blocks.
        size = SPARSE_BLOCK if self.is_sparse else size
        for start, stop in self.spans:
            for first in range(start, stop, size):
                yield slice(first, min(first + size, stop))

    def block(self, place: slice) -> Matrix:
        is_whole = self.is_sparse and place.stop - place.start == self.matrix.shape[0]
        return self.matrix if is_whole else self.matrix[place]

    def weights_at(self, place: slice) -> Floats:
        if self.weights is None:
            return np.ones(place.stop - place.start, self.dtype)
        return self.weights[place]

    def indices(self) -> Ints:
        """Return each row's position in the matrix."""
        return np.concatenate([np.arange(start, stop) for start, stop in self.spans])

    def sample(self, most: int) -> tuple[Matrix, Floats]:
        """Return at most `most` evenly spaced rows, and their weights scaled to sum to one."""
        indices = self.indices()
        if self.weights is not None:
            indices = indices[self.weights[indices] > 0]
        if len(indices) > most:
            indices = indices[np.linspace(0, len(indices) - 1, most).astype(int)]
        weights = (
            np.ones(len(indices), self.dtype) if self.weights is None else self.weights[indices]
        )
        return self.matrix[like(indices, self.matrix)], like(weights / weights.sum(), self.matrix)
