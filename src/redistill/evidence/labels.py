"""What was observed of each row's class, and the chance of observing it under each true class.

A new form of label is a new `Observed`. Nothing else sees a difference between them.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from redistill.arrays import Floats, Ints, like
from redistill.evidence.posterior import posterior
from redistill.evidence.transition import adapted, capped, estimate_transition

BLANK = -1
FEWEST_ROWS_OF_CLASS = 2  # In other folds, for a row to be judged.


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """How the labels go wrong. `BLANK` picks the table's last column, which favours no class."""

    transition: Floats  # (n_classes, n_classes): P(given label = column | true class = row).
    table: Floats  # The same for each thing that can be observed, up to a factor for each.
    observed: Ints  # Each row's column of `table`.

    @classmethod
    def of(cls, transition: Floats, observed: Ints, table: Floats | None = None) -> "NoiseModel":
        """Without a `table`, what is observed is one label."""
        table = transition if table is None else table
        table = np.column_stack([table + 1e-12, np.ones(len(table), np.float32)])
        return cls(transition, table.astype(np.float32), observed)

    @classmethod
    def at_their_word(cls, given: Ints, classes: int) -> "NoiseModel":
        return cls.of(np.eye(classes, dtype=np.float32), given)

    def likelihood(self, rows: Ints | slice = slice(None)) -> Floats:
        """Return the class-major chance of what was observed of `rows`."""
        return self.table[:, self.observed[rows]]

    def posterior(self, logits: Floats) -> Floats:
        """Weigh what was observed against every row's held-out logits, on their device."""
        return posterior(logits, like(self.table, logits)[:, self.observed])

    def without(self, rows: Ints) -> "NoiseModel":
        """Take `rows` as never labelled."""
        if not len(rows):
            return self
        observed = np.where(np.isin(np.arange(len(self.observed)), rows), BLANK, self.observed)
        return replace(self, observed=observed)


class Observations(Protocol):
    @property
    def classes(self) -> int: ...

    @property
    def given(self) -> Ints:
        """One label that stands for each row, or `BLANK`."""
        ...

    def patterns(self) -> Ints:
        """Return numbers that are equal where the same thing was observed."""
        ...

    def take(self, rows: Ints) -> Self: ...

    def shares(self, rows: Ints | slice) -> Floats:
        """Return class-major targets that take the observations at their word."""
        ...


class Observed(Observations, Protocol):
    """Observations of rows that have one true class each."""

    def explain(self, logits: Floats, weights: Floats, most_rates: Floats | None) -> NoiseModel:
        """Learn the noise from the rows that have weight, given held-out class-major `logits`.

        `most_rates` bounds, for each class, the flipping that only the logits show.
        """
        ...

    def apparent(self, noise: NoiseModel) -> Ints:
        """Return the class that each row's observations point to by themselves."""
        ...

    def filled(self, rows: Ints, labels: Ints) -> Self:
        """Give blank `rows` these labels."""
        ...


@dataclass(frozen=True, eq=False)
class SingleLabels:
    """One label for each row.

    Attributes:
        earlier: For a new batch, the transition matrix of the labels that its model learnt from.
    """

    given: Ints
    classes: int
    earlier: Floats | None = None

    def patterns(self) -> Ints:
        return self.given

    def take(self, rows: Ints) -> "SingleLabels":
        return replace(self, given=self.given[rows])

    def apparent(self, noise: NoiseModel) -> Ints:
        return self.given

    def filled(self, rows: Ints, labels: Ints) -> Self:
        given = self.given.copy()
        given[rows] = labels
        return replace(self, given=given)

    def shares(self, rows: Ints | slice) -> Floats:
        return (self.given[rows] == np.arange(self.classes)[:, None]).astype(np.float32)

    def explain(self, logits: Floats, weights: Floats, most_rates: Floats | None) -> NoiseModel:
        if self.earlier is not None:
            rows = weights > 0
            transition = adapted(self.earlier, logits[:, rows], self.given[rows])
        else:
            transition = capped(estimate_transition(logits, self.given, weights), most_rates)
        return NoiseModel.of(transition, self.given)
