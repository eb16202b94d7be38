"""Each target as a small interval, so that repeated and continuous values share one likelihood.

Counts, ratings and a heap of zeros have no density. A model that gave them one would shrink
onto the heap, and call every other value an error.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Bools, Floats

RESOLUTION = 1e-4  # In spreads. No cell is narrower.
HEAP_ROWS, HEAP_SHARE = 5, 0.01  # A value that has both is a heap.
# So many rows that behave alike are a feature of the target, and no accident.
MODE_SHARE = 0.15
FAR = 3.0  # In spreads from the median.


def centre_and_spread(targets: Floats) -> tuple[float, float]:
    """Return the median, and a positive deviation that neither wild values nor a heap upset."""
    centre = float(np.median(targets))
    distances = abs(targets[targets != centre] - centre)
    return centre, float(np.median(distances) / scipy.special.ndtri(0.75)) if distances.size else 1


@dataclass(frozen=True, eq=False)
class Cells:
    """Intervals in units of `spread` from `centre`, and their chances whatever the input."""

    centre: float
    spread: float
    values: Floats
    ends: Floats  # (2, n). A heap at either extreme stands for all that lies beyond it.
    widths: Floats
    is_zero: Bools  # In a heap at zero.
    is_heaped: Bools
    far: Floats  # Rises from 0 to 1 as a value leaves the others behind.
    # (4, n): as another row's target, a far heap such as −999, another far value, and any number.
    as_error: Floats

    @classmethod
    def of(cls, targets: Floats) -> "Cells":
        centre, spread = centre_and_spread(targets)
        values = ((targets - centre) / spread).clip(-(RESOLUTION**-3), RESOLUTION**-3)
        levels, at, counts = np.unique(values, return_inverse=True, return_counts=True)
        fewest = max(HEAP_ROWS, HEAP_SHARE * len(values))
        # A round number that many were rounded to reaches as far as the next that is common.
        heaped, common, widths = counts >= fewest, counts >= fewest / 3, _gaps(levels)
        widths[heaped] = _gaps(levels[common])[heaped[common]]
        smoothed = _smoothed(levels, widths, np.minimum(counts, fewest))
        shares = np.where(heaped, counts, smoothed) / len(values)
        ends = np.array([levels - widths / 2, levels + widths / 2])
        ends[0, 0] -= heaped[0] / RESOLUTION
        ends[1, -1] += heaped[-1] / RESOLUTION

        is_zero = heaped & (levels == -centre / spread)
        # What lies within a mode is not far, unless it is one value over and over.
        bulk = abs(np.quantile(values, [MODE_SHARE, 1 - MODE_SHARE])).clip(1)
        distances = abs(levels) / np.where(heaped, 1, bulk[(levels > 0).astype(int)])
        far = scipy.special.expit(FAR * (distances - FAR)) * ~is_zero
        parts = np.array([1 - far * heaped, far * heaped, far * ~heaped])
        parts *= shares / parts[:, at].mean(axis=1, keepdims=True).clip(HEAP_SHARE)
        # The logarithm of a wild number has the tails of a Cauchy distribution.
        wild = widths / (np.pi * FAR * (1 + (np.arcsinh(levels) / FAR) ** 2) * np.hypot(1, levels))
        marks = is_zero[at], heaped[at], far[at]
        as_error = np.vstack([parts, wild])[:, at]
        return cls(centre, spread, values, ends[:, at], widths[at], *marks, as_error)

    def by_rank(self, predicted: Floats) -> Floats:
        """Return each cell's chance if a Gaussian copula joins the bulk of them to `predicted`."""
        bulk, rank, chances = self.far < 0.5, scipy.stats.rankdata, np.zeros(len(predicted))
        values, count = self.values[bulk], bulk.sum()
        below = np.array([rank(values, "min") - 1, rank(values, "max")]) / count
        own, other = scipy.special.ndtri(
            [below.mean(axis=0), (rank(predicted[bulk]) - 0.5) / count]
        )
        correlation = own @ other / (np.linalg.norm(own) * np.linalg.norm(other) + RESOLUTION)
        scores = (scipy.special.ndtri(below) - correlation * other) / np.sqrt(1 - correlation**2)
        low, high = scipy.special.ndtr(scores)
        shares = self.as_error[0, bulk] / (1 - self.far[~self.is_heaped].sum() / len(bulk))
        chances[bulk] = shares * (high - low) / (below[1] - below[0])
        return chances


def _gaps(levels: Floats) -> Floats:
    """Return each value's distance to the nearest other, up to one spread."""
    gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
    return np.minimum(gaps[:-1], gaps[1:]).clip(max=1).clip(RESOLUTION * np.hypot(1, levels))


def _smoothed(levels: Floats, widths: Floats, counts: Floats) -> Floats:
    """Return the rows that each cell would hold, judged by the spacing of the values around it."""
    places, last = np.arange(len(levels)), len(levels) - 1
    reach = (np.minimum(places, last - places) // 2).clip(1, int(np.sqrt(len(levels))) + 1)
    low, high = (places - reach).clip(0), (places + reach).clip(max=last)
    below = np.cumsum(counts) - counts / 2
    others = np.maximum(below[high] - below[low] - 1, 0.5)  # A row is no evidence for itself.
    return others * widths / np.maximum(levels[high] - levels[low], widths)
