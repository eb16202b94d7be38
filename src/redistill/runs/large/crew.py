"""Who reads a large source's inputs: this process, or the workers of a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.data.large import ArrayStore, Batch, Store
from redistill.inputs import Encoded, Encoder
from redistill.progress import Progress
from redistill.runs.large.features import KeptRows, encode_batch, spilled

T = TypeVar("T")
ENCODING = "Making features"


class Crew(Protocol):
    def each(self, job: Callable[[Batch], T], store: Store, stage: str) -> Iterator[T]:
        """Yield the job's result for every batch, in order."""

    def features(self, store: Store, encoder: Encoder, dataset: Dataset) -> Encoded:
        """Return the features of the dataset's rows, as a matrix that an estimator can stream."""


class Alone:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def each(self, job: Callable[[Batch], T], store: Store, stage: str) -> Iterator[T]:
        pieces = store.pieces()
        for piece in pieces:
            for batch in piece.batches():
                yield job(batch)
                self._progress(stage, batch.stop, pieces[-1].stop)

    def features(self, store: Store, encoder: Encoder, dataset: Dataset) -> Encoded:
        """The fit reads every row dozens of times, so shards are decoded once, to a plain file."""
        if isinstance(store, ArrayStore):
            mapped: Any = store.mapped()
            is_ready = mapped.dtype == np.float32 and not dataset.skipped
            return Encoded(mapped if is_ready else KeptRows(store, dataset.positions))
        parts = self.each(partial(encode_batch, encoder, gaps_in(dataset)), store, ENCODING)
        return spilled(parts, len(dataset), encoder.width)


def gaps_in(dataset: Dataset) -> Ints:
    """Return the positions of the source's rows that were left out, in order."""
    return np.sort(np.array([row.position for row in dataset.skipped], dtype=np.int64))
