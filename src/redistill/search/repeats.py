"""Fold repeats of a row into its weight, so that the two ways of counting it twice agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels, Matrix
from redistill.search.duplicates import identical_rows


@dataclass(frozen=True, eq=False)
class Distinct:
    """The distinct rows of positive weight, in order of first appearance."""

    rows: Ints  # Where each first appears.
    weights: Floats  # Summed over its repeats.
    places: Ints  # For each original row, its place here; −1 if no repeat of it has weight.

    def of(self, values: Matrix) -> Matrix:
        """Keep the distinct rows of `values`, without a copy if that is all of them."""
        return values if len(self.rows) == len(self.places) else values[self.rows]


def distinct_rows(
    features: Matrix, targets: Labels, weights: Floats | None, groups: Ints | None = None
) -> Distinct:
    """Merge the rows that have the same input, the same targets and the same group."""
    labels = np.column_stack([targets] if groups is None else [targets, groups])
    codes = identical_rows(labels)
    if codes.max() + 1 < len(codes):
        codes = identical_rows(np.column_stack([codes, identical_rows(features)]))
    codes = pd.factorize(codes)[0]
    totals = np.bincount(codes, weights).astype(float)
    kept = totals > 0
    places = np.where(kept, np.cumsum(kept) - 1, -1)[codes]
    return Distinct(np.unique(codes, return_index=True)[1][kept], totals[kept], places)
