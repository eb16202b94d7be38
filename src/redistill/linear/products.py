"""The two matrix products of a pass over the rows, in the shapes that BLAS is quickest at.

BLAS first copies a large matrix into panels, and with few classes that copy is most of the work.
It multiplies a small one where it lies, so the rows are then handed over as a stack of strips.
"""

import numpy as np

from redistill.arrays import Floats, Matrix, is_tensor

STRIP = 32
FEW_CLASSES = 12
MANY_COLUMNS = 64


def scores_of(coef: Floats, block: Matrix) -> Floats:
    """Return `coef @ block.T`, in row-major order."""
    if not _is_wide(block):
        scores = coef @ block.T
        return scores if is_tensor(scores) else np.ascontiguousarray(scores)
    strips, rest = _strips(block, len(coef))
    scores = np.empty((len(coef), len(block)), np.result_type(block, coef))
    cut = len(block) - len(rest)
    scores[:, :cut] = (strips @ coef.T).reshape(cut, len(scores)).T
    scores[:, cut:] = (rest @ coef.T).T
    return scores


def slopes_of(residuals: Floats, block: Matrix) -> Floats:
    """Return `residuals @ block`."""
    if not _is_wide(block):
        return residuals @ block
    strips, rest = _strips(block, len(residuals))
    cut = len(block) - len(rest)
    slopes = residuals[:, cut:] @ rest
    if cut:
        stacked = residuals[:, :cut].reshape(len(residuals), -1, STRIP).swapaxes(0, 1)
        slopes += (stacked @ strips).sum(axis=0)
    return slopes


def _is_wide(block: Matrix) -> bool:
    return isinstance(block, np.ndarray) and block.shape[1] >= MANY_COLUMNS and block.flags["C"]


def _strips(block: Floats, classes: int) -> tuple[Floats, Floats]:
    """Return (n_strips, STRIP, d), and the rows left over. With many classes those are all."""
    count = len(block) // STRIP if classes <= FEW_CLASSES else 0
    return block[: count * STRIP].reshape(count, STRIP, block.shape[1]), block[count * STRIP :]
