"""Put a table's columns on one scale, and give skewed ones an evenly spread twin."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints

KNOTS = 17
MOST_RANKED = 64
# A column whose ranks correlate with it more than this gains nothing from them.
ALREADY_EVEN = 0.97


@dataclass(frozen=True, eq=False)
class Columns:
    """Standardised columns, followed by the ranks of some. The kernel weighs each by its use."""

    centres: Floats  # (d,)
    scales: Floats  # (d,); infinite for a constant column, which is thereby ignored
    ranked: Ints  # Which columns have a twin.
    knots: Floats  # (len(ranked), KNOTS): their quantiles

    @classmethod
    def of(cls, rows: Floats) -> "Columns":
        low, high = rows.min(axis=0), rows.max(axis=0)
        two_valued = ((rows == low) | (rows == high)).all(axis=0)
        # By its deviation, a rare category would tower over every other column.
        scales = np.where(two_valued, (high - low) / 2, rows.std(axis=0, dtype=float))
        scales[low == high] = np.inf
        many_valued = np.flatnonzero(~two_valued)
        knots = np.quantile(rows[:, many_valued], np.linspace(0, 1, KNOTS), axis=0).T
        evenness = np.array(
            [
                np.corrcoef(rows[:, column], _ranks(rows[:, column], quantiles))[0, 1]
                for column, quantiles in zip(many_valued, knots, strict=True)
            ]
        )
        uneven = np.argsort(evenness)[: min(MOST_RANKED, np.sum(evenness < ALREADY_EVEN))]
        return cls(rows.mean(axis=0, dtype=float), scales, many_valued[uneven], knots[uneven])

    def __call__(self, rows: Floats) -> Floats:
        twins = (
            _ranks(rows[:, column], quantiles)
            for column, quantiles in zip(self.ranked, self.knots, strict=True)
        )
        return np.column_stack([(rows - self.centres) / self.scales, *twins])


def rank_knots(quantiles: Floats) -> tuple[Floats, Floats]:
    """Return knots and their ranks, at a deviation of about 1. Tied ones share their mean rank."""
    knots, tie = np.unique(quantiles, return_inverse=True)
    levels = np.bincount(tie, np.linspace(-1, 1, KNOTS) * np.sqrt(3)) / np.bincount(tie)
    return knots, levels


def _ranks(values: Floats, quantiles: Floats) -> Floats:
    return np.interp(values, *rank_knots(quantiles))
