"""Rows that repeat each other, exactly or nearly.

A copy of a row carries a copy of its label, so a model that has seen one confirms the
other, right or wrong. Such rows must be held out together.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from redistill.arrays import Floats, Ints, Matrix

SKETCH_WIDTH = 48
TREES = 3
LEAF = 96
# Two rows are near copies when their squared distance is under NEAR times that from either
# to its REFERENCE-th neighbour. A gap, unlike a radius, means the same in every dimension.
NEAR = 0.06
REFERENCE = 8


def identical_rows(features: Matrix) -> Ints:
    """Number the distinct rows from 0, in order of first appearance."""
    if sparse.issparse(features):
        features = features.tocsr(copy=True)
        features.sum_duplicates()
        features.eliminate_zeros()
        ends = zip(features.indptr[:-1], features.indptr[1:], strict=True)
        keys = (features.indices[a:b].tobytes() + features.data[a:b].tobytes() for a, b in ends)
    else:
        keys = ((row + 0.0).tobytes() for row in features)  # Adding zero turns −0 into 0.
    seen: dict[int, int] = {}
    return np.array([seen.setdefault(hash(key), len(seen)) for key in keys])


def near_copies(
    features: Matrix, identical: Ints, rng: np.random.Generator, labels: Ints | None = None
) -> Ints:
    """Give one number to rows that are identical or nearly so.

    A small, tight class looks like a set of copies. With `labels`, near copies that make
    up most of a class are left apart, so that the class can still be learned.
    """
    firsts = np.unique(identical, return_index=True)[1]
    if len(firsts) <= 2 * REFERENCE:
        return identical
    sketch = _sketch(features, rng)[firsts]
    pairs = np.hstack([_close_pairs(sketch, rng) for _ in range(TREES)])
    near = _components(pairs, len(firsts))[identical]
    if labels is None:
        return near
    _, cell, counts = np.unique(
        near.astype(np.int64) * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
    )
    dominant = (counts[cell] > 1) & (2 * counts[cell] > np.bincount(labels)[labels])
    return np.where(np.isin(near, near[dominant]), len(firsts) + identical, near)


def joined(first: Ints, second: Ints) -> Ints:
    """Number the sets of rows that are connected by sharing either number."""
    offset = first.max() + 1
    return _components(np.vstack([first, offset + second]), offset + second.max() + 1)[first]


def _components(pairs: Ints, count: int) -> Ints:
    links = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _sketch(features: Matrix, rng: np.random.Generator) -> Floats:
    if features.shape[1] > SKETCH_WIDTH:
        shape = (features.shape[1], SKETCH_WIDTH)
        features = features @ rng.standard_normal(shape, dtype=np.float32)
    sketch = np.array(features.toarray() if sparse.issparse(features) else features, float)
    return sketch - sketch.mean(axis=0)


def _close_pairs(sketch: Floats, rng: np.random.Generator) -> Ints:
    """Halve the rows along random directions, and compare all pairs within each leaf."""
    found, pending = [], [np.arange(len(sketch))]
    while pending:
        members = pending.pop()
        points = sketch[members]
        if len(members) > LEAF:
            half = len(members) // 2
            order = np.argpartition(points @ rng.standard_normal(points.shape[1]), half)
            pending += [members[order[:half]], members[order[half:]]]
            continue
        products = points @ points.T
        distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
        reach = NEAR * np.partition(distances, REFERENCE, axis=1)[:, REFERENCE]
        close = np.triu(distances < np.minimum.outer(reach, reach), 1)
        found.append(members[np.array(np.nonzero(close))])
    return np.hstack(found)
