"""Undoing the coding that linear models need, so that trees see categories and gaps as they are.

The coding is read from the matrix itself, so it is found in one that the caller made too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix

MOST_COLUMNS = 256  # More are an embedding or n-grams, whose axes mean nothing to a tree.
MOST_CODED_COLUMNS = 8192
NARROWEST_EMBEDDING = 48
FEWEST_LEVELS = 20
FEWEST_GAPS = 5
BLOCK = 2048


@dataclass(frozen=True, eq=False)
class NativeColumns:
    """The numbers, with NaN in their gaps, and then one code for each category."""

    numbers: Ints  # Columns of the matrix.
    gaps: Ints  # (n_pairs, 2): a place in `numbers`, and the column that marks its gaps.
    categories: Ints  # (n_categories, 2): where each one-hot run of columns starts and stops.

    @classmethod
    def of(cls, sample: Matrix) -> "NativeColumns | None":
        """Return None for rows that are no table."""
        if sample.shape[1] > MOST_CODED_COLUMNS:
            return None
        rows = sample.toarray() if sparse.issparse(sample) else np.asarray(sample)
        is_mark = ((rows == 0) | (rows == 1)).all(axis=0)
        if np.count_nonzero(~is_mark) > MOST_COLUMNS:
            return None
        categories = _one_hot_runs(rows, is_mark)
        is_number = np.ones(len(is_mark), bool)
        for start, stop in categories:
            is_number[start:stop] = False
        numbers = np.flatnonzero(is_number)
        if len(numbers) + len(categories) > MOST_COLUMNS:
            return None
        gaps = []
        for mark in numbers[is_mark[numbers]]:
            marked = rows[rows[:, mark] == 1][:, numbers]
            if len(marked) >= FEWEST_GAPS:
                filled = np.flatnonzero((marked == marked[0]).all(axis=0) & ~is_mark[numbers])
                gaps += [(place, mark) for place in filled]
        return cls(numbers, *(np.array(one, int).reshape(-1, 2) for one in (gaps, categories)))

    @property
    def categorical(self) -> list[int]:
        return list(range(len(self.numbers), len(self.numbers) + len(self.categories)))

    def __call__(self, features: Matrix) -> Floats:
        firsts = range(0, features.shape[0], BLOCK)
        return np.vstack([self._decode(features[first : first + BLOCK]) for first in firsts])

    def _decode(self, rows: Matrix) -> Floats:
        rows = rows.toarray() if sparse.issparse(rows) else np.asarray(rows)
        numbers = rows[:, self.numbers].astype(float)
        for place, mark in self.gaps:
            numbers[rows[:, mark] == 1, place] = np.nan
        runs = (rows[:, start:stop] for start, stop in self.categories)
        codes = [np.where(run.any(axis=1), run.argmax(axis=1), np.nan) for run in runs]
        return np.column_stack([numbers, *codes])


def is_rich(sample: Matrix) -> bool:
    """Whether rows describe a text, a picture or a sound, as an embedding does, and are no table.

    They are too wide for a table, or have many columns and not one that is a flag or a count.
    """
    if NativeColumns.of(sample) is None:
        return True
    if sparse.issparse(sample) or sample.shape[1] < NARROWEST_EMBEDDING:
        return False
    steps = np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0)
    return bool(steps.min() >= min(FEWEST_LEVELS, len(sample) // 2))


def _one_hot_runs(rows: Floats, is_mark: Floats) -> list[tuple[int, int]]:
    """Find the runs of columns in which every row has exactly one 1."""
    runs, start = [], 0
    while start < len(is_mark):
        stop, taken = start, np.zeros(len(rows))
        while stop < len(is_mark) and is_mark[stop] and (taken + rows[:, stop]).max() <= 1:
            taken += rows[:, stop]
            stop += 1
        is_run = stop - start > 1 and taken.all()
        runs += [(start, stop)] * bool(is_run)
        start = stop if is_run else start + 1
    return runs
