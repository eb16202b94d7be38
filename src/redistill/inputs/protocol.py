"""What the encoders of the different kinds of input have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from redistill.arrays import Matrix
from redistill.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Encoded:
    """Features, and what happened on the way to them."""

    features: Matrix
    unreadable: dict[int, str] = field(default_factory=dict)  # These rows have no features.
    cut_short: int = 0  # Texts of which only the start was read.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """How one call is to be run. None of it changes the features."""

    progress: Progress = silent
    cache: bool = True


class Coder(Protocol):
    """Turns all the columns of one kind into one block of features."""

    def encode(self, columns: Sequence[Any], job: Job) -> Encoded: ...

    def state(self) -> dict[str, Any]:
        """Return the JSON values and arrays from which it can be made again."""
