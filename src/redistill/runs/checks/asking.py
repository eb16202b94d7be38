"""Which rows of a run to ask about next."""

import numpy as np

from redistill.data import Dataset
from redistill.figures.questions import Question, next_questions
from redistill.runs.checks.ledger import Ledger
from redistill.runs.checks.row_keys import RowFinder
from redistill.tasks.task import Beliefs


class Asker:
    """Asks about the rows of `dataset`, in a random order that their content fixes."""

    def __init__(self, dataset: Dataset, finder: RowFinder, seed: int) -> None:
        self._positions = dataset.positions
        self._draw = finder.draw(dataset.positions, seed)

    def ask(self, beliefs: Beliefs, ledger: Ledger, count: int) -> list[Question]:
        """A random question may name a row that is decided already.

        Rows that a person chose take no turn from the questions, and are no longer in doubt.
        """
        is_chosen = np.isin(self._positions, list(filter(ledger.is_chosen, ledger.decided)))
        asked = np.isin(self._positions, list(ledger.decided)) & ~is_chosen
        return next_questions(
            np.where(is_chosen[:, None], 1.0, beliefs.top_probabilities),
            draw=self._draw,
            asked=asked,
            sampled=asked & np.isin(self._positions, list(ledger.drawn)),
            count=count,
            drawn=asked & np.isin(self._positions, list(ledger.sampled)),
        )
