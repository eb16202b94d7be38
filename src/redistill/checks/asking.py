"""Which rows of a run to ask about next, and what a first round would settle."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from redistill.arrays import Bools
from redistill.checks.decisions import SKIP
from redistill.checks.ledger import Ledger
from redistill.checks.sampling import catching_up
from redistill.data import Dataset
from redistill.figures.questions import Question, next_questions
from redistill.intervals import Estimate
from redistill.tasks.task import Beliefs

FIRST_CHECKS = 100
OVERLAP_EVERY = 10  # One question in so many is another reviewer's too.


class Asker:
    """Asks about the rows of `dataset`, in a random order that their content fixes."""

    def __init__(self, dataset: Dataset, ledger: Ledger, seed: int) -> None:
        self._positions = positions = dataset.positions
        self._cohorts = ledger.cohorts[np.searchsorted(ledger.finder.dataset.positions, positions)]
        self._draw = ledger.finder.draw(positions, seed)

    def ask(
        self, beliefs: Beliefs, ledger: Ledger, count: int, held: Collection[int] = ()
    ) -> list[Question]:
        """A random question may name a row that is decided already, but none that others hold.

        Rows that a person chose take no turn from the questions, and are no longer in doubt.
        """
        waiting, moved = {*held} - ledger.decided.keys(), ledger.moved()
        free = np.flatnonzero(~np.isin(self._positions, list(waiting)))
        positions = self._positions[free]
        is_chosen = np.isin(positions, list(filter(ledger.is_chosen, ledger.decided)))
        asked = np.isin(positions, list(ledger.decided)) & ~is_chosen
        draw = catching_up(
            np.where(np.isin(self._positions, list(moved)), np.inf, self._draw),
            self._cohorts,
            np.isin(self._positions, list((ledger.drawn | waiting) - moved)),
        )
        questions = (
            next_questions(
                np.where(is_chosen[:, None], 1.0, beliefs.top_probabilities[free]),
                draw=draw[free],
                asked=asked,
                sampled=asked & np.isin(positions, list(ledger.drawn)),
                count=count,
                drawn=asked & np.isin(positions, list(ledger.sampled)),
            )
            if len(free)
            else []
        )
        return [replace(question, row=int(free[question.row])) for question in questions]


def to_settle(ledger: Ledger) -> list[int]:
    """Return the rows whose answers are set aside, unless someone has since passed over them."""
    return [at for at in ledger.standing.aside if ledger.decided[at].action != SKIP]


def for_a_second_opinion(ledger: Ledger, reviewer: str) -> list[int]:
    """Return the rows that one other named reviewer has answered, in no telling order."""
    names = {at: {one.reviewer for one in ledger.decisions(at)} for at in ledger.labels()}
    rows = [at for at, own in names.items() if len(own) == 1 and not own & {reviewer, ""}]
    return sorted(rows, key=lambda at: ledger.decided[at].row.hash) if reviewer else []


def outlook(is_labelled: Bools) -> dict[str, float]:
    """Return the checks, how many would be drawn, and the widest margin of a share among those."""
    checks = min(FIRST_CHECKS, len(is_labelled))
    widest = Estimate.wilson(0.5, checks * float(is_labelled.mean()) + 1e-9)
    margin = 0.0 if checks == len(is_labelled) else widest.high - widest.value
    return {"checks": checks, "sampled": checks, "margin": margin}
