"""Which rows of a run to ask about next, and what a first round would settle."""

import numpy as np

from redistill.arrays import Bools
from redistill.checks.ledger import Ledger
from redistill.data import Dataset
from redistill.figures.questions import Question, next_questions
from redistill.intervals import Estimate
from redistill.tasks.task import Beliefs

FIRST_CHECKS = 100


class Asker:
    """Asks about the rows of `dataset`, in a random order that their content fixes."""

    def __init__(self, dataset: Dataset, ledger: Ledger, seed: int) -> None:
        self._positions = dataset.positions
        self._draw = ledger.draw(dataset, seed)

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


def outlook(is_labelled: Bools) -> dict[str, float]:
    """Return the checks, how many would be drawn, and the widest margin of a share among those."""
    checks = min(FIRST_CHECKS, len(is_labelled))
    widest = Estimate.wilson(0.5, checks * float(is_labelled.mean()) + 1e-9)
    margin = 0.0 if checks == len(is_labelled) else widest.high - widest.value
    return {"checks": checks, "sampled": checks, "margin": margin}
