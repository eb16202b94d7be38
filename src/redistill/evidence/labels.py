"""What was observed of each row's class, and the chance of observing it under each true class.

A new form of label is a new `Evidence`. The search sees no other difference between them.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from redistill.arrays import Floats, Ints, like
from redistill.evidence.posterior import posterior
from redistill.evidence.transition import capped, estimate_transition

BLANK = -1


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """How the labels go wrong."""

    transition: Floats  # (n_classes, n_classes): P(given label = column | true class = row).
    table: Floats  # The same for each thing that can be observed, up to a factor for each.
    observed: Ints  # Each row's column of `table`.

    @classmethod
    def at_their_word(cls, given: Ints, classes: int) -> "NoiseModel":
        """Take the labels as right."""
        unchanged = np.eye(classes, dtype=np.float32)
        return cls(unchanged, unchanged + np.float32(1e-12), given)

    def likelihood(self, rows: Ints | slice = slice(None)) -> Floats:
        """Return the class-major chance of what was observed of `rows`."""
        return self.table[:, self.observed[rows]]

    def posterior(self, logits: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Weigh what was observed of `rows` against their held-out logits, where those are."""
        return posterior(logits, like(self.table, logits)[:, self.observed[rows]])

    def without(self, rows: Ints) -> "NoiseModel":
        """Take `rows` as never labelled, so that every class explains them alike."""
        observed = self.observed.copy()
        observed[rows] = self.table.shape[1]
        flat = np.full((len(self.table), 1), 1 / len(self.table), self.table.dtype)
        return NoiseModel(self.transition, np.hstack([self.table, flat]), observed)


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


class Evidence(Observations, Protocol):
    """Observations of rows that have one true class each."""

    def explain(self, logits: Floats, indices: Ints, weights: Floats) -> NoiseModel:
        """Learn the noise from the rows `indices`, given their held-out class-major `logits`."""
        ...


@dataclass(frozen=True, eq=False)
class SingleLabels:
    """One label for each row."""

    given: Ints
    classes: int
    most_rates: Floats | None = None  # For each class, the most flipping that is to be believed.

    def patterns(self) -> Ints:
        return self.given

    def take(self, rows: Ints) -> "SingleLabels":
        return replace(self, given=self.given[rows])

    def shares(self, rows: Ints | slice) -> Floats:
        return (self.given[rows] == np.arange(self.classes)[:, None]).astype(np.float32)

    def explain(self, logits: Floats, indices: Ints, weights: Floats) -> NoiseModel:
        transition = estimate_transition(logits, self.given[indices], weights)
        if self.most_rates is not None:
            transition = capped(transition, self.most_rates)
        return NoiseModel(transition, transition, self.given)
