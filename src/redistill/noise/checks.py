"""The arguments that all corruptions share."""

from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from redistill.arrays import Labels
from redistill.errors import InputError

Seed: TypeAlias = int | np.random.Generator | None


def check_rate(rate: float) -> None:
    """Refuse a rate that is not a share of the rows."""
    if not (isinstance(rate, Real) and 0 <= rate <= 1):
        raise InputError(f"rate must be between 0 and 1, such as 0.2 for 20%; got {rate!r}.")


def one_per_row(y: ArrayLike) -> Labels:
    """Return `y` as a flat array with at least one entry."""
    values = np.asarray(y)
    if values.ndim != 1 or not values.size:
        raise InputError(f"y must hold one value for each row; its shape is {values.shape}.")
    return values
