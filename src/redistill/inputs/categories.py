"""Categorical columns to one-hot features."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from redistill.inputs.protocol import Encoded, Job

MAX_LEVELS = 1000
_WIDEST_DENSE = 1024


@dataclass(frozen=True)
class CategoryCoder:
    """A feature for each value seen twice or more, empty included, and one for all the rest."""

    levels: list[list[str]]

    @classmethod
    def fit(cls, columns: Sequence[Sequence[str]]) -> "CategoryCoder":
        return cls([_common_levels(column) for column in columns])

    def state(self) -> dict[str, Any]:
        return {"levels": self.levels}

    def encode(self, columns: Sequence[Sequence[str]], job: Job) -> Encoded:
        places = np.empty((len(columns[0]), len(columns)), dtype=np.int32)
        width = 0
        for index, (column, levels) in enumerate(zip(columns, self.levels, strict=True)):
            known = {level: place for place, level in enumerate(levels)}
            place_of = {value: known.get(_level(value), len(levels)) for value in set(column)}
            places[:, index] = [width + place_of[value] for value in column]
            width += len(levels) + 1
        ones = np.ones(places.size, dtype=np.float32)
        row_starts = np.arange(0, places.size + 1, len(columns))
        features = sparse.csr_matrix((ones, places.ravel(), row_starts), (len(places), width))
        return Encoded(features.toarray() if width <= _WIDEST_DENSE else features)


def _level(value: str) -> str:
    return unicodedata.normalize("NFC", value).strip().casefold()


def _common_levels(column: Sequence[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for value, count in Counter(column).items():
        counts[_level(value)] += count
    commonest = sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]
    return sorted(level for level in commonest if counts[level] > 1)
