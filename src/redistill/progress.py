"""How long work reports its progress, without knowing who is watching."""

from typing import Protocol


class Progress(Protocol):
    """Told that `done` of `total` steps of a named stage are finished."""

    def __call__(self, stage: str, done: int, total: int, /) -> None: ...


def silent(stage: str, done: int, total: int, /) -> None:
    """Report nothing."""
