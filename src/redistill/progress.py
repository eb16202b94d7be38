"""How long work reports its progress and its choices, without knowing who is watching."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol


class Progress(Protocol):
    """Told that `done` of `total` steps of a named stage are finished."""

    def __call__(self, stage: str, done: int, total: int, /) -> None: ...


def silent(stage: str, done: int, total: int, /) -> None:
    """Report nothing."""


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
