"""Rows with any number of labels. Each label is its own question, with its own two flips."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints
from redistill.evidence.labels import BLANK


@dataclass(frozen=True, eq=False)
class LabelSets:
    """Label-major, (labels, rows): 1 where a label is present, 0 where not, NaN for no answer."""

    marks: Floats  # As given.
    checks: Floats

    @property
    def classes(self) -> int:
        return len(self.marks)

    @property
    def is_checked(self) -> Bools:
        return ~np.isnan(self.checks[0])

    @property
    def is_labelled(self) -> Bools:
        return ~np.isnan(self.marks[0])

    @property
    def given(self) -> Ints:
        """Each row's rarest label, by which folds are balanced. Having none counts as a label."""
        present = self.shares(slice(None)) == 1
        rarest = np.where(present, present.sum(axis=1, keepdims=True), np.inf).argmin(axis=0)
        known = self.is_labelled | self.is_checked
        return np.where(known, np.where(present.any(axis=0), rarest, self.classes), BLANK)

    def patterns(self) -> Ints:
        salts = np.random.default_rng(0).integers(2**40, size=2 * self.classes)
        return salts @ np.nan_to_num(np.vstack([self.marks, self.checks]), nan=2).astype(np.int64)

    def take(self, rows: Ints | slice) -> "LabelSets":
        return LabelSets(self.marks[:, rows], self.checks[:, rows])

    def shares(self, rows: Ints | slice) -> Floats:
        return np.where(np.isnan(self.checks[:, rows]), self.marks[:, rows], self.checks[:, rows])
