"""Which rows a sample speaks for.

Rows that came, or were relabelled, between the same two fits are a cohort. They have had the same
chances of being asked, so each cohort's drawn rows stand for it, and for no other.
"""

import numpy as np
import scipy

from redistill.arrays import Bools, Floats, Ints
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import TOO_LATE

FEWEST_DRAWN = 5  # To measure a cohort, unless it is too small to be due twice as many.
BY_CHANCE = 0.001


def is_relabelled(cohorts: Ints) -> Bools:
    """A fit gives new rows the next even number, and relabelled ones the odd one before it."""
    return cohorts % 2 == 1


def by_cohort(
    chances: Floats, cohorts: Ints, unmeasured: dict[int, float], is_open: Bools
) -> Floats:
    """Scale the drawn rows' `chances` to stand for their own cohort, and mark the rest too late.

    Args:
        unmeasured: For some cohorts, a share of their rows that the drawn ones cannot stand for.
        is_open: The rows that have no answer, of which that share is marked.
    """
    drawn = np.count_nonzero(chances)
    if drawn < FEWEST_ROWS or not (any(unmeasured.values()) or np.ptp(cohorts)):
        return chances
    for cohort in np.unique(cohorts).tolist():
        rows = np.flatnonzero(cohorts == cohort)
        own = rows[chances[rows] > 0]
        if len(own) < min(FEWEST_DRAWN, drawn * len(rows) / len(cohorts) / 2):
            chances[rows] = TOO_LATE
            continue
        late = rows[is_open[rows]][::-1][: round(unmeasured.get(cohort, 0) * len(rows))]
        chances[own] = (chances[own] * (1 / chances[own]).sum() / (len(rows) - len(late))).clip(
            max=1
        )
        chances[late] = TOO_LATE
    return chances


def missed_share(draw: Floats, is_drawn: Bools, was_reached: Bools) -> float:
    """Return the share of some rows that came after a uniform sample, where no run recorded that.

    Random questions follow the order of `draw`. So among the first and the last that were asked,
    any row that was not reached came later. A sample from elsewhere has no such order, but may
    leave one end of the file bare.
    """
    rows, share = np.flatnonzero(is_drawn), 0.0
    if len(rows) < FEWEST_ROWS / 2:
        return share
    first, last = draw[rows].min(), draw[rows].max()
    if (last - first) ** (len(rows) - 1) * len(rows) < BY_CHANCE:
        missed = np.count_nonzero((draw > first) & (draw < last) & ~was_reached)
        share = missed / (missed + len(rows))
    test = scipy.stats.kstest((rows + 0.5) / len(draw), "uniform")
    return float(share or test.statistic * (test.pvalue < BY_CHANCE))


def catching_up(draw: Floats, cohorts: Ints, is_drawn: Bools) -> Floats:
    """Reorder the random questions, so that they go first to the cohorts that have had fewest."""
    if not np.ptp(cohorts):
        return draw
    order, sizes = np.lexsort((draw, ~is_drawn, cohorts)), np.bincount(cohorts)
    ranks = np.argsort(order) - (sizes.cumsum() - sizes)[cohorts]
    return (ranks + 0.5) / sizes[cohorts]
