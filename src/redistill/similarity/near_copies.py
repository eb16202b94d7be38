"""Rows that are much nearer to one other row than to the rest of their neighbours.

A gap, unlike a radius, tells an edited copy from two rows of a crowded topic.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Bools, Floats, Ints, evenly
from redistill.similarity.distances import blocks

NEAR = 0.4  # The most that the nearest row's squared distance may be, as a share of the reach.
NEIGHBOUR = 4  # A row's reach is its squared distance to this neighbour,
LEAST_REACH = 0.25  # or this share of the median reach, so that a crowd of copies is found too.
SHARED_WORDING = 0.75  # As a Dice coefficient.
FEWEST_ROWS = 20
_COMPARED_WHOLE, _ROWS_OF_ANCHOR, _MOST_ANCHORS, _CELLS_OF_ROW = 4096, 128, 2048, 3


@dataclass(frozen=True, eq=False)
class Copies:
    rows: Ints
    originals: Ints
    closeness: Floats  # From 1 − NEAR to 1.

    def among(self, kept: Bools) -> "Copies":
        return Copies(self.rows[kept], self.originals[kept], self.closeness[kept])


def are_worded_alike(first: str, second: str) -> bool:
    """Whether two texts share most of their runs of three letters, and not just their meaning.

    >>> are_worded_alike("GREAT!!!", "Fantastic!!!"), are_worded_alike("Is it on?", "is it  on?")
    (False, True)
    """
    texts = (f" {' '.join(text.casefold().split())} " for text in (first, second))
    one, other = ({text[at : at + 3] for at in range(len(text) - 2)} for text in texts)
    return 2 * len(one & other) >= SHARED_WORDING * (len(one) + len(other))


def near_copies(points: Floats, queries: Floats | None = None) -> Copies:
    """Find the queries that nearly copy one of the distinct `points`.

    Without queries, find such pairs among the points, and give the later row of each as the copy.
    """
    is_own = queries is None
    queries = points if queries is None else queries
    if len(points) < FEWEST_ROWS or not len(queries):
        return Copies(np.arange(0), np.arange(0), np.zeros(0))
    nearest, (least, reach) = np.zeros(len(queries), int), np.full((2, len(queries)), np.inf)
    for asking, members in _cells(points, queries):
        for run, distances in blocks(queries[asking], points[members]):
            rows, each = asking[run], np.arange(len(distances))
            if is_own:
                distances[each, each + run.start] = np.inf
            best = distances.argmin(axis=1)
            closest = distances[each, best]
            nearest[rows] = np.where(closest < least[rows], members[best], nearest[rows])
            least[rows] = np.minimum(least[rows], closest)
            distances.partition(NEIGHBOUR - 1, axis=1)
            reach[rows] = np.minimum(reach[rows], distances[:, NEIGHBOUR - 1])
    usual = np.median(reach[known]) if (known := np.isfinite(reach)).any() else 0.0
    reach = np.minimum(reach, reach[nearest]) if is_own else reach
    ratios = least / (np.maximum(np.nan_to_num(reach, posinf=0), LEAST_REACH * usual) + 1e-12)
    rows = np.flatnonzero(ratios < NEAR)
    pairs = np.column_stack([rows, nearest[rows]])
    pairs, firsts = np.unique(-np.sort(-pairs) if is_own else pairs, axis=0, return_index=True)
    return Copies(pairs[:, 0], pairs[:, 1], 1 - ratios[rows[firsts]])


def _cells(points: Floats, queries: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Yield queries with the points to compare them with: all, or those that share an anchor."""
    if len(points) * len(queries) <= _COMPARED_WHOLE**2:
        yield np.arange(len(queries)), np.arange(len(points))
        return
    count = np.clip(len(points) // _ROWS_OF_ANCHOR, 2 * _CELLS_OF_ROW, _MOST_ANCHORS)
    # In an order of their content, so that the order of the file does not matter.
    order = np.argsort(points @ np.linspace(1, 2, points.shape[1], dtype=np.float32))
    anchors = points[order[evenly(len(points), count)]]
    cells = _by_anchor(points, anchors)
    asking = cells if queries is points else _by_anchor(queries, anchors)
    yield from (pair for pair in zip(asking, cells, strict=True) if len(pair[1]) > NEIGHBOUR)


def _by_anchor(points: Floats, anchors: Floats) -> list[Ints]:
    """Return each anchor's rows. A row goes to its few nearest."""
    chosen = np.concatenate(
        [
            distances.argpartition(_CELLS_OF_ROW, axis=1)[:, :_CELLS_OF_ROW].ravel()
            for _, distances in blocks(points, anchors)
        ]
    )
    ends = np.bincount(chosen, minlength=len(anchors)).cumsum()
    return np.split(np.argsort(chosen, kind="stable") // _CELLS_OF_ROW, ends[:-1])
