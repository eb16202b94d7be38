"""Which rows of a run to ask about next."""

import hashlib

import numpy as np

from redistill.arrays import Floats
from redistill.readers import Dataset
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.opinions import Opinions
from redistill.runs.checks.row_keys import RowFinder
from redistill.search.questions import Question, next_questions


class Asker:
    """Asks about the rows of `dataset`, in a random order that their content fixes."""

    def __init__(self, dataset: Dataset, finder: RowFinder, seed: int) -> None:
        self._positions = dataset.positions
        self._draw = _draw(dataset, finder, seed)

    def ask(self, opinions: Opinions, ledger: Ledger, count: int) -> list[Question]:
        """A random question may name a row that is decided already."""
        asked = np.isin(self._positions, list(ledger.decided))
        return next_questions(
            opinions.top_probabilities,
            draw=self._draw,
            asked=asked,
            sampled=asked & np.isin(self._positions, list(ledger.drawn)),
            count=count,
        )


def _draw(dataset: Dataset, finder: RowFinder, seed: int) -> Floats:
    """An id may be a row number, which sorting changes, so twins differ by their `copy`."""
    keys = map(finder.key, dataset.positions.tolist())
    digests = (hashlib.sha256(f"{seed} {key.hash} {key.copy}".encode()).digest() for key in keys)
    return np.array([int.from_bytes(digest[:6]) for digest in digests]) / 2**48
