"""Rows that each hold several items, as a sentence holds tokens.

Evidence is of items. A record is the unit of folds, of questions and of intervals.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints, Labels


@dataclass(frozen=True, eq=False)
class Records:
    """Items are numbered through all the records, in order."""

    sizes: Ints

    @classmethod
    def of(cls, records: Iterable[Sequence[Any]]) -> "Records":
        return cls(np.array([len(items) for items in records], np.int64))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Ints:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def places(self) -> Ints:
        """Each item's number within its record."""
        return np.arange(len(self.owners)) - self.starts[self.owners]

    def items_of(self, rows: Ints) -> Ints:
        some = Records(self.sizes[rows])
        return self.starts[rows][some.owners] + some.places

    def sums(self, values: Any) -> Floats:
        return np.bincount(self.owners, values, len(self)).astype(float)

    def split(self, values: Any) -> Labels:
        """Return an array that holds each record's part of `values`."""
        parts = (values[at : at + size] for at, size in zip(self.starts, self.sizes, strict=True))
        return np.fromiter(parts, object, len(self))


@dataclass(frozen=True, eq=False)
class ItemFeatures:
    """A row of `matrix` for each item of some records, which were made from `inputs`."""

    records: Records
    matrix: Floats
    inputs: Sequence[Any]

    def __getitem__(self, rows: Ints) -> "ItemFeatures":
        matrix, inputs = self.matrix[self.records.items_of(rows)], [self.inputs[at] for at in rows]
        return ItemFeatures(Records(self.records.sizes[rows]), matrix, inputs)

    def __add__(self, more: "ItemFeatures") -> "ItemFeatures":
        records = Records(np.r_[self.records.sizes, more.records.sizes])
        return ItemFeatures(records, np.r_[self.matrix, more.matrix], [*self.inputs, *more.inputs])
