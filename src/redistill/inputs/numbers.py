"""Numbers and dates to features of unit variance, which no wild value or empty cell can upset."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.inputs.protocol import Encoded, Job

_NORMAL_CENTRAL_RANGE = 3.29  # From the 5th to the 95th percentile, in standard deviations.
_LINEAR_REACH = 4.0
_SKEWED = 0.5  # Kelly's measure: the upper tail is three times the lower.
_CYCLES_IN_DAYS = (1.0, 7.0, 365.2425)
_CYCLE_WEIGHT = 0.4  # The six cyclic features together then count as much as the date itself.


@dataclass(frozen=True, eq=False)
class NumberCoder:
    """Each column standardised, with values far from the bulk drawn in by a logarithm.

    A skewed column is given both as it is and on a log scale, since either may be the one that
    matters. A column with empty cells also gets an indicator, and its median in their place.
    """

    skewed: Ints  # The columns that get a log scale too.
    log_units: Floats  # For each of those, the value below which that scale is linear.
    gappy: Ints  # The columns that get an indicator.
    medians: Floats  # This and the rest: one for each column, then one for each log scale.
    spreads: Floats
    scales: Floats

    @classmethod
    def fit(cls, columns: Sequence[Floats]) -> Self:
        columns = cls._expand(columns)
        gappy = [index for index, column in enumerate(columns) if np.isnan(column).any()]
        skewed = [index for index, column in enumerate(columns) if _is_skewed(_present(column))]
        units = [np.quantile(columns[index][columns[index] > 0], 0.1) for index in skewed]
        series = _with_log_scales(columns, skewed, units)
        medians, spreads, scales = np.array([_standardisation(values) for values in series]).T
        scales[[*skewed, *range(len(columns), len(series))]] /= np.sqrt(2)
        scales[: len(columns)] *= cls._weights(len(columns))
        indices = (np.array(chosen, dtype=np.int64) for chosen in (skewed, gappy))
        return cls(next(indices), np.array(units), next(indices), medians, spreads, scales)

    def state(self) -> dict[str, Any]:
        return asdict(self)

    def encode(self, columns: Sequence[Floats], job: Job) -> Encoded:
        columns = self._expand(columns)
        series = _with_log_scales(columns, self.skewed, self.log_units)
        features = np.empty((len(series) + len(self.gappy), len(series[0])), dtype=np.float32)
        for index, values in enumerate(series):
            scores = _tamed(values, self.medians[index], self.spreads[index])
            features[index] = scores * self.scales[index]
        for index, column in enumerate(self.gappy, start=len(series)):
            features[index] = np.isnan(columns[column])
        return Encoded(np.ascontiguousarray(features.T))

    @staticmethod
    def _expand(columns: Sequence[Floats]) -> Sequence[Floats]:
        return columns

    @staticmethod
    def _weights(count: int) -> Floats:
        return np.ones(count)


class DateCoder(NumberCoder):
    """Each date as a number, and as its place in the day, the week and the year."""

    @staticmethod
    def _expand(columns: Sequence[Floats]) -> Sequence[Floats]:
        series = []
        for days in columns:
            angles = [2 * np.pi * np.nan_to_num(days % cycle) / cycle for cycle in _CYCLES_IN_DAYS]
            # Rounding keeps a cycle that never varies from being scaled up from its float error.
            series += [days, *(wave(a).round(6) for a in angles for wave in (np.sin, np.cos))]
        return series

    @staticmethod
    def _weights(count: int) -> Floats:
        return np.resize([1.0, *[_CYCLE_WEIGHT] * (2 * len(_CYCLES_IN_DAYS))], count)


def _present(values: Floats) -> Floats:
    present = values[~np.isnan(values)]
    return present if len(present) else np.zeros(1)


def _is_skewed(values: Floats) -> bool:
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    is_lopsided = low >= 0 and high + low - 2 * middle > _SKEWED * (high - low)
    return bool(is_lopsided and len(np.unique(values)) > 10)


def _with_log_scales(columns: Sequence[Floats], skewed: Any, units: Any) -> list[Floats]:
    logs = (np.arcsinh(columns[index] / unit) for index, unit in zip(skewed, units, strict=True))
    return [*columns, *logs]


def _standardisation(values: Floats) -> tuple[float, float, float]:
    """Return the median, a robust spread, and the factor that then gives unit variance."""
    present = _present(values)
    low, median, high = np.quantile(present, [0.05, 0.5, 0.95])
    departures = np.abs(present[present != median] - median)
    if not len(departures):
        return median, 1.0, 0.0
    spread = (high - low) / _NORMAL_CENTRAL_RANGE if high > low else np.median(departures)
    return median, spread, 1 / _tamed(present, median, spread).std()


def _tamed(values: Floats, median: float, spread: float) -> Floats:
    with np.errstate(over="ignore"):
        scores = np.nan_to_num((values - median) / spread)
    excess = np.maximum(np.abs(scores) - _LINEAR_REACH, 0)
    # Twice a logarithm: even 1e300 lands within a few deviations of the linear range.
    return scores.clip(-_LINEAR_REACH, _LINEAR_REACH) + np.sign(scores) * np.log1p(np.log1p(excess))
