"""Which class each column of a caller's probabilities stands for."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from redistill.arrays import Floats, Ints, Labels
from redistill.errors import InputError
from redistill.tables.names import name_key, quoted

_CURE = "Pass classes= with the class of each column, in order."
_FEWEST_ROWS, _LEAST_GAIN = 20, 0.2


def classes_of_columns(
    found: Labels,
    codes: Ints,
    proba: Floats,
    frame: Any,
    classes: ArrayLike | None,
    cure: str = _CURE,
) -> tuple[Labels, Ints]:
    """Return the class of each column, and the column of each of the `found` classes.

    `proba` is (n_classes, n_samples), for the rows whose labels are `found[codes]`.
    """
    names = np.asarray(classes) if classes is not None else _named_columns(found, frame)
    count = len(found) if names is None else len(set(names.ravel()))
    if count != len(proba) or (names is not None and names.shape != (count,)):
        raise InputError(
            f"probabilities has {len(proba)} columns, but there are {count} classes. {cure}"
        )
    if names is None:
        columns = _assumed_order(found, codes, proba, cure)
        return found[np.argsort(columns)], columns
    columns = pd.Index(names).get_indexer(pd.Index(found))
    if (columns < 0).any() and (matched := _matched(found, names.tolist())) is not None:
        return _with_labels(names, found, matched), matched
    if (columns < 0).any():
        raise InputError(
            f"The label {found[columns < 0].tolist()[0]!r} is not among classes. "
            "Give it a column of probabilities."
        )
    return names, columns


def labels_of_columns(
    matrix: Any, n_labels: int, n_columns: int, frame: Any, classes: ArrayLike | None
) -> tuple[Labels, Ints]:
    """The same for a `matrix` of several labels a row. Without names, columns go by position."""
    names = None if classes is None else np.asarray(classes)
    found = np.array(list(getattr(matrix, "columns", range(n_labels) if names is None else names)))
    names = _named_columns(found, frame) if names is None else names
    if names is None:
        are_numbers = set(found.tolist()) <= set(range(n_columns)) and n_labels < n_columns
        names = np.arange(n_columns) if are_numbers and hasattr(matrix, "columns") else found
    columns = pd.Index(names).get_indexer_for(pd.Index(found))
    if names.shape != (n_columns,) or columns.shape != (n_labels,) or (columns < 0).any():
        raise InputError(
            f"The {n_columns} columns of probabilities do not match the {n_labels} labels. "
            "Pass classes= with the label of each column, in order."
        )
    return names, columns


def _named_columns(found: Labels, frame: Any) -> Labels | None:
    """Return the class of each column of a DataFrame, if their names tell."""
    return named_columns(found, list(getattr(frame, "column_names", getattr(frame, "columns", ()))))


def named_columns(found: Labels, names: list[Any]) -> Labels | None:
    if set(found.tolist()) <= set(names):
        return np.array(names, dtype=found.dtype if len(names) == len(found) else object)
    # pandas numbers the columns of a bare array, which says nothing of classes such as 1 to 3.
    if names == list(range(len(names))) or (columns := _matched(found, names)) is None:
        return None
    return _with_labels(np.array(names, dtype=object), found, columns)


def _matched(found: Labels, names: list[Any]) -> Ints | None:
    """Find each class among names such as `Positive`, `p_positive` or `prob(positive)`."""
    texts = [str(name) for name in names]
    words = [re.split(r"([\W_]+)", text) for text in texts]
    shared = [len({tuple(one[:n]) for one in words}) == 1 for n in range(min(map(len, words)))]
    closing = [len({tuple(one[len(one) - n :]) for one in words}) == 1 for n in range(len(shared))]
    wanted = [_key(label) for label in found.tolist()]
    for start in range(sum(shared)):
        for end in range(sum(closing)):
            keys = pd.Index([_key("".join(one[start : len(one) - end])) for one in words])
            if keys.is_unique and len(set(wanted)) == len(wanted) and set(wanted) <= set(keys):
                return keys.get_indexer(pd.Index(wanted))
    return None


def _key(name: Any) -> str:
    text = str(name).removesuffix(".0")
    return text if re.fullmatch(r"-\d+", text) else name_key(text)


def _with_labels(names: Labels, found: Labels, columns: Ints) -> Labels:
    names = names.astype(object)
    names[columns] = found
    return names.astype(found.dtype) if len(names) == len(found) else names


def _assumed_order(found: Labels, codes: Ints, proba: Floats, cure: str) -> Ints:
    """Take the sorted classes, or numbers written as text in numeric order if that fits better.

    Columns in any other order would have most right labels flagged, so they are refused.
    """
    rows, orders = np.arange(len(codes)), [np.arange(len(found))]
    if all(isinstance(one, str) and re.fullmatch(r"-?\d+", one) for one in found.tolist()):
        orders.append(np.argsort(np.argsort([int(one) for one in found])))
    columns = max(orders, key=lambda order: proba[order[codes], rows].sum())
    if not len(codes):
        return columns
    means = np.array([np.bincount(codes, one) for one in proba]).T / np.bincount(codes)[:, None]
    best = linear_sum_assignment(means, maximize=True)[1]
    moved = (best != columns)[codes]
    gains = (proba[best[codes], rows] - proba[columns[codes], rows])[moved]
    if len(gains) < _FEWEST_ROWS:
        return columns
    # The best of all orders gains by chance too, and more so with more classes.
    by_chance = (4 + 2 * len(found) ** 0.5) * gains.std() / len(gains) ** 0.5
    if gains.mean() > max(_LEAST_GAIN, by_chance):
        raise InputError(
            "The columns of probabilities do not seem to be in the order of the sorted labels, "
            f"but in the order {quoted(map(str, found[np.argsort(best)].tolist()))}. {cure}"
        )
    return columns
