"""Checks of the settings and targets of the paper's estimators and of `Regressor`."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.estimators.validation import unmasked

_WILDEST, _LARGEST = 1e15, 1e50  # In usual departures from the median; the largest such.


def checked_penalties(name: str, value: Any, *, several: bool = False) -> Floats:
    """Return the penalty, or with `several` each candidate for it, as a flat array."""
    penalties = _numbers(value)
    shaped = penalties.size == 1 or (several and penalties.size > 1)
    if not (shaped and np.isfinite(penalties).all() and (penalties > 0).all()):
        others = ", a list of them or 'auto'" if several else ""
        raise InputError(f"{name} must be a finite number above 0{others}; got {value!r}.")
    return penalties


def checked_rounds(rounds: Any) -> int:
    if not (isinstance(rounds, Integral) and int(rounds) >= 1):
        raise InputError(f"rounds must be a whole number of 1 or more; got {rounds!r}.")
    return int(rounds)


def checked_xis(xi: Any, rounds: int) -> Floats:
    """Return one xi for each round."""
    xis = _numbers(xi)
    if len(xis) not in (1, rounds) or not np.isfinite(xis).all():
        raise InputError(
            f"xi must be a finite number, or a list of one for each round (rounds={rounds}); "
            f"got {xi!r}."
        )
    return np.broadcast_to(xis, rounds).copy()


def checked_targets(
    y: Any, rows: int, *, several: bool = False, blanks: bool = False, name: str = "y"
) -> Floats:
    """Return finite targets: one for each row or, with `several`, perhaps a row of them.

    With `blanks`, a missing target is allowed, and becomes NaN.
    """
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    try:
        targets = check_array(
            _blanks_as_nan(unmasked(y)), ensure_2d=False, dtype=np.float64, ensure_all_finite=False
        )
    except ValueError as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    targets = targets if several else column_or_1d(targets, warn=True)
    if len(targets) != rows:
        raise InputError(
            f"{name} has {len(targets)} rows, but X has {rows}. Pass a target for each."
        )
    if (bad := np.isinf(targets) if blanks else ~np.isfinite(targets)).any():
        raise InputError(
            f"{name} contains {'infinity' if blanks else 'NaN or infinity'}, first in row "
            f"{np.argwhere(bad)[0][0]} (counting from 0). Fill in the target or remove the row."
        )
    return targets


def within_reach(targets: Floats) -> Floats:
    """Draw in targets so wild that their squares would overflow. They remain gross errors."""
    known = targets[~np.isnan(targets)]
    middle = np.quantile(known, 0.5, method="lower") if len(known) else 0.0
    departures = np.abs(known[known != middle] / 2 - middle / 2)
    reach = _WILDEST * min(np.median(departures), _LARGEST) if len(departures) else np.inf
    return targets.clip(middle - reach, middle + reach)


def share_input_description(fitted: BaseEstimator, part: BaseEstimator) -> None:
    """Let an estimator that was built inside `fitted` check its input in the same way."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(fitted, name):
            setattr(part, name, getattr(fitted, name))


def _numbers(value: Any) -> Floats:
    """Return a number or a list of numbers as a flat array, and anything else as an empty one."""
    array = np.asarray(value)
    numeric = array.dtype.kind in "iuf" and array.ndim <= 1
    return array.astype(float).ravel() if numeric else np.empty(0)


def _blanks_as_nan(y: Any) -> Any:
    values = np.asarray(y)
    return (
        np.where(pd.isna(values), np.nan, values) if values.dtype == object and values.ndim else y
    )
