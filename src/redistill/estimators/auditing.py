"""An audit of labels from the held-out probabilities of a model that the caller has fitted."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from redistill.arrays import Floats, Ints, Labels
from redistill.errors import InputError
from redistill.estimators.labels import is_blank
from redistill.estimators.validation import classes_of, index_of, label_column
from redistill.folds.problem import FEWEST_FOLDS, FEWEST_ROWS_OF_CLASS
from redistill.noise.audit import Audit, audit_rows, withheld
from redistill.noise.evidence import BLANK, SingleLabels
from redistill.noise.posterior import probabilities as softmax
from redistill.teachers.probabilities import calibrator_of, looks_fitted, with_logs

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
    labels: ArrayLike, probabilities: ArrayLike, *, classes: ArrayLike | None = None
) -> PosteriorAudit:
    """Judge each label by held-out probabilities, such as `cross_val_predict` gives.

    Args:
        labels: One for each row. None, NaN or empty text marks a row with no label.
        probabilities: (rows, classes), each row's from a model that never saw that row.
        classes: The class of each column. By default a DataFrame's columns if they name the
            labels, or else the sorted labels.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import cross_val_predict
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> y[0] = 2
        >>> held_out = cross_val_predict(KNeighborsClassifier(), X, y, method="predict_proba")
        >>> int(audit(y, held_out).to_frame().index[0])
        0
    """
    proba = _checked_probabilities(probabilities)
    names, given = _numbered(labels, probabilities, classes, proba.shape)
    # Folds serve only to keep a row out of its own class's mean, so any fixed order will do.
    indices = np.random.default_rng(0).permutation(np.flatnonzero(given != BLANK))
    bounds = np.unique(np.linspace(0, len(indices), 2 * FEWEST_FOLDS + 1).astype(int)).tolist()
    evidence, weights = SingleLabels(given, len(names)), np.ones(len(indices), np.float32)
    calibrator = calibrator_of(proba[:, indices], evidence, indices, weights, bounds)
    if looks_fitted(proba[:, indices], given[indices]):
        warnings.warn(
            "The probabilities agree with the labels even in their closest calls, as if the model "
            "had seen these rows, which hides wrong labels. Unless the labels are all but "
            "perfect, pass held-out probabilities, as from cross_val_predict.",
            stacklevel=2,
        )
    targets, blank = evidence.shares(slice(None)), np.flatnonzero(given == BLANK)
    if calibrator.has_signal():
        calibration = calibrator.calibrate()
        judged = np.bincount(given[indices])[given[indices]] > FEWEST_ROWS_OF_CLASS
        targets[:, indices[judged]] = calibration.posterior()[:, judged]
        targets[:, blank] = softmax(calibration.model.logits(with_logs(proba[:, blank]).T))
        origin = np.full(len(given), -1)
        origin[indices] = np.arange(len(indices))
        audit = audit_rows(targets[:, indices], given[indices], judged).spread(origin, given)
    else:
        warnings.warn(
            "The probabilities predict the labels no better than chance, so no row is judged. "
            "Add rows if there are few, or check that the rows and columns are in the order of "
            "the labels and classes.",
            stacklevel=2,
        )
        targets[:, blank], audit = proba[:, blank], withheld(given, len(names))
    found = audit.suggesting(blank, targets[:, blank]).named(names, np.zeros(len(given), bool))
    fields: dict[str, Any] = vars(found) | {"index": index_of(labels, probabilities)}
    return PosteriorAudit(**fields, soft_targets=targets.T.astype(float), classes=names)


def _checked_probabilities(probabilities: ArrayLike) -> Floats:
    """Return them class-major."""
    try:
        proba = np.asarray(probabilities, dtype=float)
    except (ValueError, TypeError) as error:
        raise InputError(f"probabilities must be a table of numbers ({error}).") from error
    if proba.ndim != 2 or proba.shape[1] < 2:
        raise InputError(
            f"probabilities has shape {proba.shape}. Pass (rows, classes), with a column for "
            "each class even if there are only two."
        )
    sums = proba.sum(axis=1)
    if (bad := np.flatnonzero(~(proba >= 0).all(axis=1))).size:
        raise InputError(
            f"Row {bad[0]} of probabilities (counting from 0) has a negative or missing value. "
            "Pass probabilities, not logits or scores."
        )
    if (bad := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
        raise InputError(
            f"Row {bad[0]} of probabilities (counting from 0) sums to {sums[bad[0]]:.3g}, not 1. "
            "Pass a column for every class, and apply a softmax to logits."
        )
    return (proba.T / sums).astype(np.float32)


def _numbered(
    labels: Any, probabilities: Any, classes: ArrayLike | None, shape: tuple[int, ...]
) -> tuple[Labels, Ints]:
    """Return the class of each column, and each row's column."""
    columns, rows = shape
    values = label_column(labels, rows, name="labels", beside="probabilities")
    present = ~is_blank(values)
    found, codes = classes_of(values[present], name="labels")
    if classes is not None:
        names = np.asarray(classes)
    elif isinstance(probabilities, pd.DataFrame) and set(found) <= set(probabilities.columns):
        names = probabilities.columns.to_numpy()
    else:
        names = found
    if names.shape != (columns,) or len(set(names)) < columns:
        raise InputError(
            f"probabilities has {columns} columns, but there are {len(set(names.ravel()))} "
            "classes. Pass classes= with the class of each column, in order."
        )
    indices = pd.Index(names).get_indexer(pd.Index(found))
    if (indices < 0).any():
        raise InputError(
            f"The label {found[indices < 0].tolist()[0]!r} is not among classes. "
            "Give it a column of probabilities."
        )
    given = np.full(rows, BLANK)
    given[present] = indices[codes]
    return names, given
