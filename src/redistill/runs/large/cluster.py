"""A Dask cluster as the crew. Workers are told where rows lie, and read them for themselves."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import dask.array
import numpy as np
from distributed import Client, as_completed

from redistill.arrays import Floats, Ints
from redistill.data import Dataset
from redistill.data.large import Batch, Piece, Store
from redistill.inputs import Encoded, Encoder
from redistill.linear.cluster import seat_of, seats_of
from redistill.progress import Progress
from redistill.runs.large.crew import ENCODING, gaps_in
from redistill.runs.large.features import between, encode_batch, gathered

T = TypeVar("T")
_PIECES_AHEAD_PER_THREAD = 3


class Workers:
    def __init__(self, client: Client, progress: Progress) -> None:
        self._client, self._progress = client, progress

    def each(self, job: Callable[[Batch], T], store: Store, stage: str) -> Iterator[T]:
        """Only a few pieces are under way at once, so that results never pile up."""
        pieces, shared = store.pieces(), self._shared(job)
        tasks = (self._client.submit(_work, shared, piece, pure=False) for piece in pieces)
        threads = max(sum(self._client.nthreads().values()), 1)
        pending = deque(islice(tasks, _PIECES_AHEAD_PER_THREAD * threads))
        for piece in pieces:
            pending.extend(islice(tasks, 1))
            yield from pending.popleft().result()
            self._progress(stage, piece.stop, pieces[-1].stop)

    def features(self, store: Store, encoder: Encoder, dataset: Dataset) -> Encoded:
        """Each worker is given adjacent pieces, as the fit will group them, so no row travels."""
        client, gaps, shared = self._client, gaps_in(dataset), self._shared(encoder)
        seats = seats_of(client)
        blocks, counts, done = [], [], 0
        for piece in store.pieces():
            own = between(gaps, piece.start, piece.stop)
            if rows := piece.stop - piece.start - len(own):
                at = seat_of(done, done + rows, rows=len(dataset), seats=len(seats))
                seat = {"workers": seats[at], "allow_other_workers": True} if seats else {}
                made = client.submit(_encode, shared, own, piece, pure=False, **seat)
                matrix = client.submit(_matrix, made, **seat)
                blocks.append(dask.array.from_delayed(matrix, (rows, encoder.width), np.float32))
                counts.append(client.submit(_cut_short, made, **seat))
                done += rows
        cut_short = 0
        for number, count in enumerate(as_completed(counts), start=1):
            cut_short += count.result()
            self._progress(ENCODING, number, len(counts))
        return Encoded(dask.array.concatenate(blocks), cut_short=cut_short)

    def _shared(self, value: Any) -> Any:
        """Send a model once, by way of the scheduler, which can give it to a new worker too."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_Kept(value).get, pure=False)


class _Kept:
    """Hides a value from Dask, which would take a dataclass apart and build it anew."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def get(self) -> Any:
        return self._value


def _work(job: Callable[[Batch], T], piece: Piece) -> list[T]:
    return [job(batch) for batch in piece.batches()]


def _encode(encoder: Encoder, gaps: Ints, piece: Piece) -> tuple[Floats, int]:
    parts = (encode_batch(encoder, gaps, batch) for batch in piece.batches())
    encoded = gathered(parts, piece.stop - piece.start - len(gaps), encoder.width)
    return encoded.features, encoded.cut_short


def _matrix(made: tuple[Floats, int]) -> Floats:
    return made[0]


def _cut_short(made: tuple[Floats, int]) -> int:
    return made[1]
