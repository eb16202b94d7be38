"""Each target as a small interval, so that repeated and continuous values share one likelihood.

Counts, ratings and a heap of zeros have no density. A model that gave them one would shrink
onto the heap, and call every other value an error.
"""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats

NORMAL_DECILE_RANGE = 2.563
HALF_WIDTH = 1e-5
LEAST_HEAP = 0.01
FEWEST_IN_HEAP = 5
LARGE_HEAP = 0.15
# Far enough to stand for "or beyond" under any sound target's scatter.
OPEN_END = 1e3
WILD_WIDTH = 3.0
DENSITY_NODES = 256


def spread_of(values: Floats) -> float:
    """Return a positive measure of spread that a few wild values do not move."""
    low, high = np.quantile(values, [0.1, 0.9])
    if high > low:
        return float(high - low) / NORMAL_DECILE_RANGE
    gaps = abs(values[values != low] - low)
    return float(np.median(gaps)) if gaps.size else 1.0


@dataclass(frozen=True, eq=False)
class Cells:
    """Intervals in units of `spread` from `centre`, with their chances as gross errors."""

    centre: float
    spread: float
    values: Floats
    ends: Floats  # (2, n). A heap at either extreme stands for all that lies beyond it.
    dominated: bool  # Whether one value, such as zero among amounts, towers over the others.
    log_misplaced: Floats  # The cell's share of all targets.
    log_wild: Floats  # Its chance under a wide Cauchy distribution.

    @classmethod
    def of(cls, targets: Floats) -> "Cells":
        centre, spread = float(np.median(targets)), spread_of(targets)
        values = ((targets - centre) / spread).clip(-1e9, 1e9)
        levels, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
        heaped = counts >= max(FEWEST_IN_HEAP, LEAST_HEAP * len(values))
        gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
        reach = np.minimum(gaps[:-1], gaps[1:]).clip(2 * HALF_WIDTH, 2) / 2
        reach[~heaped] = HALF_WIDTH
        misplaced = np.where(heaped, counts / len(values), 2 * reach * _density(values, levels))
        wild = 2 * reach / (np.pi * WILD_WIDTH * (1 + (levels / WILD_WIDTH) ** 2))
        ends = np.array([levels - reach, levels + reach])
        ends[0, 0] -= OPEN_END * heaped[0]
        ends[1, -1] += OPEN_END * heaped[-1]
        commonest = np.sort(np.append(counts, 0))[-2:]
        large = commonest[1] >= max(LARGE_HEAP * len(values), 2 * commonest[0])
        proba = np.log([misplaced, wild])[:, indices]
        return cls(centre, spread, values, ends[:, indices], bool(large), *proba)


def _density(values: Floats, at: Floats) -> Floats:
    width = len(values) ** -0.2
    nodes = np.quantile(values, np.linspace(0, 1, min(len(values), DENSITY_NODES)))
    density = np.exp(-(((nodes[:, None] - nodes) / width) ** 2) / 2).mean(axis=1)
    return np.interp(at, nodes, density) / (width * np.sqrt(2 * np.pi))
