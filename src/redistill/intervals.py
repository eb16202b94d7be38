"""Means and shares, with how sure they are."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from redistill.arrays import Bools, Floats, Ints

Z_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, outcomes: Bools) -> "Estimate":
        """Estimate from independent draws, with Wilson's interval."""
        interval = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
        return cls(float(outcomes.mean()), float(interval.low), float(interval.high))


def mean_and_error(
    values: Floats, *, weights: Floats | None = None, groups: Ints | None = None
) -> tuple[float, float]:
    """Return a weighted mean and its standard error. Rows of one group count as one draw."""
    shares = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=float)
    if not shares.sum() > 0:
        return 0.0, 0.0
    shares = shares / shares.sum()
    mean = float(shares @ values)
    influence = shares * (values - mean)
    if groups is not None:
        influence = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    draws = len(influence)
    return mean, float(np.sqrt(influence @ influence * draws / max(draws - 1, 1)))
