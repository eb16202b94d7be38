"""The way to a source's inputs, in memory or on the disk. Positions always ascend."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from redistill.arrays import Floats, Ints, between
from redistill.data.sources import Files, Source
from redistill.errors import InputError
from redistill.inputs import ValueReader
from redistill.inputs.embeddings import COLUMN, column_vectors, finite_vectors, open_embeddings
from redistill.tables.shards import Shard
from redistill.tables.streamed import DelimitedFile
from redistill.tables.table import Table

BATCH_BYTES, PIECE_BYTES = 2**22, 2**26  # Of embeddings.
# Encoding is slow enough that sharing it out evenly is worth reading a row group more than once.
BATCH_ROWS, PIECE_ROWS = 1024, 16_384


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows' inputs: for each column, a list or an array with an entry for each position."""

    positions: Ints
    inputs: dict[str, Any]
    warnings: Sequence[str] = ()


class Piece:
    """Says where some rows lie, so that any process can read them, a batch at a time."""

    def __init__(self, rows: int, read: Callable[..., Iterator[Batch]], *arguments: Any) -> None:
        self.rows, self._read = rows, partial(read, *arguments)

    def batches(self) -> Iterator[Batch]:
        return self._read()


class InputStore(Protocol):
    @property
    def nbytes(self) -> int:
        """About what it holds in memory."""

    def at(self, positions: Ints) -> dict[str, Any]:
        """Return the inputs of as many rows as fit in memory."""

    def pieces(self, positions: Ints) -> Iterator[Piece]:
        """Yield pieces that cover these rows once, in order."""


@dataclass(frozen=True, eq=False)
class HeldInputs:
    """Values that are in memory already, for the rows at `positions`."""

    inputs: dict[str, Any]
    positions: Ints

    @property
    def nbytes(self) -> int:
        return sum(
            sum(map(len, map(str, one))) + 60 * len(one) if isinstance(one, list) else one.nbytes
            for one in self.inputs.values()
        )

    def at(self, positions: Ints) -> dict[str, Any]:
        if len(positions) == len(self.positions):
            return self.inputs
        rows = np.searchsorted(self.positions, positions)
        return {name: _take(values, rows) for name, values in self.inputs.items()}

    def pieces(self, positions: Ints) -> Iterator[Piece]:
        for some in _runs(positions, 4 * BATCH_ROWS):
            yield Piece(len(some), HeldInputs(self.at(some), some)._batches)

    def _batches(self) -> Iterator[Batch]:
        return (Batch(some, self.at(some)) for some in _runs(self.positions, BATCH_ROWS))


