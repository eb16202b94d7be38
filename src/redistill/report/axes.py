"""An axis with round ticks, on which values lie at percentages."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    first: int  # In steps from zero.
    last: int
    step: float
    unit: str

    @classmethod
    def covering(cls, values: Iterable[float], *, unit: str = "") -> "Axis":
        """Return the tightest axis of a few round steps that holds every value.

        >>> [label for _, label in Axis.covering([-0.3, 1.2]).ticks]
        ['−0.5', '0.0', '0.5', '1.0', '1.5']
        """
        ordered = sorted(values)
        low, high = ordered[0], ordered[-1]
        if math.isclose(low, high, abs_tol=1e-300):
            margin = abs(low) / 10 or 1.0
            low, high = low - margin, high + margin
        least = (high - low) / MOST_STEPS
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
        return cls(math.floor(low / step), math.ceil(high / step), step, unit)

    def place(self, value: float) -> float:
        """Return where a value lies, from 0 at the first tick to 100 at the last."""
        return round(100 * (value / self.step - self.first) / (self.last - self.first), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [index * self.step for index in range(self.first, self.last + 1)]
        return [(self.place(value), self._spell(value)) for value in values]

    def _spell(self, value: float) -> str:
        decimals = max(0, -math.floor(math.log10(self.step) + 1e-9))
        text = f"{value:,.{decimals}f}" if 1e-4 <= self.step < 1e6 else _scientific(value)
        return text.replace("-", "−") + self.unit


def _scientific(value: float) -> str:
    return np.format_float_scientific(value, precision=11, trim="-", exp_digits=1) if value else "0"
