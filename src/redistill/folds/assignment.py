"""Folds that keep groups and copies together, and share each class out evenly."""

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.folds.duplicates import identical_rows, joined, near_copies

MOST_TARGETS_OF_COPIES = 3
LARGE_SHARE = 0.05


def cv_groups_of(
    features: Matrix,
    identical: Ints,
    rng: np.random.Generator,
    *,
    groups: Ints | None = None,
    labels: Ints | None = None,
    order: Ints | None = None,
) -> Ints:
    """Number, from 0, the sets of rows that must be held out together."""
    cv_groups = near_copies(features, identical, rng, labels, order)
    if groups is not None:
        cv_groups = joined(cv_groups, groups)
    return np.unique(cv_groups, return_inverse=True)[1]


def assign_folds(
    cv_groups: Ints, count: int, rng: np.random.Generator, *, labels: Ints | None = None
) -> Ints:
    """Return each row's fold. With fewer than `count` units there are fewer folds."""
    _, firsts, sizes = np.unique(cv_groups, return_index=True, return_counts=True)
    strata = np.zeros(len(sizes), int)
    if labels is not None:
        # Classes are ordered by their first row, so that their names do not matter.
        _, class_firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        strata = class_firsts[codes[firsts]]
    large = sizes > max(len(cv_groups) / (10 * count), 4)
    order = np.lexsort((rng.random(len(sizes)), strata))
    small = order[~large[order]]
    folds = np.empty(len(sizes), int)
    folds[small] = np.arange(len(small)) % count
    loads = np.bincount(folds[small], sizes[small], minlength=count)
    for group in sorted(np.flatnonzero(large), key=lambda group: -sizes[group]):
        folds[group] = loads.argmin()
        loads[folds[group]] += sizes[group]
    return np.unique(folds, return_inverse=True)[1][cv_groups]


def periods(times: Floats, groups: Ints | None, count: int) -> Ints:
    """Cut time into up to `count` runs of as many rows, the latest first. A group stays whole."""
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        times = (np.bincount(groups, times) / np.bincount(groups))[groups]
    later = len(times) - np.searchsorted(np.sort(times), times, side="right")
    return np.unique(later * count // len(times), return_inverse=True)[1]


def regression_cv_groups(
    points: Matrix, targets: Floats, weights: Floats, groups: Ints | None, rng: np.random.Generator
) -> Ints:
    """Number, from 0, the sets of rows that share a group or are copies of each other."""
    identical = identical_rows(points)
    # In a few columns many rows are near by chance. A near copy also has a copy of the target.
    copies = identical_rows(np.column_stack([cv_groups_of(points, identical, rng), targets]))
    cv_groups = _without_replicates(joined(identical, copies), targets, weights)
    if groups is None:
        return cv_groups
    groups = identical_rows(groups[:, None])
    cv_groups = joined(cv_groups, groups)
    # Inputs that recur from group to group can chain them all, leaving nothing to hold out.
    tolerable = max(2 * np.bincount(groups).max(), LARGE_SHARE * len(groups))
    return groups if cv_groups.max() == 0 or np.bincount(cv_groups).max() > tolerable else cv_groups


def _without_replicates(cv_groups: Ints, targets: Floats, weights: Floats) -> Ints:
    """Part the rows of an input that has many targets: those are measurements, not copies.

    Kept together, each level of a table of categories would be predicted from the other levels.
    """
    pairs = identical_rows(np.column_stack([cv_groups, targets]))
    group_of_pair = cv_groups[np.unique(pairs, return_index=True)[1]]
    commonest = np.zeros(cv_groups.max() + 1)
    np.maximum.at(commonest, group_of_pair, np.bincount(pairs, weights))
    varied = np.bincount(group_of_pair) > MOST_TARGETS_OF_COPIES
    measured = varied & (2 * commonest < np.bincount(cv_groups, weights))
    return np.unique(
        np.where(measured[cv_groups], len(cv_groups) + pairs, cv_groups), return_inverse=True
    )[1]
