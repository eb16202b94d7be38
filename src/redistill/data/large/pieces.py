"""The way to a large source's inputs, wherever they are kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from redistill.arrays import Ints

BATCH_BYTES = 2**22
PIECE_BYTES = 2**26


@dataclass(frozen=True, eq=False)
class Batch:
    """The inputs of the source's rows from `start` to `stop`, as a `Dataset` holds them."""

    start: int
    stop: int
    inputs: dict[str, Any]
    warnings: Sequence[str] = ()


class Piece(Protocol):
    """Says where some adjacent rows lie, so that any process can read them."""

    @property
    def start(self) -> int: ...

    @property
    def stop(self) -> int: ...

    def batches(self) -> Iterator[Batch]:
        """Yield the rows in order, a few megabytes at a time."""


class Store(Protocol):
    def pieces(self) -> Sequence[Piece]:
        """Return pieces that cover every row once, in order."""

    def at(self, positions: Ints) -> dict[str, Any]:
        """Return the inputs of a few rows, whose positions ascend."""


def rows_in(size: int, width: int) -> int:
    """Return how many rows of float32 fill `size` bytes. Narrow rows cost more than their cells."""
    return max(size // (4 * max(width, 64)), 1)
