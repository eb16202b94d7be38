"""From a caller's indicator matrix to label sets."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from redistill.arrays import Floats, Labels
from redistill.errors import InputError
from redistill.estimators.validation import unmasked
from redistill.evidence.label_sets import LabelSets

ANNOTATORS_HINT = "If its columns are annotators, pass Classifier(annotators=True)."
_LISTS = {list, tuple, set, frozenset, np.ndarray}


def is_label_matrix(y: Any) -> bool:
    """Whether `y` has several columns."""
    if not hasattr(y, "shape"):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if len(y.shape) == 1 and y.dtype == object and not _LISTS.isdisjoint(map(type, y)):
        raise InputError(
            "y holds lists of labels. Turn them into an indicator matrix, with "
            "sklearn.preprocessing.MultiLabelBinarizer."
        )
    return len(y.shape) == 2 and y.shape[1] > 1


def label_sets(y: Any, checked: Any, rows: int) -> tuple[Labels, LabelSets]:
    """Return the labels' names, and what was given and checked."""
    marks = marks_of("y", y, rows)
    if isinstance(y, pd.DataFrame) and isinstance(checked, pd.DataFrame):
        checked = _in_order_of(y.columns, checked)
    checks = np.full_like(marks, np.nan) if checked is None else marks_of("checked", checked, rows)
    if checks.shape != marks.shape:
        raise InputError(
            f"checked has {len(checks)} columns, but y has {len(marks)}. Give them the same labels."
        )
    if not ((marks == 1).any(axis=1) & (marks == 0).any(axis=1)).any():
        raise InputError("No label in y is on some rows and off others. Add rows that differ.")
    names = y.columns.to_numpy() if isinstance(y, pd.DataFrame) else np.arange(len(marks))
    return names, LabelSets(marks, checks)


def _in_order_of(names: pd.Index, checked: pd.DataFrame) -> pd.DataFrame:
    """Match columns by name where they have the same names, and otherwise by position."""
    return checked[names] if names.is_unique and set(checked.columns) == set(names) else checked


def marks_of(name: str, matrix: Any, rows: int, *, beside: str = "X") -> Floats:
    """Return them label-major."""
    values = np.asarray(matrix.toarray() if sparse.issparse(matrix) else unmasked(matrix))
    if values.ndim != 2 or len(values) != rows:
        raise InputError(
            f"{name} has shape {values.shape}, but {beside} has {rows} rows. Pass (rows, labels)."
        )
    blank = pd.isna(values)
    if values.dtype.kind in "OU":
        values = np.where(blank, np.nan, values.astype(object))
    if (bad := np.argwhere(~(blank | (values == 0) | (values == 1)))).size:
        row, column = bad[0]
        raise InputError(
            f"{name} is {values[row, column]} in row {row}, column {column} (counting from 0), "
            f"but a matrix of labels holds 0 and 1. {ANNOTATORS_HINT}"
        )
    if (partial := np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1))).size:
        raise InputError(
            f"Row {partial[0]} of {name} (counting from 0) is partly empty. Fill in every label "
            f"with 0 or 1, or none of them. {ANNOTATORS_HINT}"
        )
    return np.ascontiguousarray(values.T, dtype=np.float32)
