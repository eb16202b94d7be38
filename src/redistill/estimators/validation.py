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
from redistill.intervals import TOO_LATE, Sample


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


def as_rows(X: Any, width: int) -> Matrix:
    """Return float rows, dense or CSR, for a model that is not itself an estimator."""
    rows = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
    require_width(rows.shape[1], width)
    return rows


def require_width(found: int, width: int) -> None:
    if found != width:
        raise InputError(f"X has {found} features, but the model was fitted to {width}.")


def unmasked(values: Any) -> Any:
    """Put None where a NumPy array is masked, which conversions would silently ignore."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    return np.where(values.mask, np.array(None), values.data) if values.mask.any() else values.data


def label_column(y: Any, rows: int, *, name: str = "y", beside: str = "X") -> Labels:
    """Return one value for each row."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and any(isinstance(one, str) for one in y):
        y = np.array(y, dtype=object)  # Or NumPy would turn NaN and numbers into text.
    if isinstance(y, pd.Series | pd.api.extensions.ExtensionArray):
        # With gaps, pandas would turn nullable or categorical integers into floats.
        has_gaps = not isinstance(y.dtype, np.dtype) and y.isna().any()
        y = np.asarray(y.astype(object) if has_gaps else y)
    labels = column_or_1d(unmasked(y), warn=True)
    require_length(name, labels, rows, beside)
    return labels


def classes_of(labels: Labels, *, name: str = "y") -> tuple[Labels, Ints]:
    """Return the sorted classes, and each label's place among them."""
    if not len(labels):
        raise InputError(f"Every label in {name} is empty or NaN. Label rows of two classes.")
    indices, distinct = pd.factorize(labels) if labels.dtype == object else (None, labels)
    if distinct.dtype == object:
        kinds = {isinstance(label, str) for label in distinct}
        if len(kinds) > 1:
            raise InputError(f"{name} mixes text and numbers. Convert it to one type, such as str.")
        if kinds == {False}:
            distinct = np.array(distinct.tolist())
    if distinct.dtype.kind == "f":
        check_classification_targets(np.unique(distinct).repeat(2))
    classes, codes = np.unique(distinct, return_inverse=True)
    codes = codes if indices is None else codes[indices]
    if len(classes) < 2:
        raise InputError(
            f"{name} holds only one class, {classes.tolist()[0]!r}. Add rows of a second class."
        )
    return classes, codes


def checked_labels(y: ArrayLike | None, rows: int) -> tuple[Labels, Ints]:
    """Return the sorted classes and each row's place among them, if every row has a label."""
    labels = label_column(y, rows)
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise InputError(
            f"y is empty or NaN, first in row {missing[0]} (counting from 0). "
            "Fill in the label or remove the row."
        )
    return classes_of(labels)


def checked_sample(sampled: ArrayLike | None, is_checked: Bools) -> Sample:
    """Return the checked rows that were drawn at random, each by its chance of that."""
    if sampled is None:
        return Sample.of(np.zeros(len(is_checked), bool))
    chances = np.asarray(sampled)
    require_length("sampled", chances, len(is_checked))
    chances = pd.to_numeric(np.where(pd.isna(chances), False, chances), errors="coerce")
    if not (((chances >= 0) & (chances <= 1)) | (chances == TOO_LATE)).all():
        raise InputError(
            "sampled must hold True or False for each row, or the chance with which it was drawn."
        )
    if (unchecked := np.flatnonzero((chances > 0) & ~is_checked)).size:
        raise InputError(
            f"Row {unchecked[0]} (counting from 0) is marked as sampled but has no checked label. "
            "Give it one, or unmark it."
        )
    return Sample.of(chances)


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    require_length("sample_weight", weights, rows)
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
    require_length("groups", names, rows)
    codes = pd.factorize(names)[0]
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def checked_times(time: ArrayLike | None, rows: int) -> Floats | None:
    """Return each row's place in time, from 0 to 1. A row with no time counts as the earliest."""
    if time is None:
        return None
    require_length("time", np.asarray(time), rows)
    times = pd.Series(np.asarray(time)).infer_objects()
    if not (times.dtype.kind in "iufmM" or pd.api.types.infer_dtype(times).startswith("date")):
        raise InputError("time must hold numbers or dates. Parse texts with pandas.to_datetime.")
    return times.rank(method="min", na_option="top").to_numpy() / rows


def index_of(*inputs: Any) -> pd.Index | None:
    """Return the index of the first input that is a DataFrame or Series."""
    return next((one.index for one in inputs if isinstance(one, pd.DataFrame | pd.Series)), None)


def generator(random_state: Any) -> np.random.Generator:
    """Make a local generator from None, a seed, a Generator or a RandomState."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def require_length(name: str, values: Labels, rows: int, beside: str = "X") -> None:
    if values.shape != (rows,):
        raise InputError(
            f"{name} has shape {values.shape}, but {beside} has {rows} rows. "
            "Pass one value for each row."
        )
