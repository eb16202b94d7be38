"""Checks of what callers pass to an estimator."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from redistill.arrays import Bools, Floats, Ints, Labels, Matrix
from redistill.errors import InputError


def checked_features(estimator: BaseEstimator, X: Any, *, fitting: bool) -> Matrix:
    """Return finite float32 or float64 rows, dense or CSR."""
    if not fitting:
        check_is_fitted(estimator)
    X = validate_data(
        estimator,
        X,
        reset=fitting,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
    )
    values = X.data if sparse.issparse(X) else X
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        first = np.argwhere(~np.isfinite(values))[0][0]
        row = np.searchsorted(X.indptr, first, side="right") - 1 if sparse.issparse(X) else first
        raise InputError(
            f"X contains NaN or infinity, first in row {row} (counting from 0). "
            "Fill in the value or remove the row."
        )
    return sparse.csr_array(X) if sparse.issparse(X) else X


def as_rows(X: Any) -> Matrix:
    """Return float rows, dense or CSR, for a model that is not itself an estimator."""
    return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])


def checked_labels(y: ArrayLike | None, rows: int) -> tuple[Labels, Ints]:
    """Return the sorted classes, and each row's place among them."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    labels = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    _require_length("y", labels, rows)
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise InputError(
            f"y is empty or NaN, first in row {missing[0]} (counting from 0). "
            "Fill in the label or remove the row."
        )
    if labels.dtype == object:
        kinds = {isinstance(label, str) for label in labels}
        if len(kinds) > 1:
            raise InputError("y mixes text and numbers. Convert it to one type, such as str.")
        if kinds == {False}:
            labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"y holds only one class, {classes.tolist()[0]!r}. Add rows of a second class."
        )
    return classes, codes


def with_checked_labels(
    classes: Labels, given: Ints, checked: ArrayLike | None
) -> tuple[Labels, Ints, Ints]:
    """Return the classes of both kinds of label, and each kind's places among them, or −1."""
    trusted = np.full(len(given), -1)
    if checked is None:
        return classes, given, trusted
    labels = np.asarray(checked, dtype=object)
    _require_length("checked", labels, len(given))
    rows = np.flatnonzero(~pd.isna(labels))
    rows = rows[labels[rows] != ""]
    is_text = isinstance(classes[0], str)
    for row in rows:
        label = labels[row]
        if isinstance(label, str) != is_text or not (is_text or classes.dtype.type(label) == label):
            raise InputError(
                f"checked is {label!r} in row {row} (counting from 0), but y holds labels like "
                f"{classes.tolist()[0]!r}. Use the same type, and None for an unchecked row."
            )
    named = labels[rows].astype(str if classes.dtype.kind == "U" else classes.dtype)
    every = np.union1d(classes, named)
    trusted[rows] = np.searchsorted(every, named)
    return every, np.searchsorted(every, classes)[given], trusted


def checked_sample(sampled: ArrayLike | None, trusted: Ints) -> Bools:
    """Return which checked rows were drawn at random."""
    if sampled is None:
        return np.zeros(len(trusted), bool)
    mask = np.asarray(sampled)
    _require_length("sampled", mask, len(trusted))
    if not np.isin(mask, [False, True]).all():
        raise InputError("sampled must hold True or False for each row.")
    if (unchecked := np.flatnonzero(mask.astype(bool) & (trusted < 0))).size:
        raise InputError(
            f"Row {unchecked[0]} (counting from 0) is marked as sampled but has no checked label. "
            "Give it one, or unmark it."
        )
    return mask.astype(bool)


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    _require_length("sample_weight", weights, rows)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(
            f"sample_weight is {weights[bad[0]]} in row {bad[0]} (counting from 0). "
            "Use finite weights of zero or more."
        )
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a positive weight.")
    return weights


def checked_groups(groups: ArrayLike | None, rows: int) -> Ints | None:
    """Number the groups from 0. A row with no group is a group of its own."""
    if groups is None:
        return None
    names = np.asarray(groups, dtype=object)
    _require_length("groups", names, rows)
    codes = pd.factorize(names)[0]
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def index_of(*inputs: Any) -> pd.Index | None:
    """Return the index of the first input that is a DataFrame or Series."""
    return next((one.index for one in inputs if isinstance(one, pd.DataFrame | pd.Series)), None)


def generator(random_state: Any) -> np.random.Generator:
    """Make a local generator from None, a seed, a Generator or a RandomState."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def _require_length(name: str, values: Labels, rows: int) -> None:
    if values.shape != (rows,):
        raise InputError(
            f"{name} has shape {values.shape}, but X has {rows} rows. Pass one value for each row."
        )
