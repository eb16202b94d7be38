"""Putting rows on one of PyTorch's devices. Models and results are always NumPy's."""

from typing import Any

import numpy as np
from scipy import sparse

from redistill.arrays import Matrix, is_tensor, namespace
from redistill.errors import InputError, how_to_install

THROUGH_TORCH = "torch:"  # Before "cpu", which alone means NumPy.
BLOCK = 16_384  # Rows at a time. A GPU idles on fewer.


def checked_device(device: Any) -> str | None:
    """Return PyTorch's name for a device that is present, or None for NumPy."""
    if device is None or str(device) == "cpu":
        return None
    name = str(device).removeprefix(THROUGH_TORCH)
    try:
        import torch
    except ImportError as error:
        raise InputError(
            f"The device {device!r} needs PyTorch. {how_to_install('deep')}"
        ) from error
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"The device {device!r} is not available to PyTorch {torch.__version__} here. "
            "Name one that is, such as cpu, or install a PyTorch built for it."
        ) from error
    return name


def placed(matrix: Matrix, device: str | None) -> Matrix:
    """Copy dense rows to `device`, if there is one."""
    if device is None or sparse.issparse(matrix) or is_tensor(matrix):
        return matrix
    import torch

    dtype = None if has_float64(device) else np.float32
    return torch.as_tensor(np.require(matrix[:], dtype, requirements=["C", "W"]), device=device)


def has_float64(device: Any) -> bool:
    """Apple's GPUs have none."""
    return not str(device).startswith("mps")


def widest_float(values: Any) -> Any:
    """Return the type in which to sum many of these."""
    xp = namespace(values)
    return xp.float64 if not is_tensor(values) or has_float64(values.device) else xp.float32


def has_room(device: str, size: int) -> bool:
    """Whether `size` bytes would leave a GPU half of its free memory to work in."""
    import torch

    return not device.startswith("cuda") or 2 * size < torch.cuda.mem_get_info(device)[0]
