"""The inputs of Parquet shards: a column of embeddings, or columns to encode."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from redistill.arrays import Ints
from redistill.data.large.pieces import BATCH_BYTES, PIECE_BYTES, Batch, rows_in
from redistill.data.large.shard import Shard
from redistill.data.large.shards import DIALECT, Shards
from redistill.data.schema import Schema
from redistill.errors import InputError
from redistill.inputs.arrays import COLUMN
from redistill.inputs.values import ValueReader
from redistill.tables.frames import as_column
from redistill.tables.table import Table

# Encoding is slow enough that sharing it out evenly is worth reading a row group more than once.
_ENCODED_BATCH_ROWS, _ENCODED_PIECE_ROWS = 1024, 16_384

# From a shard's cells at some of its rows to their inputs, and warnings.
Convert: TypeAlias = Callable[
    [Shard, Mapping[str, pa.Array], Ints], tuple[dict[str, Any], list[str]]
]


@dataclass(frozen=True, eq=False)
class Reading:
    """Which columns are read, how many rows at a time, and what is made of them."""

    columns: Sequence[str]
    batch_rows: int
    convert: Convert


@dataclass(frozen=True, eq=False)
class ShardPiece:
    shard: Shard
    reading: Reading
    offset: int  # The position of the shard's first row.
    start: int
    stop: int

    def batches(self) -> Iterator[Batch]:
        reading, span = self.reading, (self.start - self.offset, self.stop - self.offset)
        for first, cells in self.shard.batches(reading.columns, reading.batch_rows, *span):
            inputs, warnings = reading.convert(self.shard, cells, first + np.arange(len(cells)))
            yield Batch(self.offset + first, self.offset + first + len(cells), inputs, warnings)


@dataclass(frozen=True, eq=False)
class ShardStore:
    shards: Shards
    reading: Reading
    cuts: Callable[[Shard], Sequence[int]]  # The edges of a shard's pieces.

    @classmethod
    def of_embeddings(cls, shards: Shards, column: str) -> "ShardStore":
        width = _common_width(shards, column)
        reading = Reading([column], rows_in(BATCH_BYTES, width), _Vectors(column, width))
        return cls(shards, reading, lambda shard: _merged(shard.edges, rows_in(PIECE_BYTES, width)))

    @classmethod
    def of_columns(cls, shards: Shards, schema: Schema, columns: Mapping[str, str]) -> "ShardStore":
        """`columns` gives the shards' column for each of the schema's inputs."""
        stored = {name: shards.stored_names[column] for name, column in columns.items()}
        for shard in shards.shards:
            shard.require(list(stored.values()))
        reading = Reading(list(stored.values()), _ENCODED_BATCH_ROWS, _Values(stored, schema))
        return cls(shards, reading, lambda s: [*range(0, len(s), _ENCODED_PIECE_ROWS), len(s)])

    def pieces(self) -> list[ShardPiece]:
        return [
            ShardPiece(shard, self.reading, offset, offset + start, offset + stop)
            for shard, offset in zip(self.shards.shards, self.shards.starts.tolist(), strict=False)
            for start, stop in pairwise(self.cuts(shard))
        ]

    def at(self, positions: Ints) -> dict[str, Any]:
        reading, parts = self.reading, []
        for shard, rows in self.shards.split(positions):
            taken = shard.take(reading.columns, reading.batch_rows, rows)
            cells = {name: taken[name].combine_chunks() for name in reading.columns}
            parts.append(reading.convert(shard, cells, rows)[0])
        return {name: _chained([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class _Vectors:
    column: str
    width: int

    def __call__(
        self, shard: Shard, cells: Mapping[str, pa.Array], rows: Ints
    ) -> tuple[dict[str, Any], list[str]]:
        return {COLUMN: shard.vectors(cells[self.column], self.column, rows, self.width)}, []


@dataclass(frozen=True)
class _Values:
    stored: Mapping[str, str]
    schema: Schema

    def __call__(
        self, shard: Shard, cells: Mapping[str, pa.Array], rows: Ints
    ) -> tuple[dict[str, Any], list[str]]:
        columns = {name: as_column(cells[column]) for name, column in self.stored.items()}
        reader = ValueReader(Table(str(shard.path), columns, DIALECT), rows, self.schema.spellings)
        return {
            name: reader.read(name, self.schema.kinds[name]) for name in columns
        }, reader.warnings


def _common_width(shards: Shards, column: str) -> int:
    widths = [shard.width(column) for shard in shards.shards]
    [(usual, _)] = Counter(widths).most_common(1)
    for shard, width in zip(shards.shards, widths, strict=True):
        if width != usual:
            raise InputError(
                f"{shard.path} has embeddings of {width:,} numbers, where "
                f"{shards.shards[widths.index(usual)].path.name} has {usual:,}. "
                "Embed every shard with one model, or move this one out of the folder."
            )
    return usual


def _merged(edges: Sequence[int], rows: int) -> list[int]:
    """Keep those edges of row groups that lie at least `rows` apart, and the last.

    >>> _merged([0, 2, 4, 9, 10], 4)
    [0, 4, 9, 10]
    """
    kept = [0]
    for edge in edges:
        if edge - kept[-1] >= rows or edge == edges[-1] > kept[-1]:
            kept.append(edge)
    return kept


def _chained(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], list):
        return [value for part in parts for value in part]
    return np.concatenate(parts)
