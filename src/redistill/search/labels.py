"""The labels of rows that have one class each, as class numbers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import BLANK, SingleLabels


@dataclass(frozen=True, eq=False)
class EncodedLabels:
    classes: Labels
    observed: SingleLabels | Ballots
    trusted: Ints  # Each row's checked class, or `BLANK`.
    annotators: pd.Index | None = None
    class_shares: Floats | None = None  # The true ones, roughly.
    confidence: Floats | None = None  # The labeller's, for each row; NaN where it gave none.

    def to_fit(self) -> SingleLabels | Ballots:
        """Return what was observed, where a checked label stands in for a blank."""
        rows = np.flatnonzero((self.observed.given == BLANK) & (self.trusted != BLANK))
        if not len(rows):
            return self.observed
        if isinstance(self.observed, Ballots):
            return self.observed.filled(rows, self.trusted[rows])
        given = self.observed.given.copy()
        given[rows] = self.trusted[rows]
        return replace(self.observed, given=given)
