"""A first pass over all rows, and the samples that are drawn from them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from redistill.arrays import Bools, Floats, Ints, Matrix
from redistill.errors import InputError
from redistill.folds.duplicates import fingerprints
from redistill.linear.store import Chunk, Store, stacked

ROWS_TO_COMPARE = 20_000


@dataclass(frozen=True, eq=False)
class Survey:
    """Samples depend on the rows' content and the seed, not on their order or where they lie."""

    identical: Ints  # Equal for rows with the same input.
    halves: Ints  # 0 or 1. A group, or else a set of copies, lies in one half.
    searched: Ints  # The rows that the search sees.
    compared: Ints  # Other rows, of half 1, for the verdict on models of half 0.

    @classmethod
    def of(
        cls,
        store: Store,
        usable: Bools,
        size: int,
        rng: np.random.Generator,
        *,
        groups: Ints | None,
        needed: Bools | None = None,
    ) -> "Survey":
        """Sample about `size` of the `usable` rows, and all that are `needed`."""
        identical = np.unique(np.concatenate(store.each(_fingerprints)), return_inverse=True)[1]
        cv_groups = identical if groups is None else groups
        halves = (rng.permutation(int(cv_groups.max()) + 1) % 2).astype(np.int8)[cv_groups]
        draws = rng.random(int(identical.max()) + 1, np.float32)[identical]
        order = np.flatnonzero(usable)
        order = order[np.argsort(draws[order], kind="stable")]
        # Where few rows have a label, the search may have them all.
        searched, rest = np.split(
            order, [size if len(order) <= size else min(size, len(order) * 3 // 4)]
        )
        compared = rest[halves[rest] == 1][: min(ROWS_TO_COMPARE, size)]
        if needed is not None:
            searched = np.union1d(searched, np.flatnonzero(needed & usable))
            compared = compared[~needed[compared]]
        return cls(identical.astype(np.uint32), halves, np.sort(searched), np.sort(compared))

    def cv_groups(self, rows: Ints, groups: Ints | None) -> Ints:
        together = self.identical if groups is None else groups
        return np.unique(together[rows], return_inverse=True)[1]

    def runs(self, among: Bools, size: int) -> list[Ints]:
        return runs_of(np.flatnonzero(among), self.identical, size)


def runs_of(rows: Ints, identical: Ints, size: int) -> list[Ints]:
    """Part `rows` into runs of at most `size`, each of which is like a random sample of them."""
    order = rows[np.argsort(identical[rows], kind="stable")]  # That is, by their hashes.
    return np.array_split(order, -(-len(order) // size)) if len(order) else []


def take(store: Store, rows: Ints) -> Matrix:
    """Fetch the sorted `rows`."""
    return stacked(store.each(partial(_take, rows)))


def require_finite(chunk: Chunk) -> None:
    rows = chunk.matrix
    if sparse.issparse(rows):
        bad = np.searchsorted(rows.indptr, np.flatnonzero(~np.isfinite(rows.data)), "right") - 1
    else:
        bad = np.flatnonzero(~np.isfinite(rows).all(axis=1))
    if bad.size:
        raise InputError(
            f"X contains NaN or infinity, first in row {chunk.start + bad[0]} (counting from 0). "
            "Fill in the value or remove the row."
        )


def _fingerprints(chunk: Chunk) -> Ints:
    require_finite(chunk)
    return fingerprints(chunk.matrix)


def _take(rows: Ints, chunk: Chunk) -> Floats:
    first, last = np.searchsorted(rows, [chunk.start, chunk.start + chunk.matrix.shape[0]])
    return chunk.matrix[rows[first:last] - chunk.start]
