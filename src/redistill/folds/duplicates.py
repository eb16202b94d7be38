"""Rows that repeat each other, exactly or nearly.

A copy of a row carries a copy of its label, so a model that has seen one confirms the
other, right or wrong. Such rows must be held out together.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from redistill.arrays import Floats, Ints, Labels, Matrix, evenly
from redistill.parallel import each

BLOCK = 256
SKETCH_WIDTH = 48
TREES = 3
LEAF = 96
# Two rows are near copies when their squared distance is under NEAR times that from either
# to its REFERENCE-th neighbour. A gap, unlike a radius, means the same in every dimension.
NEAR = 0.06
REFERENCE = 8
FEW_INPUTS, SAMPLED_ROWS = 50, 2000
TWINS = 0.2  # What a row would have by chance, were the columns independent.


def fingerprints(features: Matrix) -> Ints:
    """Hash each row to 64 bits, alike in every process and for dense and sparse input."""
    salts = np.random.default_rng(0).integers(2**64, size=features.shape[1], dtype=np.uint64) | 1

    def mixed(values: Floats) -> Ints:
        bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # Adding zero turns −0 into 0.
        bits ^= bits >> 32
        return bits

    if sparse.issparse(features):
        features = features.tocsr(copy=True)
        features.sum_duplicates()
        totals = np.zeros(features.nnz + 1, np.uint64)
        np.cumsum(mixed(features.data) * salts[features.indices], out=totals[1:])
        return np.diff(totals[features.indptr])
    blocks = (features[first : first + BLOCK] for first in range(0, len(features), BLOCK))
    is_wide = features.shape[1] > BLOCK
    return np.concatenate([*each(lambda rows: mixed(rows) @ salts, blocks, is_worth_it=is_wide)])


def identical_rows(features: Matrix) -> Ints:
    """Number the distinct rows from 0."""
    return np.unique(fingerprints(features), return_inverse=True)[1]


def are_replicates(distinct: Matrix, rows: int) -> bool:
    """Whether `rows` rows share these `distinct` inputs by chance, as those of a few categories do.

    Each is then an observation of its own, and no copy.
    """
    if distinct.shape[0] <= min(rows / 10, FEW_INPUTS):
        return True
    if distinct.shape[0] == rows or distinct.shape[1] > BLOCK:
        return False
    some = distinct[evenly(distinct.shape[0], SAMPLED_ROWS)]
    some = some.toarray() if sparse.issparse(some) else some
    shares = (np.unique(column, return_counts=True)[1] / len(some) for column in some.T)
    return bool(some.shape[1] > 1 and np.prod([one @ one for one in shares]) * rows >= TWINS)


def copies_of(features: Matrix) -> Ints | None:
    """Number the distinct rows from 0, unless they are replicates."""
    _, firsts, identical = np.unique(fingerprints(features), return_index=True, return_inverse=True)
    is_few = len(firsts) < len(identical) and (
        features.shape[1] <= BLOCK or len(firsts) <= FEW_INPUTS
    )
    return None if is_few and are_replicates(features[firsts], len(identical)) else identical


def near_copies(
    features: Matrix,
    identical: Ints,
    rng: np.random.Generator,
    labels: Ints | None = None,
    order: Ints | None = None,
) -> Ints:
    """Give one number to rows that are identical or nearly so.

    A small, tight class looks like a set of copies. With `labels`, near copies that make
    up most of a class are left apart, so that the class can still be learned. With `order`,
    the rows are `features[order]`.
    """
    firsts = np.unique(identical, return_index=True)[1]
    if len(firsts) <= 2 * REFERENCE:
        return identical
    sketch = _sketch(features, rng)[firsts if order is None else order[firsts]]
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
    return sparse.csgraph.connected_components(links, directed=False)[1]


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


@dataclass(frozen=True, eq=False)
class Distinct:
    """The distinct rows of positive weight, in order of first appearance."""

    rows: Ints  # Where each first appears.
    weights: Floats  # Summed over its repeats.
    indices: Ints  # For each original row, its place here; −1 if no repeat of it has weight.

    def of(self, values: Matrix) -> Matrix:
        """Keep the distinct rows of `values`, without a copy if that is all of them."""
        return values if len(self.rows) == len(self.indices) else values[self.rows]


def distinct_rows(
    features: Matrix, targets: Labels, weights: Floats | None, groups: Ints | None = None
) -> Distinct:
    """Merge the rows that have the same input, the same targets and the same group."""
    labels = np.column_stack([targets] if groups is None else [targets, groups])
    codes = identical_rows(labels)
    if codes.max() + 1 < len(codes):
        codes = identical_rows(np.column_stack([codes, identical_rows(features)]))
    codes = pd.factorize(codes)[0]
    totals = np.bincount(codes, weights).astype(float)
    kept = totals > 0
    indices = np.where(kept, np.cumsum(kept) - 1, -1)[codes]
    return Distinct(np.unique(codes, return_index=True)[1][kept], totals[kept], indices)
