"""How a job says what it chose and how far it is, without knowing who is listening."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from redistill.progress import Progress, silent


def _ignore(sentence: str) -> None:
    """Say nothing."""


@dataclass(frozen=True)
class Observer:
    progress: Progress = silent
    note: Callable[[str], None] = _ignore  # What was chosen.
    warn: Callable[[str], None] = _ignore  # What the user should look into.

    def hear(self, notes: Iterable[str] = (), warnings: Iterable[str] = ()) -> None:
        for sentence in notes:
            self.note(sentence)
        for sentence in warnings:
            self.warn(sentence)
