"""Names for the array types that the packages pass to each other, and two helpers for indices."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # A NumPy array or a SciPy CSR matrix, one row for each example.


def evenly(total: int, count: int) -> Ints:
    """Return up to `count` distinct indices, spread from the first to the last."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(np.int64)


def between(ascending: Ints, start: int, stop: int) -> Ints:
    return ascending[slice(*np.searchsorted(ascending, [start, stop]))]
