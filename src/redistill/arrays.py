"""The arrays that the packages pass to each other: NumPy's, or on a device PyTorch's tensors.

Code that serves both takes its functions from `namespace`, and brings its other arrays to the
largest with `like`.
"""

import sys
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


def is_tensor(values: Any) -> bool:
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)


def namespace(values: Any) -> Any:
    return sys.modules["torch"] if is_tensor(values) else np


def like(values: Any, rows: Matrix) -> Any:
    """Bring `values` to the device of `rows` and, if that is PyTorch's, to their precision."""
    if not is_tensor(rows) or is_tensor(values) or values is None:
        return values
    values = np.require(values, requirements=["C", "W"])
    dtype = rows.dtype if values.dtype.kind == "f" else None
    return namespace(rows).as_tensor(values, dtype=dtype, device=rows.device)


def host(values: Any) -> Any:
    return values.cpu().numpy() if is_tensor(values) else values


def copied(values: Any) -> Any:
    return values.clone() if is_tensor(values) else values.copy()


def zeros_beside(values: Any, *shape: int) -> Any:
    """Return zeros of the type of `values`, and on their device."""
    return values.new_zeros(shape) if is_tensor(values) else np.zeros(shape, values.dtype)
