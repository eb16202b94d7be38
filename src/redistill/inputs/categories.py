"""Categories: columns of a few repeated words, as one-hot features."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from redistill.arrays import Ints
from redistill.input_types import NativeColumns
from redistill.inputs.cells import Column
from redistill.inputs.protocol import ColumnEncoder, Encoded, EncodeOptions, InputKind, ModelChoice

MAX_LEVELS = 1000
_WIDEST_DENSE = 1024


class CategoryKind(InputKind):
    """Values are a list of str, with "" where a cell is empty."""

    name, title = "category", "Categories"

    def detect(self, column: Column) -> str:
        distinct, filled = column.counts
        is_unique = distinct >= 0.9 * filled and filled >= (3 if column.has_digits else 20)
        return "id" if is_unique and column.is_one_word else self.name

    def fit_encoder(self, columns: Sequence[Sequence[str]], choice: ModelChoice) -> ColumnEncoder:
        return CategoryEncoder([_common_levels(column) for column in columns])

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        return CategoryEncoder(state["levels"])


@dataclass(frozen=True)
class CategoryEncoder:
    """A feature for each value seen twice or more, empty included, and one for all the rest."""

    name: ClassVar[str] = "category"

    levels: list[list[str]]

    @property
    def width(self) -> int:
        return sum(len(levels) + 1 for levels in self.levels)

    @property
    def layout(self) -> NativeColumns:
        bounds = accumulate((len(levels) + 1 for levels in self.levels), initial=0)
        return NativeColumns.of(categories=pairwise(bounds))

    def state(self) -> dict[str, Any]:
        return {"levels": self.levels}

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        indices = np.empty((len(columns[0]), len(columns)), dtype=np.int32)
        width = 0
        for index, (column, levels) in enumerate(zip(columns, self.levels, strict=True)):
            indices[:, index] = width + level_codes(column, levels)
            width += len(levels) + 1
        ones = np.ones(indices.size, dtype=np.float32)
        row_starts = np.arange(0, indices.size + 1, len(columns))
        features = sparse.csr_matrix((ones, indices.ravel(), row_starts), (len(indices), width))
        return Encoded(features.toarray() if width <= _WIDEST_DENSE else features)


def level_codes(column: Sequence[str], levels: Sequence[str]) -> Ints:
    """Return each value's place among the levels, or else their number."""
    known = {level: code for code, level in enumerate(levels)}
    code_of = {value: known.get(_level(value), len(levels)) for value in set(column)}
    return np.array([code_of[value] for value in column], np.int64)


def _level(value: str) -> str:
    return unicodedata.normalize("NFC", value).strip().casefold()


def _common_levels(column: Sequence[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for value, count in Counter(column).items():
        counts[_level(value)] += count
    commonest = sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]
    return sorted(level for level in commonest if counts[level] > 1)


CATEGORY = CategoryKind()
