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
from redistill.noise.audit import Audit
from redistill.noise.evidence import BLANK, SingleLabels
from redistill.noise.judge import judge, withheld
from redistill.noise.posterior import probabilities as softmax
from redistill.search.probabilities import looks_fitted, reader_of, with_logs
from redistill.search.problem import FEWEST_FOLDS, FEWEST_ROWS_OF_CLASS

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
    chances = _checked_probabilities(probabilities)
    names, given = _numbered(labels, probabilities, classes, chances.shape)
    # Folds serve only to keep a row out of its own class's mean, so any fixed order will do.
    places = np.random.default_rng(0).permutation(np.flatnonzero(given != BLANK))
    bounds = np.unique(np.linspace(0, len(places), 2 * FEWEST_FOLDS + 1).astype(int)).tolist()
    evidence, weights = SingleLabels(given, len(names)), np.ones(len(places), np.float32)
    reader = reader_of(chances[:, places], evidence, places, weights, bounds)
    if looks_fitted(chances[:, places], given[places]):
        warnings.warn(
            "The probabilities agree with the labels even in their closest calls, as if the model "
            "had seen these rows, which hides wrong labels. Unless the labels are all but "
            "perfect, pass held-out probabilities, as from cross_val_predict.",
            stacklevel=2,
        )
    targets, blank = evidence.shares(slice(None)), np.flatnonzero(given == BLANK)
    if reader.has_signal():
        reading = reader.read()
        judged = np.bincount(given[places])[given[places]] > FEWEST_ROWS_OF_CLASS
        targets[:, places[judged]] = reading.posterior()[:, judged]
        targets[:, blank] = softmax(reading.model.logits(with_logs(chances[:, blank]).T))
        origin = np.full(len(given), -1)
        origin[places] = np.arange(len(places))
        judgement = judge(targets[:, places], given[places], judged).spread(origin, given)
    else:
        warnings.warn(
            "The probabilities predict the labels no better than chance, so no row is judged. "
            "Add rows if there are few, or check that the rows and columns are in the order of "
            "the labels and classes.",
            stacklevel=2,
        )
        targets[:, blank], judgement = chances[:, blank], withheld(given, len(names))
    found = judgement.suggesting(blank, targets[:, blank]).audit(names, np.zeros(len(given), bool))
    fields: dict[str, Any] = vars(found) | {"index": index_of(labels, probabilities)}
    return PosteriorAudit(**fields, soft_targets=targets.T.astype(float), classes=names)


def _checked_probabilities(probabilities: ArrayLike) -> Floats:
    """Return them class-major."""
    try:
        chances = np.asarray(probabilities, dtype=float)
    except (ValueError, TypeError) as error:
        raise InputError(f"probabilities must be a table of numbers ({error}).") from error
    if chances.ndim != 2 or chances.shape[1] < 2:
        raise InputError(
            f"probabilities has shape {chances.shape}. Pass (rows, classes), with a column for "
            "each class even if there are only two."
        )
    sums = chances.sum(axis=1)
    if (bad := np.flatnonzero(~(chances >= 0).all(axis=1))).size:
        raise InputError(
            f"Row {bad[0]} of probabilities (counting from 0) has a negative or missing value. "
            "Pass probabilities, not logits or scores."
        )
    if (bad := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
        raise InputError(
            f"Row {bad[0]} of probabilities (counting from 0) sums to {sums[bad[0]]:.3g}, not 1. "
            "Pass a column for every class, and apply a softmax to logits."
        )
    return (chances.T / sums).astype(np.float32)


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
    places = pd.Index(names).get_indexer(pd.Index(found))
    if (places < 0).any():
        raise InputError(
            f"The label {found[places < 0].tolist()[0]!r} is not among classes. "
            "Give it a column of probabilities."
        )
    given = np.full(rows, BLANK)
    given[present] = places[codes]
    return names, given
