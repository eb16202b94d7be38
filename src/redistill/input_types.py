"""What the columns of a matrix of features stand for, as the encoders that made it state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix

MOST_COLUMNS = 256  # More are an embedding or n-grams, whose axes mean nothing to a tree.
NARROWEST_EMBEDDING = 48
FEWEST_LEVELS = 20
BLOCK = 2048


@dataclass(frozen=True, eq=False)
class NativeColumns:
    """How trees read a matrix: the numbers, with NaN in their gaps, and a code for each category.

    Columns that it does not name, such as a text's, are not read.
    """

    numbers: Ints  # Columns of the matrix.
    gaps: Ints  # (n_pairs, 2): a place in `numbers`, and the column that marks its gaps.
    categories: Ints  # (n_categories, 2): where each one-hot run of columns starts and stops.

    @classmethod
    def of(cls, numbers: Any = (), gaps: Any = (), categories: Any = ()) -> Self:
        pairs = (np.array(list(one), int).reshape(-1, 2) for one in (gaps, categories))
        return cls(np.array(numbers, int), *pairs)

    def __len__(self) -> int:
        return len(self.numbers) + len(self.categories)

    @property
    def places(self) -> Ints:
        """The columns of the matrix that it reads."""
        runs = (np.arange(*run) for run in self.categories)
        return np.concatenate([self.numbers, self.gaps[:, 1], *runs])

    @property
    def categorical(self) -> list[int]:
        return list(range(len(self.numbers), len(self)))

    def __call__(self, features: Matrix) -> Floats:
        firsts = range(0, features.shape[0], BLOCK)
        return np.vstack([self._decode(features[first : first + BLOCK]) for first in firsts])

    def _decode(self, rows: Matrix) -> Floats:
        rows = rows.tocsc() if sparse.issparse(rows) else rows

        def dense(columns: Ints | slice) -> Floats:
            part = rows[:, columns]
            return part.toarray() if sparse.issparse(part) else np.asarray(part)

        numbers = dense(self.numbers).astype(float)
        for place, marks in zip(self.gaps[:, 0], dense(self.gaps[:, 1]).T, strict=True):
            numbers[marks == 1, place] = np.nan
        runs = (dense(slice(start, stop)) for start, stop in self.categories)
        codes = [np.where(run.any(axis=1), run.argmax(axis=1), np.nan) for run in runs]
        return np.column_stack([numbers, *codes])


@dataclass(frozen=True, eq=False)
class InputTypes:
    """What a model may know of its inputs, beyond their values."""

    columns: NativeColumns | None  # None where trees do not suit.
    is_rich: bool  # The inputs are like texts, pictures or embeddings, and no table.
    is_mixed: bool = False  # They are those and a table's columns.
    is_only_rich: bool = False  # They are known to be those alone, and not guessed to be.

    @classmethod
    def of_blocks(cls, blocks: Sequence[tuple[NativeColumns | None, int]]) -> Self:
        """Join blocks that lie side by side, each with its width. A rich one has no layout."""
        numbers: list[int] = []
        gaps: list[Ints] = []
        categories: list[Ints] = []
        start = 0
        for layout, width in blocks:
            if layout is not None:
                gaps.extend(layout.gaps + np.array([len(numbers), start]))
                numbers.extend(layout.numbers + start)
                categories.extend(layout.categories + start)
            start += width
        columns = NativeColumns.of(numbers, gaps, categories)
        is_mixed = len(columns) > 0 and any(layout is None for layout, _ in blocks)
        native = columns if 0 < len(columns) <= MOST_COLUMNS else None
        return cls(native, not len(columns), is_mixed, not len(columns))

    @classmethod
    def of_matrix(cls, features: Matrix, order: Ints) -> Self:
        """Take a matrix of which nothing is stated as numbers, and judge it by its rows `order`.

        It is an embedding if it is too wide for a table, or has many columns and not one that is
        a flag or a count.
        """
        width = features.shape[1]
        if width > MOST_COLUMNS:
            return cls(None, is_rich=True)
        is_rich = width >= NARROWEST_EMBEDDING and not sparse.issparse(features)
        if is_rich:
            sample = np.sort(features[order[:BLOCK]], axis=0)
            steps = np.count_nonzero(np.diff(sample, axis=0), axis=0)
            is_rich = bool(steps.min() >= min(FEWEST_LEVELS, len(sample) // 2))
        return cls(NativeColumns.of(range(width)), is_rich)


class TypedRows(NamedTuple):
    """Rows with their types, which an estimator's `fit` takes as its `X`."""

    rows: Any
    types: InputTypes | None  # None if nothing states them.

    @classmethod
    def of(cls, X: Any) -> "TypedRows":
        return X if isinstance(X, TypedRows) else cls(X, None)
