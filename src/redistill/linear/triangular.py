"""Cholesky factors, and products that skip their zeros.

SciPy's routines hold the interpreter's lock, so folds could not use them side by side, and NumPy's
work in float64 whatever they are given. Cut into bands, most of the work is a plain product.
"""

import scipy

from redistill.arrays import Floats, is_tensor, namespace
from redistill.parallel import blocks


def solve_positive(system: Floats, right: Floats) -> Floats:
    """Return `right @ inverse(system)`, and perhaps overwrite that symmetric matrix."""
    if is_tensor(system):
        torch = namespace(system)
        return torch.cholesky_solve(right.T, torch.linalg.cholesky(system)).T.contiguous()
    for band in blocks(len(system), 64):  # The upper triangle becomes the factor.
        rows, above = system[band, band.start :], system[: band.start]
        rows -= above[:, band].T @ above[:, band.start :]
        corner = scipy.linalg.cholesky(system[band, band], check_finite=False)
        rows[:] = scipy.linalg.get_blas_funcs("trsm", [rows])(1, corner, rows.T, side=1).T
    return scipy.linalg.cho_solve((system.T, True), right.T, check_finite=False).T


def inverse_root(system: Floats) -> Floats:
    """Return the upper-triangular M for which `M.T @ system @ M` is the identity."""
    factor = scipy.linalg.cholesky(system, check_finite=False)
    return scipy.linalg.get_lapack_funcs("trtri", [factor])(factor, overwrite_c=True)[0]


def times_upper(rows: Floats, upper: Floats) -> Floats:
    """Return `rows @ upper`, and overwrite `rows` with it."""
    for band in reversed(blocks(len(upper), 256)):
        rows[:, band] = rows[:, : band.stop] @ upper[: band.stop, band]
    return rows
