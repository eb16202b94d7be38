"""Corrupt numeric targets. Sizes are in standard deviations of the clean targets."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.noise.checks import Seed, check_rate, one_per_row


def add_noise(
    y: ArrayLike, rate: float, *, scale: float = 1.0, random_state: Seed = None
) -> Floats:
    """Add Gaussian noise of `scale` standard deviations to a share `rate` of the rows.

    A rate of 1 is the noise model of the paper's linear regression.
    """
    targets, rng = _copy(y), np.random.default_rng(random_state)
    rows = _choose(len(targets), rate, rng)
    targets[rows] += _size(targets, scale) * rng.standard_normal(len(rows))
    return targets


def add_gross_errors(
    y: ArrayLike, rate: float, *, scale: float = 3.0, random_state: Seed = None
) -> Floats:
    """Move a share `rate` of the rows up or down, by `scale` to twice `scale` deviations."""
    targets, rng = _copy(y), np.random.default_rng(random_state)
    rows = _choose(len(targets), rate, rng)
    moves = rng.choice([-1, 1], len(rows)) * rng.uniform(1, 2, len(rows))
    targets[rows] += _size(targets, scale) * moves
    return targets


def swap_targets(y: ArrayLike, rate: float, *, random_state: Seed = None) -> Floats:
    """Pass targets round among a share `rate` of the rows, so that each gets another row's.

    These gross errors cannot be seen in the targets alone, whose values stay the same.

    >>> swap_targets([1.0, 2.0], 1.0).tolist()
    [2.0, 1.0]
    """
    targets = _copy(y)
    rows = _choose(len(targets), rate, np.random.default_rng(random_state))
    targets[rows] = targets[np.roll(rows, 1)]
    return targets


def _copy(y: ArrayLike) -> Floats:
    values = one_per_row(y)
    try:
        targets = values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers for this kind of corruption: {error}") from error
    if not np.isfinite(targets).all():
        position = int(np.argmin(np.isfinite(targets)))
        raise InputError(f"y[{position}] is {targets[position]}. Targets must be finite numbers.")
    return targets


def _choose(rows: int, rate: float, rng: np.random.Generator) -> Ints:
    check_rate(rate)
    return rng.permutation(rows)[: round(rate * rows)]


def _size(targets: Floats, scale: float) -> float:
    if not (isinstance(scale, Real) and 0 < scale < np.inf):
        raise InputError(f"scale must be a finite number above 0; got {scale!r}.")
    if not np.ptp(targets) > 0:
        raise InputError("All targets are equal, so there is no spread to scale the errors by.")
    return scale * float(targets.std())
