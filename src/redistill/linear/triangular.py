"""Cholesky solves and triangular products, by blocks of NumPy's own matrix product.

SciPy's routines hold the interpreter's lock, so folds could not use them side by side, and NumPy's
work in float64 whatever they are given.
"""

import numpy as np
from scipy.linalg import lapack

from redistill.arrays import Floats

PANEL = 64
STRIP = 256


def solve_positive(system: Floats, right: Floats) -> Floats:
    """Return `right @ inverse(system)`, overwriting the lower triangle of that symmetric matrix."""
    panels = [slice(first, first + PANEL) for first in range(0, len(system), PANEL)]
    solved, inverses = np.array(right, system.dtype), []
    for at in panels:
        done, column = slice(0, at.start), system[at.start :, at]
        column -= system[at.start :, done] @ system[at, done].T
        inverses.append(_inverse_root(column[:PANEL]))
        column[PANEL:] = column[PANEL:] @ inverses[-1].T
        solved[:, at] = (solved[:, at] - solved[:, done] @ system[at, done].T) @ inverses[-1].T
    for at, inverse in zip(panels[::-1], inverses[::-1], strict=True):
        solved[:, at] = (solved[:, at] - solved[:, at.stop :] @ system[at.stop :, at]) @ inverse
    return solved


def _inverse_root(corner: Floats) -> Floats:
    """Invert the lower Cholesky factor of a matrix so small that holding the lock costs nothing."""
    root, fault = lapack.dpotrf(corner, lower=True)
    if fault:
        raise np.linalg.LinAlgError("Matrix is not positive definite")
    return lapack.dtrtri(root, lower=True, overwrite_c=True)[0].astype(corner.dtype)


def times_upper(rows: Floats, upper: Floats) -> Floats:
    """Return `rows @ upper`, skipping most of its zeros, and overwriting `rows`."""
    for first in reversed(range(0, len(upper), STRIP)):
        stop = first + STRIP
        rows[:, first:stop] = rows[:, :stop] @ upper[:stop, first:stop]
    return rows
