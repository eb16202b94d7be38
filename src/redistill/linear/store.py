"""Rows that are too many to copy, reached by sending a job to each chunk of them."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from redistill.arrays import Matrix, is_tensor, namespace
from redistill.linear.devices import has_room, placed

CHUNK_BYTES = 2**24
FEWEST_CHUNK_ROWS = 256

T = TypeVar("T")
Sums: TypeAlias = tuple[Any, ...]
Notes: TypeAlias = dict[str, Any]  # Arrays with one entry for each row, such as labels.


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows, of which the first is row `start`."""

    matrix: Matrix
    start: int
    notes: Notes


class Store(Protocol):
    shape: tuple[int, int]

    def keep(self, notes: Notes, device: str | None = None) -> None:
        """Put `notes` beside the rows for every later job, and the rows on `device`."""
        ...

    def each(self, job: Callable[[Chunk], T]) -> list[T]:
        """Return the job's result for each chunk, in the order of the rows."""
        ...

    def total(self, job: Callable[[Chunk], Sums]) -> Sums:
        """Add the job's results up where the rows are."""
        ...


def added(results: Iterable[Sums]) -> Sums:
    return reduce(lambda one, other: tuple(a + b for a, b in zip(one, other, strict=True)), results)


def notes_between(notes: Notes, start: int, stop: int) -> Notes:
    return {name: values[start:stop] for name, values in notes.items()}


def as_floats(block: Any) -> Matrix:
    block = sparse.csr_array(block) if sparse.issparse(block) else np.asarray(block)
    return block if block.dtype in (np.float32, np.float64) else block.astype(np.float32)


def stacked(blocks: list[Matrix]) -> Matrix:
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)


def dense_width(matrix: Any) -> int:
    """Return the size of a row, as a number of dense features."""
    nnz = getattr(matrix, "nnz", None)
    return matrix.shape[1] if nnz is None else 2 * nnz // max(matrix.shape[0], 1) + 1


def chunk_rows(matrix: Any) -> int:
    return max(CHUNK_BYTES // (4 * dense_width(matrix)), FEWEST_CHUNK_ROWS)


class LocalStore:
    """Reads an array, a memory-mapped file, or anything else whose rows can be sliced.

    A matrix with `row_bounds` is sliced at those alone.
    """

    def __init__(self, matrix: Any, bounds: Iterable[int] | None = None) -> None:
        self.matrix, self.shape = matrix, tuple(matrix.shape)
        bounds = getattr(matrix, "row_bounds", None) if bounds is None else bounds
        even = [*range(0, self.shape[0], chunk_rows(matrix)), self.shape[0]]
        self.spans = [(a, b) for a, b in pairwise(even if bounds is None else bounds) if a < b]
        self.notes: Notes = {}
        self.device: str | None = None
        self.on_device: list[Chunk] = []

    def keep(self, notes: Notes, device: str | None = None) -> None:
        self.notes, self.device, self.on_device = notes, device, []
        # PyTorch's CPU device would only copy the rows into the memory that they do not fit in.
        if device not in (None, "cpu") and has_room(str(device), 8 * self.shape[0] * self.shape[1]):
            self.on_device = list(self._read())
            matrices = [chunk.matrix for chunk in self.on_device]
            if is_tensor(matrices[0]):  # Each chunk costs a model sent and a gradient fetched.
                self.on_device = [Chunk(namespace(matrices[0]).cat(matrices), 0, notes)]

    def each(self, job: Callable[[Chunk], T]) -> list[T]:
        return [job(chunk) for chunk in self.on_device or self._read()]

    def total(self, job: Callable[[Chunk], Sums]) -> Sums:
        return added(job(chunk) for chunk in self.on_device or self._read())

    def _read(self) -> Iterator[Chunk]:
        for start, stop in self.spans:
            matrix = placed(as_floats(self.matrix[start:stop]), self.device)
            yield Chunk(matrix, start, notes_between(self.notes, start, stop))
            _release_pages(self.matrix)


def _release_pages(matrix: Any) -> None:
    """Unmap what was read of a file. It stays in the system's cache, but not on our account."""
    if (
        not isinstance(matrix, np.memmap)
        or matrix.mode == "c"
        or not hasattr(mmap, "MADV_DONTNEED")
    ):
        return
    while isinstance(matrix, np.ndarray):
        matrix = matrix.base
    if isinstance(matrix, mmap.mmap):
        matrix.madvise(mmap.MADV_DONTNEED)
