"""A Dask array's rows, kept on the workers of a cluster.

The chunks are grouped into one run for each of the cluster's threads, and a job is one task for
each group. So neither the tasks nor the bytes of a step grow with the rows. Dask makes a lost
group again from its recipe, and groups are added in a fixed order, so the sums stay the same.
"""

import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import dask
import numpy as np

from redistill.arrays import Ints, Matrix
from redistill.linear.devices import placed
from redistill.linear.store import (
    Chunk,
    LocalStore,
    Notes,
    Store,
    Sums,
    added,
    as_floats,
    chunk_rows,
    notes_between,
)

T = TypeVar("T")

# For `dask.config.set`, before workers start. By default they hand memory back to Linux as soon
# as it is freed, and every block of every pass then pays to have its pages mapped again.
KEEP_FREED_MEMORY = {
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**27,
}


def store_of(array: Any) -> Store:
    """Use the current distributed client or, without one, compute each chunk when it is read."""
    array = array.rechunk({1: -1})
    try:
        from distributed import get_client

        client = get_client()
    except (ImportError, ValueError):
        return LocalStore(array, np.cumsum([0, *array.chunks[0]]).tolist())
    return ClusterStore(array, client)


def seats_of(client: Any) -> list[str]:
    """Name the worker of each of the cluster's threads, in a fixed order."""
    return [worker for worker, count in sorted(client.nthreads().items()) for _ in range(count)]


def seat_of(start: int, stop: int, *, rows: int, seats: int) -> int:
    """Share the rows evenly between the seats. A run of them goes where its middle falls."""
    return (start + stop) * seats // (2 * rows + 1)


class ClusterStore:
    def __init__(self, array: Any, client: Any) -> None:
        self.client, self.shape = client, array.shape
        seats = seats_of(client)
        if array.numblocks[0] < len(seats):
            array = array.rechunk({0: -(-self.shape[0] // len(seats))})
        blocks, edges = array.to_delayed().ravel(), np.cumsum([0, *array.chunks[0]])
        owners = np.array(
            [seat_of(a, b, rows=self.shape[0], seats=len(seats)) for a, b in pairwise(edges)]
        )
        self.spans, self.groups = [], []
        for owner in np.unique(owners):
            own: Ints = np.flatnonzero(owners == owner)
            self.spans.append((int(edges[own[0]]), int(edges[own[-1] + 1])))
            group = dask.delayed(_as_group)(list(blocks[own]))
            seat = seats[owner : owner + 1] or None
            self.groups.append(client.compute(group, workers=seat, allow_other_workers=bool(seat)))
        self.notes: list[Any] = [{}] * len(self.groups)

    def keep(self, notes: Notes, device: str | None = None) -> None:
        if device not in (None, "cpu"):
            self.groups = [self.client.submit(_on_device, group, device) for group in self.groups]
        with warnings.catch_warnings():
            # They go by way of the scheduler so that it can send them again to a new worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            self.notes = [
                self.client.submit(_beside, group, notes_between(notes, a, b), pure=False)
                for group, (a, b) in zip(self.groups, self.spans, strict=True)
            ]

    def each(self, job: Callable[[Chunk], T]) -> list[T]:
        return [result for results in self._run(job, list) for result in results]

    def total(self, job: Callable[[Chunk], Sums]) -> Sums:
        return added(self._run(job, added))

    def _run(self, job: Callable[[Chunk], Any], collect: Callable[[Any], Any]) -> list[Any]:
        tasks = [
            self.client.submit(_work, job, collect, group, start, notes, pure=False)
            for group, (start, _), notes in zip(self.groups, self.spans, self.notes, strict=True)
        ]
        return self.client.gather(tasks)


def _as_group(blocks: list[Any]) -> list[Matrix]:
    """Cut blocks into chunks of the usual size, without copying them."""
    return [
        block[first : first + chunk_rows(block)]
        for block in map(as_floats, blocks)
        for first in range(0, block.shape[0], chunk_rows(block))
    ]


def _on_device(group: list[Matrix], device: str) -> list[Matrix]:
    return [placed(matrix, device) for matrix in group]


def _beside(_group: list[Matrix], notes: Notes) -> Notes:
    """A task that takes a group runs where that group is, so its result is kept there."""
    return notes


def _work(
    job: Callable[[Chunk], Any],
    collect: Callable[[Any], Any],
    group: list[Matrix],
    start: int,
    notes: Notes,
) -> Any:
    spans = pairwise(np.cumsum([0, *(matrix.shape[0] for matrix in group)]).tolist())
    return collect(
        job(Chunk(matrix, start + a, notes_between(notes, a, b)))
        for matrix, (a, b) in zip(group, spans, strict=True)
    )
