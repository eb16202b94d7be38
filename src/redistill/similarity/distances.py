"""Squared distances between rows, a block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix

WIDEST = 768
_CELLS_TOGETHER = 2**21


def as_points(features: Matrix) -> Floats:
    """Return dense float32 rows. Wider ones are folded to `WIDEST` columns by a count sketch.

    Runs store such rows, so each column's place and sign never change.
    """
    if (width := features.shape[1]) > WIDEST:
        mixed: Any = np.arange(1, width + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> 29)) * np.uint64(0xBF58476D1CE4E5B9) >> 32
        signs = np.where(mixed & 1, np.float32(1), np.float32(-1))
        places = ((mixed >> 1) % WIDEST).astype(np.int32)
        features = features @ sparse.csr_array((signs, (np.arange(width), places)), (width, WIDEST))
    return np.asarray(features.toarray() if sparse.issparse(features) else features, np.float32)


def quantised(points: Floats) -> tuple[Ints, Floats, Floats]:
    """Return one byte a number, and each column's `low` and `step`: a row is low + step * codes."""
    low, step = points.min(axis=0), np.ptp(points, axis=0) / 255 + np.float32(1e-12)
    codes, size = np.empty(points.shape, np.uint8), _CELLS_TOGETHER // WIDEST
    for start in range(0, len(points), size):
        codes[start : start + size] = np.rint((points[start : start + size] - low) / step)
    return codes, low, step


def blocks(queries: Floats, points: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield runs of the queries, each with its squared distances of shape (n_run, n_points)."""
    centre = points.mean(axis=0)  # Far from the origin, float32 would lose the small distances.
    points, step = points - centre, max(_CELLS_TOGETHER // max(points.shape), 1)
    squares = np.einsum("ij,ij->i", points, points)
    for start in range(0, len(queries), step):
        run = queries[start : start + step] - centre
        distances = (-2 * run) @ points.T
        distances += squares
        distances += np.einsum("ij,ij->i", run, run)[:, None]
        yield slice(start, start + len(run)), np.maximum(distances, 0, out=distances)
