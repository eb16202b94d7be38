"""An axis with round ticks, on which values lie at percentages."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from redistill.report.numerals import power_of_ten

MOST_STEPS = 5
MOST_LEVEL_CHARACTERS = 35
_SUFFIXES = {0: "", 3: "k", 6: "M", 9: "B"}


@dataclass(frozen=True)
class Axis:
    first: int  # In steps from zero.
    last: int
    step: float
    unit: str

    @classmethod
    def covering(cls, values: Iterable[float], *, unit: str = "", least: float = 0.0) -> "Axis":
        """Return the tightest axis of a few round steps that holds every value, and spans `least`.

        >>> [label for _, label in Axis.covering([-0.3, 1.2]).ticks]
        ['−0.5', '0.0', '0.5', '1.0', '1.5']
        """
        ordered = sorted(values)
        low, high = ordered[0], ordered[-1]
        if (lacking := least - (high - low)) > 0:
            low, high = low - lacking / 2, high + lacking / 2
        if math.isclose(low, high, abs_tol=1e-300):
            margin = abs(low) / 10 or 1.0
            low, high = low - margin, high + margin
        shortest = (high - low) / MOST_STEPS
        power = 10.0 ** math.floor(math.log10(shortest))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= shortest)
        return cls(math.floor(low / step), math.ceil(high / step), step, unit)

    def place(self, value: float) -> float:
        """Return where a value lies, from 0 at the first tick to 100 at the last."""
        return round(100 * (value / self.step - self.first) / (self.last - self.first), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [index * self.step for index in range(self.first, self.last + 1)]
        return [(self.place(value), self._spell(value)) for value in values]

    @property
    def level_ticks(self) -> list[tuple[float, str]]:
        """Side by side on a phone, only the ends have room for long labels."""
        ticks = self.ticks
        is_crowded = len(ticks) * max(len(label) for _, label in ticks) > MOST_LEVEL_CHARACTERS
        return [ticks[0], ticks[-1]] if is_crowded else ticks

    def _spell(self, value: float) -> str:
        """Keep it short enough for a phone.

        >>> [Axis.covering([0, top]).ticks[3][1] for top in (9e-5, 0.5, 45_000)]
        ['6×10⁻⁵', '0.3', '30k']
        """
        size = math.floor(math.log10(max(-self.first, self.last) * self.step) + 1e-9)
        power = 0 if -3 < size < 4 else size // 3 * 3 if 0 < size < 12 else size - (size < 0)
        if power and not value:
            return "0" + self.unit
        decimals = max(0, power - math.floor(math.log10(self.step) + 1e-9))
        digits = f"{value / 10.0**power:,.{decimals}f}".replace("-", "−")
        return digits + _SUFFIXES.get(power, power_of_ten(power)) + self.unit
