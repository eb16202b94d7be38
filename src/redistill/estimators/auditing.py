"""An audit of labels from the held-out probabilities of a model that the caller has fitted."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from redistill.arrays import Floats, Ints, Labels
from redistill.errors import InputError
from redistill.estimators.columns import classes_of_columns, labels_of_columns
from redistill.estimators.held_out import LOOKS_FITTED, label_logits
from redistill.estimators.label_matrix import is_label_matrix, marks_of
from redistill.estimators.labels import is_blank, single_labels
from redistill.estimators.validation import checked_sample, classes_of, index_of, label_column
from redistill.evidence.kinds import LabelKind
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import BLANK, SingleLabels
from redistill.figures.audit import Audit
from redistill.figures.label_sets import MultiLabelAudit
from redistill.models.probabilities import looks_fitted
from redistill.search.given import judge_held_out
from redistill.search.label_sets import judge_label_sets
from redistill.search.labels import EncodedLabels

SUM_TOLERANCE = 0.02  # Probabilities are often saved to two or three places.


@dataclass(frozen=True, eq=False, kw_only=True)
class PosteriorAudit(Audit):
    """An audit with each row's chance of each true class.

    Attributes:
        soft_targets: (rows, classes), to train on in place of the labels.
        classes: The class of each of its columns.
    """

    soft_targets: Floats
    classes: Labels


def audit(
    labels: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    checked: ArrayLike | None = None,
    sampled: ArrayLike | None = None,
    label_kind: str | None = None,
) -> PosteriorAudit | MultiLabelAudit:
    """Judge each label by held-out probabilities, such as `cross_val_predict` gives.

    Args:
        labels: One for each row. None, NaN or empty text marks a row with no label. For several
            labels a row: a matrix of 0 and 1, or each row's list.
        probabilities: (rows, classes), each row's from a model that never saw that row. They
            may be sparse, or a DataFrame of any library.
        classes: The class of each column. By default a DataFrame's columns if they name the
            labels, as `Positive` or `p_positive` does, or else the sorted labels. Columns that
            are plainly in another order are refused.
        checked: For each row its trusted label, or None. They teach how the labels go wrong.
        sampled: Marks the checked rows that were drawn at random.
        label_kind: `judged` or `recorded`, as for `Classifier`.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import cross_val_predict
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> y[::10] = (y[::10] + 1) % 3
        >>> held_out = cross_val_predict(KNeighborsClassifier(), X, y, method="predict_proba")
        >>> (audit(y, held_out).to_frame().index[:5] % 10).tolist()
        [0, 0, 0, 0, 0]
    """
    kind = LabelKind.stated(label_kind)
    if _holds_lists(labels) or is_label_matrix(labels):
        return _audit_label_sets(labels, probabilities, classes, checked, sampled, kind)
    proba = checked_probabilities(probabilities, sum_to_one=True)
    values = label_column(labels, proba.shape[1], name="labels", beside="probabilities")
    present = ~is_blank(values)
    distinct, codes = classes_of(values[present], name="labels")
    names, columns = classes_of_columns(distinct, codes, proba[:, present], probabilities, classes)
    given = np.full(len(values), BLANK)
    given[present] = columns[codes]
    known = EncodedLabels(names, SingleLabels(given, len(names)), _trusted(values, checked, names))
    drawn = checked_sample(sampled, known.is_checked)
    if looks_fitted(proba[:, present], given[present]):
        warnings.warn(LOOKS_FITTED, stacklevel=2)
    posterior, found, _ = judge_held_out(proba, known, replace(kind, is_rich=len(names) > 2), drawn)
    if posterior.prior.of_labels is None:
        warnings.warn(
            "The probabilities predict the labels no better than chance, so no row is judged. "
            "Add rows if there are few, or check that the rows and columns are in the order of "
            "the labels and classes.",
            stacklevel=2,
        )
    named = found.named(names, np.zeros(len(given), bool), known.is_checked)
    fields: dict[str, Any] = vars(named) | {"index": index_of(labels, probabilities)}
    return PosteriorAudit(**fields, soft_targets=posterior.proba.T.astype(float), classes=names)


def _trusted(labels: Labels, checked: Any, names: Labels) -> Ints:
    """Return the column of each row's checked label, or `BLANK`."""
    if checked is None:
        return np.full(len(labels), BLANK)
    encoded = single_labels(labels, checked, len(labels))
    columns = pd.Index(names).get_indexer(pd.Index(encoded.classes))
    if unknown := encoded.classes[columns < 0].tolist():
        raise InputError(
            f"The checked label {unknown[0]!r} is not among classes. Give it a column of "
            "probabilities."
        )
    return np.where(encoded.is_checked, columns[encoded.trusted], BLANK)


