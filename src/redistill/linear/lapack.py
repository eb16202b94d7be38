"""SciPy's BLAS and LAPACK, called so that other threads run meanwhile.

`scipy.linalg` holds the interpreter's lock, so folds could not use it side by side, and NumPy's
routines work in float64 whatever they are given. SciPy publishes the routines' addresses for
compiled code, and `ctypes` lets go of the lock. Fortran reads a row-major matrix as its transpose.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from redistill.arrays import Floats

_PREFIXES = {np.dtype(np.float32): "s", np.dtype(np.float64): "d"}


def solve_positive(system: Floats, right: Floats) -> Floats:
    """Return `right @ inverse(system)`, and perhaps overwrite that symmetric matrix."""
    system, solved, size = _writable(system), np.array(right, system.dtype, order="C"), len(system)
    _check("posv", system.dtype, b"L", size, len(solved), system, size, solved, size)
    return solved


def inverse_root(system: Floats) -> Floats:
    """Return the upper-triangular M for which `M.T @ system @ M` is the identity."""
    system, size = _writable(system), len(system)
    _check("potrf", system.dtype, b"L", size, system, size)
    _check("trtri", system.dtype, b"L", b"N", size, system, size)
    return np.triu(system)


def times_upper(rows: Floats, upper: Floats) -> Floats:
    """Return `rows @ upper`, skipping its zeros, and perhaps overwrite `rows`."""
    rows, size, one = _writable(rows), len(upper), np.ones(1, rows.dtype)
    upper = np.ascontiguousarray(upper, rows.dtype)
    how = b"L", b"L", b"N", b"N"
    _call("trmm", rows.dtype, *how, size, len(rows), one, upper, size, rows, size)
    return rows


def eigh(symmetric: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues, ascending, and the eigenvectors as columns."""
    axes, size = np.array(symmetric, order="C"), len(symmetric)
    values, work = np.empty(size, axes.dtype), np.empty(2 * size**2 + 128 * size + 1, axes.dtype)
    indices = np.empty(5 * size + 3, np.int64)
    room = work, len(work), indices, len(indices)
    _check("syevd", axes.dtype, b"V", b"L", size, axes, size, values, *room)
    return values, axes.T


def _writable(matrix: Floats) -> Floats:
    return np.require(matrix, requirements=["C", "A", "W"])


def _check(name: str, dtype: np.dtype, *arguments: Any) -> None:
    _call(name, dtype, *arguments, fault := np.zeros(2, np.intc))
    if fault.any():
        raise np.linalg.LinAlgError(f"LAPACK's {name} failed on this matrix.")


def _call(name: str, dtype: np.dtype, *arguments: bytes | int | np.ndarray) -> None:
    """Pass everything by its address. Padded, a size suits a build with 64-bit integers too."""
    held = [np.array([one, 0], np.intc) if isinstance(one, int) else one for one in arguments]
    addresses = (one if isinstance(one, bytes) else one.ctypes.data for one in held)
    _routine(_PREFIXES[dtype] + name, len(held))(*addresses)


@cache
def _routine(name: str, arguments: int) -> Any:
    from scipy.linalg import cython_blas, cython_lapack

    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
