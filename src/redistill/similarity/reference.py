"""A sample of the fitted rows, against which any row is found usual or not."""

from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Bools, Floats, Ints
from redistill.similarity.distances import blocks, quantised

SAMPLE_ROWS, NEIGHBOURS, FEWEST_ROWS = 2048, 8, 20
UNFAMILIAR_SHARE = 0.015  # Of new rows that are like the fitted ones.
CORE_SHARE, BROAD_SHARE, PEELS = 0.85, 0.1, 3
FENCE = 1.5  # Tukey's, in interquartile ranges of the log distance.


@dataclass(frozen=True, eq=False)
class Shift:
    """How a batch's inputs differ from the sample's."""

    auc: float  # Of the line that parts the two best, on held-out rows. 0.5 is no difference.
    p_value: float


@dataclass(frozen=True, eq=False)
class Reference:
    """A row's distance is its mean squared distance to its nearest few of the sample."""

    codes: Ints  # (n_sample, n_features) of uint8. A row is `low + step * codes`.
    low: Floats
    step: Floats
    is_core: Bools  # The sample less its outliers, even where they are many and alike.
    farthest: float  # From the sample, for a row to be familiar.
    usual: float  # The median distance from the core.
    fence: float  # From the core, beyond which a row is an outlier.

    @classmethod
    def of(cls, sample: Floats) -> "Reference":
        """`sample` holds distinct rows: at least `FEWEST_ROWS`, and drawn at random."""
        codes, low, step = quantised(sample)
        distances = np.vstack([block for _, block in blocks(sample, low + step * codes)])
        np.fill_diagonal(distances, np.inf)
        # Foreign rows vouch for each other as neighbours, but are far from a tenth of all rows.
        broad = int(BROAD_SHARE * len(sample))
        from_core = np.partition(distances, broad, axis=1)[:, broad].copy()
        for _ in range(PEELS):
            is_core = from_core <= np.quantile(from_core, CORE_SHARE)
            from_core = _mean_of_nearest(distances[:, is_core])
        first, middle, third = np.quantile(np.log(from_core), [0.25, 0.5, 0.75])
        fence = np.exp(third + FENCE * max(third - first, 0.05))
        farthest = np.quantile(_mean_of_nearest(distances), 1 - UNFAMILIAR_SHARE, method="higher")
        return cls(codes, low, step, is_core, float(farthest), float(np.exp(middle)), float(fence))

    @property
    def sample(self) -> Floats:
        return self.low + self.step * self.codes

    def is_unfamiliar(self, points: Floats) -> Bools:
        return _distances(points, self.sample) > self.farthest

    def outliers(self, points: Floats, sampled: Ints | None = None) -> tuple[Ints, Floats]:
        """Return the rows beyond the fence, and one less the usual distance as a share of theirs.

        `sampled` says which of the points are the sample, as none is its own neighbour.
        """
        own = None if sampled is None else sampled[self.is_core]
        distances = _distances(points, self.sample[self.is_core], own)
        rows = np.flatnonzero(distances > self.fence)
        return rows, 1 - self.usual / distances[rows]

    def shift(self, points: Floats) -> Shift | None:
        """Part the even rows of each by their means, and test that on the odd ones."""
        if len(points) < FEWEST_ROWS:
            return None
        sample = self.sample
        spread = sample.var(axis=0)
        gap = points[::2].mean(axis=0) - sample[::2].mean(axis=0)
        direction = gap / (spread + 0.1 * spread.mean() + 1e-12)
        new, old = points[1::2] @ direction, sample[1::2] @ direction
        test = scipy.stats.mannwhitneyu(new, old, alternative="greater", method="asymptotic")
        return Shift(float(test.statistic / len(new) / len(old)), float(test.pvalue))


def _distances(points: Floats, sample: Floats, own: Ints | None = None) -> Floats:
    """`own` gives each of the sample's rows among the points."""
    found = np.empty(len(points), np.float32)
    for run, block in blocks(points, sample):
        if own is not None:
            inside = np.flatnonzero((run.start <= own) & (own < run.stop))
            block[own[inside] - run.start, inside] = np.inf
        found[run] = _mean_of_nearest(block)
    return found


def _mean_of_nearest(distances: Floats) -> Floats:
    """This reorders each row of `distances`."""
    distances.partition(NEIGHBOURS - 1, axis=1)
    return distances[:, :NEIGHBOURS].mean(axis=1) + np.float32(1e-12)