def checked_probabilities(probabilities: Any, *, sum_to_one: bool) -> Floats:
    """Return them as (n_classes, n_samples)."""
    probabilities = probabilities.toarray() if sparse.issparse(probabilities) else probabilities
    try:
        proba = np.asarray(probabilities, dtype=float)
    except (ValueError, TypeError) as error:
        raise InputError(f"probabilities must be a table of numbers ({error}).") from error
    if proba.ndim != 2 or proba.shape[1] < 2:
        raise InputError(
            f"probabilities has shape {proba.shape}. Pass (rows, classes), with a column for "
            "each class even if there are only two."
        )
    sums = proba.sum(axis=1) if sum_to_one else np.maximum(proba.max(axis=1), 1)
    if (bad := np.flatnonzero(~(proba >= 0).all(axis=1))).size:
        raise InputError(
            f"Row {bad[0]} of probabilities (counting from 0) has a negative or missing value. "
            "Pass probabilities, not logits or scores."
        )
    if (bad := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
        raise InputError(
            f"Row {bad[0]} of probabilities (counting from 0) sums to {sums[bad[0]]:.3g}, not 1. "
            "Pass a column for every class, and apply a softmax to logits."
            if sum_to_one
            else f"Row {bad[0]} of probabilities (counting from 0) exceeds 1. Apply a sigmoid."
        )
    return (proba.T / sums).astype(np.float32)


def _audit_label_sets(
    labels: Any, probabilities: Any, classes: Any, checked: Any, sampled: Any, kind: LabelKind
) -> MultiLabelAudit:
    proba = checked_probabilities(probabilities, sum_to_one=False)
    if _holds_lists(labels):
        binarizer = MultiLabelBinarizer()
        labels = pd.DataFrame(binarizer.fit_transform(labels), index_of(labels), binarizer.classes_)
    marks = marks_of("labels", labels, proba.shape[1], beside="probabilities")
    names, columns = labels_of_columns(labels, len(marks), len(proba), probabilities, classes)
    every = np.zeros_like(proba) * marks[0]  # NaN in a row with no answer.
    every[columns] = marks
    checks = np.full_like(every, np.nan)
    if checked is not None:
        checks = _checked_sets(checked, names, proba.shape[1])
    sets = LabelSets(every, checks)
    drawn = checked_sample(sampled, sets.is_checked)
    found: Any = judge_label_sets(label_logits(proba), names, sets, drawn, kind).audit
    return replace(found, index=index_of(labels, probabilities))


def _checked_sets(checked: Any, names: Labels, count: int) -> Floats:
    """Take a matrix with NaN in each unchecked row, or each row's list or None."""
    if len(getattr(checked, "shape", ())) < 2:
        rows = [one if isinstance(one, Iterable) else None for one in checked]
        if _holds_lists([one for one in rows if one is not None]):
            if unknown := set().union(*filter(None, rows)) - set(names.tolist()):
                raise InputError(f"The checked label {unknown.pop()!r} has no column.")
            rows = [one if one is None else np.isin(names, list(one)) for one in rows]
        checked = np.array([[np.nan] * len(names) if one is None else one for one in rows], float)
    marks = marks_of("checked", checked, count, beside="probabilities")
    if len(marks) != len(names):
        raise InputError(f"checked has {len(marks)} columns. Give it one for each of {len(names)}.")
    return marks


def _holds_lists(labels: Any) -> bool:
    """Tell lists of each row's labels from the rows of an indicator matrix."""
    if len(getattr(labels, "shape", ())) == 2 or not isinstance(labels, Iterable):
        return False
    if not all(isinstance(one, list | tuple | set | frozenset) for one in labels):
        return False
    is_even = len(set(map(len, labels))) == 1
    return not (is_even and all(cell in (0, 1) for one in labels for cell in one))
