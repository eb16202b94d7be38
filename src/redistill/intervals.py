"""Means and shares, with how sure they are."""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Bools, Floats, Ints

Z_95 = 1.959964
TOO_LATE = -1  # In place of a chance, for a row that came or changed after the draw.
# A sample may show no surprise by luck, so its variance allows for this many unseen ones.
UNSEEN_SURPRISES = 1.0
STALE = 0.1  # The share of unmeasured rows from which a sample cannot vouch for the labels.


@dataclass(frozen=True)
class Estimate:
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def wilson(cls, share: float, draws: float) -> "Estimate":
        """Give Wilson's interval to a share of independent `draws`, which may be infinite."""
        pull = Z_95**2 / draws
        centre = (share + pull / 2) / (1 + pull)
        margin = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
        low, high = np.clip([centre - margin, centre + margin], [0, share], [share, 1]).tolist()
        return cls(float(share), low, high)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that were drawn with known chances, and estimates from them of means over all rows.

    Each estimate is prediction-powered. It starts from what a model `expected` of every row, and
    adds the sample's mean residual, times a slope that is fitted to the sample. A poor model
    therefore costs next to nothing, and a good one narrows the interval. What was expected of a
    drawn row must not depend on that row's outcome.

    Attributes:
        rows: The rows that were drawn.
        weights: The inverse of each one's chance of that, up to a factor.
        population: All the rows that they were drawn from.
        is_finite: Whether a mean is of those very rows, and not of new ones like them.
        unmeasured: The share of the rows that came too late to be drawn, and may be anything.
        slips: The share of the outcomes that were misjudged, either way.
    """

    rows: Ints
    weights: Floats
    population: Bools
    is_finite: bool = True
    unmeasured: float = 0.0
    slips: float = 0.0

    @classmethod
    def of(cls, chances: Floats | Bools) -> "Sample":
        """`chances` is zero for a row that was not drawn, and `TOO_LATE` if it could not be."""
        rows, population = np.flatnonzero(chances > 0), chances != TOO_LATE
        unmeasured = float(1 - population.mean()) if len(rows) else 0.0
        return cls(rows, 1 / chances[rows].astype(float), population, unmeasured=unmeasured)

    def erring(self, errors: Floats | None) -> "Sample":
        """Allow for each row's chance of being misjudged."""
        if errors is None or not len(self):
            return self
        return replace(self, slips=float(np.average(errors[self.rows], weights=self.weights)))

    @property
    def is_stale(self) -> bool:
        return self.unmeasured > STALE

    def __len__(self) -> int:
        return len(self.rows)

    def within(self, among: Bools) -> "Sample":
        kept = among[self.rows]
        population = self.population & among
        return replace(
            self, rows=self.rows[kept], weights=self.weights[kept], population=population
        )

    def in_subset(self, some: Ints) -> "Sample":
        """Number the rows as in `some`, a sorted random subset with the drawn ones added."""
        kept = np.isin(self.rows, some)
        rows, population = np.searchsorted(some, self.rows[kept]), self.population[some]
        population[rows] = len(rows) > len(some) / 2
        return Sample(rows, self.weights[kept], population, False, self.unmeasured, self.slips)

    def mean(self, outcomes: Floats | Bools, expected: Floats) -> tuple[float, float]:
        """Return the mean of `outcomes` and its standard error. Only the drawn ones are read."""
        mean, scatter, draws = self._fit(outcomes, expected)
        error = np.sqrt((scatter + 2 * UNSEEN_SURPRISES / len(self)) / draws)
        return mean, float((1 - self.unmeasured) * error + self.unmeasured / Z_95)

    def share(self, outcomes: Floats | Bools, expected: Floats) -> Estimate:
        found, rest = Estimate.wilson(*self.effective(outcomes, expected)), self.unmeasured
        if slips := min(self.slips, 0.5):
            ends = (found.low - slips) / (1 - slips), found.high / (1 - slips)
            found = Estimate(found.value, max(ends[0], 0.0), min(ends[1], 1.0))
        if not rest:
            return found
        low, high = (1 - rest) * found.low, (1 - rest) * found.high + rest
        others = expected[~self.population]
        value = (1 - rest) * found.value + rest * (others.mean() if len(others) else found.value)
        return Estimate(float(np.clip(value, low, high)), low, high)

    def effective(self, outcomes: Floats | Bools, expected: Floats) -> tuple[float, float]:
        """Return a share, and the number of plain random draws that would give it as closely."""
        mean, scatter, draws = self._fit(outcomes, expected)
        share, unseen = min(max(mean, 0.0), 1.0), UNSEEN_SURPRISES / len(self)
        return share, draws * (share * (1 - share) + unseen) / (scatter + unseen)

    def _fit(self, outcomes: Floats | Bools, expected: Floats) -> tuple[float, float, float]:
        """Return the mean, and its variance as that of one residual over a number of draws."""
        everyone, shares = (
            expected[self.population].astype(float),
            self.weights / self.weights.sum(),
        )
        seen, foreseen = outcomes[self.rows].astype(float), expected[self.rows].astype(float)
        unseen_share = np.maximum(1 - 1 / (shares * len(everyone)), 0) if self.is_finite else 1.0
        if self.is_finite and len(self) == len(everyone):
            return float(seen.mean()), 0.0, np.inf
        x, y = foreseen - shares @ foreseen, seen - shares @ seen
        prior = 0.25 / len(self)  # One row's worth of belief in a slope of one.
        spread = shares @ x**2 + prior
        slope = max((shares @ (x * y) + prior) / spread, 0.0)
        leverage = shares * (1 + x**2 / spread)
        # A row that drew the line towards itself would have been further from it, left out.
        squares = (y - slope * x) ** 2 / np.maximum(1 - leverage, 0.25) ** 2
        parts = shares**2 * unseen_share
        variance = parts @ squares
        if not self.is_finite:
            variance += slope**2 * everyone.var() / len(everyone)
        mean = shares @ seen + slope * (everyone.mean() - shares @ foreseen)
        return float(mean), float(variance / parts.sum()), float(1 / parts.sum())


NO_SAMPLE = Sample.of(np.zeros(0))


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
