"""Folds that keep groups and copies together, and share each class out evenly."""

import numpy as np

from redistill.arrays import Ints, Matrix
from redistill.search.duplicates import joined, near_copies


def units_of(
    features: Matrix,
    identical: Ints,
    rng: np.random.Generator,
    *,
    groups: Ints | None = None,
    labels: Ints | None = None,
    order: Ints | None = None,
) -> Ints:
    """Number, from 0, the sets of rows that must be held out together."""
    units = near_copies(features, identical, rng, labels, order)
    if groups is not None:
        units = joined(units, groups)
    return np.unique(units, return_inverse=True)[1]


def assign_folds(
    units: Ints, count: int, rng: np.random.Generator, *, labels: Ints | None = None
) -> Ints:
    """Return each row's fold. With fewer than `count` units there are fewer folds."""
    _, firsts, sizes = np.unique(units, return_index=True, return_counts=True)
    strata = np.zeros(len(sizes), int)
    if labels is not None:
        # Classes are ordered by their first row, so that their names do not matter.
        _, class_firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        strata = class_firsts[codes[firsts]]
    large = sizes > max(len(units) / (10 * count), 4)
    order = np.lexsort((rng.random(len(sizes)), strata))
    small = order[~large[order]]
    folds = np.empty(len(sizes), int)
    folds[small] = np.arange(len(small)) % count
    loads = np.bincount(folds[small], sizes[small], minlength=count)
    for unit in sorted(np.flatnonzero(large), key=lambda unit: -sizes[unit]):
        folds[unit] = loads.argmin()
        loads[folds[unit]] += sizes[unit]
    return np.unique(folds, return_inverse=True)[1][units]
