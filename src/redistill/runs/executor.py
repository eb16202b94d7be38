"""Who reads and encodes a source's batches: here this process, and in `cluster` its workers."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TypeVar

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix
from redistill.data import Dataset, Draft
from redistill.data.stores import ArrayFile, Batch, Piece
from redistill.errors import InputError
from redistill.inputs import Encoded, Encoder, cache_folder
from redistill.progress import Progress
from redistill.similarity.distances import as_points

T = TypeVar("T")
ENCODING, COMPARING = "Making features", "Looking for duplicates and outliers"
_SLICED_BYTES = 2**23


class Executor:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def require_sight(self, draft: Draft) -> None:
        """Refuse rows that whoever is to read them cannot see."""

    def each(
        self, job: Callable[[Batch], T], pieces: Iterable[Piece], *, stage: str, rows: int
    ) -> Iterator[T]:
        """Yield the job's result for every batch, in order. The pieces hold `rows` in all."""
        done = 0
        for batch in (batch for piece in pieces for batch in piece.batches()):
            yield job(batch)
            self.progress(stage, done := done + len(batch.positions), rows)

    def read(self, draft: Draft, stage: str = "Reading inputs") -> Dataset:
        self.require_sight(draft)
        rows = len(draft.ids) - len(draft.reasons)
        return draft.finish(self.progress, partial(self.each, stage=stage, rows=rows))

    def features(self, dataset: Dataset, encoder: Encoder) -> Encoded:
        """Return the rows' features, as a matrix that an estimator can stream.

        A fit reads every row dozens of times, so they are encoded once, to a plain file.
        """
        store, positions = dataset.store, dataset.positions
        if isinstance(store, ArrayFile):
            mapped = store.mapped()
            is_ready = mapped.dtype == np.float32 and len(mapped) == len(positions)
            return Encoded(mapped if is_ready else KeptRows(store, positions))
        job, pieces = partial(encode_batch, encoder), store.pieces(positions)
        parts = self.each(job, pieces, stage=ENCODING, rows=len(dataset))
        folder, tally = cache_folder(), Tally(positions)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            return tally.encoded(_spilled(map(tally.add, parts), folder, encoder.width))
        except OSError as error:
            raise InputError(
                f"The features cannot be kept in {folder} during the fit: {error.strerror}. Set "
                "REDISTILL_CACHE to a folder with more room."
            ) from error

    def points(self, dataset: Dataset, encoder: Encoder) -> Floats:
        """Return a few readable rows as they are compared with each other."""
        job, pieces = partial(_points, encoder), dataset.store.pieces(dataset.positions)
        return np.vstack(list(self.each(job, pieces, stage=COMPARING, rows=len(dataset))))


def _points(encoder: Encoder, batch: Batch) -> Floats:
    return as_points(encoder.encode(batch.inputs).points)


def encode_batch(encoder: Encoder, batch: Batch) -> Encoded:
    """Name the rows that cannot be read by their positions."""
    encoded = encoder.encode(batch.inputs)
    faults = {int(batch.positions[row]): why for row, why in encoded.unreadable.items()}
    return replace(encoded, unreadable=faults, embedding=None)


class Tally:
    """Adds up what happened to the batches of the rows at `positions`."""

    def __init__(self, positions: Ints) -> None:
        self._positions, self._cut_short = positions, 0
        self._unreadable: dict[int, str] = {}

    def add(self, part: Encoded) -> Matrix:
        self._cut_short += part.cut_short
        self._unreadable |= part.unreadable
        return part.features

    def encoded(self, features: Matrix) -> Encoded:
        rows = np.searchsorted(self._positions, list(self._unreadable)).tolist()
        note = f"Texts cut short, as the encoder reads only their start: {self._cut_short:,}."
        faults = dict(zip(rows, self._unreadable.values(), strict=True))
        return Encoded(features, faults, self._cut_short, (note,) * bool(self._cut_short))


def _spilled(blocks: Iterable[Matrix], folder: Path, width: int) -> Matrix:
    """Join blocks of rows in files without a name, which go however the process ends."""
    counts, rows = [], 0
    with ExitStack() as stack:
        values, columns = (stack.enter_context(TemporaryFile(dir=folder)) for _ in range(2))
        for block in blocks:
            rows += block.shape[0]
            if sparse.issparse(block):
                counts.append(np.diff(block.indptr))
                columns.write(block.indices.astype(np.int32).data)
            cells = block.data if sparse.issparse(block) else block
            values.write(np.ascontiguousarray(cells, np.float32).ravel().data)
        values.flush()
        if not rows:
            return np.empty((0, width), np.float32)
        if not counts:
            return np.memmap(values, np.float32, "r", shape=(rows, width))
        starts = np.r_[0, np.concatenate(counts).cumsum(dtype=np.int64)]
        matrix = SparseRows(values, columns, starts, width)
        weakref.finalize(matrix, stack.pop_all().close)
        return matrix


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A CSR matrix of shape (n_samples, width) on the disk, which an estimator reads in spans."""

    values: IO[bytes]  # Of float32.
    columns: IO[bytes]  # Of int32.
    starts: Ints  # (n_samples + 1,)
    width: int
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.width

    @property
    def nnz(self) -> int:
        return int(self.starts[-1])

    @property
    def row_bounds(self) -> list[int]:
        bounds = np.searchsorted(self.starts, np.arange(0, self.nnz, _SLICED_BYTES // 8))
        return np.unique([0, *bounds, self.shape[0]]).tolist()

    def __getitem__(self, span: slice) -> Matrix:
        first, last, _ = span.indices(self.shape[0])
        starts = self.starts[first : last + 1]
        parts = (
            np.empty(starts[-1] - starts[0], np.float32),
            np.empty(starts[-1] - starts[0], np.int32),
        )
        for file, part in zip((self.values, self.columns), parts, strict=True):
            file.seek(4 * starts[0])
            file.readinto(part)  # type: ignore[attr-defined]
        return sparse.csr_matrix((*parts, starts - starts[0]), (last - first, self.width))


@dataclass(frozen=True, eq=False)
class KeptRows:
    """An array file's rows at `positions`, as a float32 matrix that an estimator reads in spans."""

    store: ArrayFile
    positions: Ints
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.store.shape[1]

    @property
    def row_bounds(self) -> list[int]:
        rows, width = self.shape
        return [*range(0, rows, max(_SLICED_BYTES // (4 * width), 1)), rows]

    def __getitem__(self, span: slice) -> Floats:
        return np.asarray(self.store.mapped()[self.positions[span]], dtype=np.float32)
