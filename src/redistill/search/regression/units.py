"""Which rows must be held out together when the target is a number."""

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.search.duplicates import identical_rows, joined
from redistill.search.folds import units_of

MOST_TARGETS_OF_COPIES = 3
LARGE_SHARE = 0.05


def regression_units(
    points: Matrix, targets: Floats, weights: Floats, groups: Ints | None, rng: np.random.Generator
) -> Ints:
    """Number, from 0, the sets of rows that share a group or are copies of each other."""
    identical = identical_rows(points)
    # In a few columns many rows are near by chance. A near copy also has a copy of the target.
    copies = identical_rows(np.column_stack([units_of(points, identical, rng), targets]))
    units = _without_replicates(joined(identical, copies), targets, weights)
    if groups is None:
        return units
    groups = identical_rows(groups[:, None])
    units = joined(units, groups)
    # Inputs that recur from group to group can chain them all, leaving nothing to hold out.
    tolerable = max(2 * np.bincount(groups).max(), LARGE_SHARE * len(groups))
    return groups if units.max() == 0 or np.bincount(units).max() > tolerable else units


def _without_replicates(units: Ints, targets: Floats, weights: Floats) -> Ints:
    """Part the rows of an input that has many targets: those are measurements, not copies.

    Kept together, each level of a table of categories would be predicted from the other levels.
    """
    pairs = identical_rows(np.column_stack([units, targets]))
    unit_of_pair = units[np.unique(pairs, return_index=True)[1]]
    commonest = np.zeros(units.max() + 1)
    np.maximum.at(commonest, unit_of_pair, np.bincount(pairs, weights))
    varied = np.bincount(unit_of_pair) > MOST_TARGETS_OF_COPIES
    measured = varied & (2 * commonest < np.bincount(units, weights))
    return np.unique(np.where(measured[units], len(units) + pairs, units), return_inverse=True)[1]
