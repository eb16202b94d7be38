"""Small operations on blocks of features, dense or sparse."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Matrix


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    """Join blocks of columns. The result is sparse if any of them is."""
    if len(blocks) == 1:
        return blocks[0]
    if any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], "csr", np.float32)
    return np.hstack(blocks, dtype=np.float32)


def total_variance(block: Matrix) -> float:
    """Return the sum of the columns' variances."""
    if not sparse.issparse(block):
        return float(block.var(axis=0).sum())
    mean_square = np.square(block.data, dtype=np.float64).sum() / block.shape[0]
    return float(mean_square - np.square(np.asarray(block.mean(axis=0))).sum())
