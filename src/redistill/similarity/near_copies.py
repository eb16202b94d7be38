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
_COMPARED_WHOLE, _ROWS_OF_ANCHOR, _MOST_ANCHORS, _LARGEST_CELL = 4096, 128, 256, 1024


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
    is_few = len(points) * len(queries) <= _COMPARED_WHOLE**2
    everything = np.arange(len(queries)), np.arange(len(points))
    for asking, members in [everything] if is_few else _cells(points, queries, 3):
        for run, distances in blocks(queries[asking], points[members]):
            rows, each = asking[run], np.arange(len(distances))
            if is_own:
                distances[each, each + run.start] = np.inf
            (best, closest), *_, (_, last) = _nearest(distances, NEIGHBOUR)
            nearest[rows] = np.where(closest < least[rows], members[best], nearest[rows])
            least[rows] = np.minimum(least[rows], closest)
            reach[rows] = np.minimum(reach[rows], last)
    usual = np.median(reach[known]) if (known := np.isfinite(reach)).any() else 0.0
    reach = np.minimum(reach, reach[nearest]) if is_own else reach
    ratios = least / (np.maximum(np.nan_to_num(reach, posinf=0), LEAST_REACH * usual) + 1e-12)
    rows = np.flatnonzero(ratios < NEAR)
    pairs = np.column_stack([rows, nearest[rows]])
    pairs, firsts = np.unique(-np.sort(-pairs) if is_own else pairs, axis=0, return_index=True)
    return Copies(pairs[:, 0], pairs[:, 1], 1 - ratios[rows[firsts]])


def _cells(points: Floats, queries: Floats, overlap: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield queries with the points that share one of their `overlap` nearest anchors.

    A large cell is divided again, so the work for each row stays level as the rows grow.
    """
    count = np.clip(len(points) // _ROWS_OF_ANCHOR, 2 * overlap, _MOST_ANCHORS)
    # In an order of their content, so that the order of the file does not matter.
    order = np.argsort(points @ np.linspace(1, 2, points.shape[1], dtype=np.float32))
    anchors = points[order[evenly(len(points), count)]]
    cells = _by_anchor(points, anchors, overlap)
    askers = cells if queries is points else _by_anchor(queries, anchors, overlap)
    for asking, members in zip(askers, cells, strict=True):
        if len(asking) and _LARGEST_CELL < len(members) < len(points) / 4:
            own = points[members]
            inner = _cells(own, own if queries is points else queries[asking], 2)
            yield from ((asking[rows], members[others]) for rows, others in inner)
        elif len(members) > NEIGHBOUR:
            yield asking, members


def _by_anchor(points: Floats, anchors: Floats, overlap: int) -> list[Ints]:
    """Return each anchor's rows."""
    chosen = np.concatenate(
        [
            np.column_stack([places for places, _ in _nearest(distances, overlap)]).ravel()
            for _, distances in blocks(points, anchors)
        ]
    ).astype(np.int16)
    ends = np.bincount(chosen, minlength=len(anchors)).cumsum()
    return np.split(np.argsort(chosen, kind="stable") // overlap, ends[:-1])


def _nearest(distances: Floats, count: int) -> Iterator[tuple[Ints, Floats]]:
    """Yield each row's least distances and their places, in turn. It is quicker than partition."""
    rows = np.arange(len(distances))
    for _ in range(count):
        places = distances.argmin(axis=1)
        yield places, distances[rows, places]
        distances[rows, places] = np.inf
