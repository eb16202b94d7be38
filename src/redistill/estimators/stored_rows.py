"""Callers' rows that are read in chunks: files mapped to memory, Dask arrays, and long arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from redistill.arrays import Floats, Labels, Matrix
from redistill.errors import InputError
from redistill.estimators.frame_coding import FrameCoding
from redistill.estimators.validation import as_rows, checked_features, require_width, unmasked
from redistill.folds.survey import require_finite
from redistill.input_types import InputTypes, TypedRows
from redistill.linear.store import Chunk, LocalStore, Store, as_floats, dense_width, stacked

MANY_ROWS = 20_000
ROWS_AT_A_TIME = 4096


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def is_stored(X: Any) -> bool:
    """Whether to read `X` in chunks, and not check it whole."""
    if is_dask(X) or hasattr(X, "row_bounds"):
        return True
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf":
        return len(X) > MANY_ROWS
    return False


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Rows to fit. Stored ones are not read, or checked, until the fit has been planned."""

    matrix: Any
    types: InputTypes | None  # None if nothing states them.
    unread: bool = False
    coding: FrameCoding | None = None  # What made the matrix from the caller's DataFrame.

    @classmethod
    def of(cls, estimator: BaseEstimator, X: Any) -> "TrainingRows":
        X, types = TypedRows.of(X)
        if coding := FrameCoding.of(X):
            validate_data(estimator, X, skip_check_array=True)
            return cls(coding(X), coding.types, coding=coding)
        if not is_stored(X):
            return cls(checked_features(estimator, X, fitting=True), types)
        X = _checked_shape(X)
        validate_data(estimator, np.empty((1, X.shape[1])), skip_check_array=True)
        return cls(X, types, unread=True)

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @cached_property
    def width(self) -> int:
        """The size of a row, as a number of dense features."""
        is_sparse = is_dask(self.matrix) and sparse.issparse(self.matrix._meta)
        return dense_width(self.matrix.blocks[0].compute() if is_sparse else self.matrix)

    def store(self) -> Store:
        return _store_of(self.matrix)

    def whole(self) -> Matrix:
        """Fetch every row."""
        if not self.unread:
            return self.matrix
        if type(self.matrix) is np.ndarray:
            self.store().each(require_finite)
            return as_floats(self.matrix)
        return stacked(self.store().each(_copied))


def in_memory(values: Any) -> Any:
    """Fetch labels, weights or groups that came as a Dask collection, and lift their mask."""
    return unmasked(values.compute() if is_dask(values) else values)


def new_rows(estimator: BaseEstimator, X: Any, coding: FrameCoding | None) -> Any:
    """Check rows to predict against those that were fitted, unless they are read in chunks."""
    if coding is not None:
        return validate_data(estimator, X, reset=False, skip_check_array=True)
    return X if is_stored(X) else checked_features(estimator, X, fitting=False)


def answers(
    X: Any, width: int, answer: Callable[[Floats], Labels], coding: FrameCoding | None = None
) -> Labels:
    """Apply `answer` to checked rows: stored ones a few at a time, where they are."""
    if coding is not None:
        X = coding(X)
        width = X.shape[1]
    if not is_stored(X):
        return answer(as_rows(X, width))
    store = _store_of(_checked_shape(X))
    require_width(store.shape[1], width)
    return np.concatenate(store.each(partial(_answered, answer)))


def _checked_shape(X: Any) -> Any:
    if is_dask(X) and not hasattr(X, "numblocks"):
        raise InputError("X is a Dask table. Pass X.to_dask_array(lengths=True).")
    if len(X.shape) != 2 or not all(X.shape) or np.dtype(X.dtype).kind not in "biuf":
        raise InputError(f"X is {X.dtype} of shape {X.shape}. Pass numbers, as (rows, features).")
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X


def _store_of(X: Any) -> Store:
    if not is_dask(X):
        return LocalStore(X)
    from redistill.linear import cluster  # Dask is an extra.

    return cluster.store_of(X)


def _copied(chunk: Chunk) -> Floats:
    require_finite(chunk)
    return chunk.matrix.copy() if sparse.issparse(chunk.matrix) else np.array(chunk.matrix)


def _answered(answer: Callable[[Floats], Labels], chunk: Chunk) -> Labels:
    require_finite(chunk)
    firsts = range(0, chunk.matrix.shape[0], ROWS_AT_A_TIME)
    return np.concatenate([answer(chunk.matrix[first:][:ROWS_AT_A_TIME]) for first in firsts])