@dataclass(frozen=True, eq=False)
class ArrayFile:
    """Embeddings in a .npy file, read without keeping its pages."""

    path: Path
    shape: tuple[int, ...]  # (n_samples, n_features)
    nbytes = 0

    def mapped(self) -> Any:
        """Map the file anew. The pages that were read leave memory when the map is dropped."""
        stored = open_embeddings(self.path, None, "")
        if stored.shape != self.shape:
            raise InputError(f"{self.path} changed while it was read. Give the command again.")
        return stored

    def at(self, positions: Ints) -> dict[str, Any]:
        return _gathered(self._batches(positions), len(positions), self.shape[1])

    def pieces(self, positions: Ints) -> Iterator[Piece]:
        for some in _runs(positions, _rows_in(PIECE_BYTES, self.shape[1])):
            yield Piece(len(some), self._batches, some)

    def _batches(self, positions: Ints) -> Iterator[Batch]:
        step = _rows_in(BATCH_BYTES, self.shape[1])
        for some in np.split(positions, np.flatnonzero(np.diff(positions // step)) + 1):
            if len(some):
                yield Batch(some, {COLUMN: _finite(self.mapped()[some], self.path, some)})


@dataclass(frozen=True, eq=False)
class FileColumns:
    """Columns of cells in files. `names` gives the table's column for each input."""

    source: Files
    kinds: Mapping[str, str]
    names: Mapping[str, str]
    spellings: Mapping[str, str]

    @property
    def nbytes(self) -> int:
        return sum(getattr(file, "spans", np.empty(0)).nbytes for file in self.source.files)

    def at(self, positions: Ints) -> dict[str, Any]:
        table = self.source.take(positions, list(self.names.values()))
        reader = ValueReader(table, positions, self.spellings)
        return {n: reader.read(c, self.kinds[n], known_as=n) for n, c in self.names.items()}

    def pieces(self, positions: Ints) -> Iterator[Piece]:
        stored = {name: self.source.stored_names[column] for name, column in self.names.items()}
        how = stored, self.kinds, self.spellings, self.source.sample.take([])
        for file, start, rows in self.source.split(positions):
            for some in _runs(rows, PIECE_ROWS if file.is_seekable else len(rows)):
                part = file.narrowed(some[0], some[-1] + 1)
                yield Piece(len(some), _cell_batches, part, start, some, *how)


@dataclass(frozen=True, eq=False)
class VectorColumn:
    """A column of embeddings in Parquet shards."""

    source: Files
    column: str
    width: int
    nbytes = 0

    @classmethod
    def open(cls, source: Files, column: str) -> "VectorColumn":
        shards, first = source.files, np.arange(1)
        starts = (next(_vector_batches(one, 0, first, column, None)) for one in shards)
        widths = [batch.inputs[COLUMN].shape[1] for batch in starts]
        [(usual, _)] = Counter(widths).most_common(1)
        for shard, width in zip(shards, widths, strict=True):
            if width != usual:
                raise InputError(
                    f"{shard.path} has embeddings of {width:,} numbers, where "
                    f"{shards[widths.index(usual)].path.name} has {usual:,}. "
                    "Embed every shard with one model, or move this one out of the folder."
                )
        return cls(source, column, usual)

    def at(self, positions: Ints) -> dict[str, Any]:
        parts = self.source.split(positions)
        batches = (one for part in parts for one in _vector_batches(*part, self.column, self.width))
        return _gathered(batches, len(positions), self.width)

    def pieces(self, positions: Ints) -> Iterator[Piece]:
        """A piece is of whole row groups, as the middle of one is reached only from its start."""
        for shard, start, rows in self.source.split(positions):
            cuts = [0]
            for edge in shard.edges[1:]:
                if edge - cuts[-1] >= _rows_in(PIECE_BYTES, self.width) or edge == len(shard):
                    cuts.append(edge)
            for some in filter(len, (between(rows, *span) for span in pairwise(cuts))):
                yield Piece(len(some), _vector_batches, shard, start, some, self.column, self.width)


def vector_store(source: Source, column: str) -> InputStore:
    if isinstance(source, Files):
        return VectorColumn.open(source, column)
    return HeldInputs({COLUMN: column_vectors(source.sample, column)}, np.arange(len(source)))


def _cell_batches(
    file: Shard | DelimitedFile,
    start: int,
    rows: Ints,
    stored: Mapping[str, str],
    kinds: Mapping[str, str],
    spellings: Mapping[str, str],
    like: Table,
) -> Iterator[Batch]:
    for some, cells in file.batches(list(stored.values()), rows, BATCH_ROWS):
        columns = {name: file.column(column, cells[column]) for name, column in stored.items()}
        reader = ValueReader(replace(like, name=str(file.path), columns=columns), some, spellings)
        inputs = {name: reader.read(name, kinds[name]) for name in columns}
        yield Batch(start + some, inputs, reader.warnings)


def _vector_batches(
    shard: Shard, start: int, rows: Ints, column: str, width: int | None
) -> Iterator[Batch]:
    for some, cells in shard.batches([column], rows, _rows_in(BATCH_BYTES, width) if width else 1):
        vectors = shard.vectors(cells[column], column, some, width)
        yield Batch(start + some, {COLUMN: _finite(vectors, shard.path, some)})


def _gathered(batches: Iterator[Batch], count: int, width: int) -> dict[str, Any]:
    vectors, done = np.empty((count, width), np.float32), 0
    for batch in batches:
        vectors[done : (done := done + len(batch.positions))] = batch.inputs[COLUMN]
    return {COLUMN: vectors}


def _finite(vectors: Any, path: Path, rows: Ints) -> Floats:
    """Return them as float32. A message names the row in its file, whichever were left out."""
    has_gaps = rows[-1] - rows[0] >= len(rows)
    first = np.isfinite(vectors).all(axis=1).argmin() if has_gaps else 0
    return finite_vectors(vectors, str(path), int(rows[first] - first))


def _rows_in(size: int, width: int) -> int:
    """Return how many rows of float32 fill `size` bytes. Narrow rows cost more than their cells."""
    return max(size // (4 * max(width, 64)), 1)


def _runs(positions: Ints, size: int) -> Iterator[Ints]:
    return (positions[start : start + size] for start in range(0, len(positions), size))


def _take(values: Any, rows: Ints) -> Any:
    return [values[row] for row in rows] if isinstance(values, list) else values[rows]
