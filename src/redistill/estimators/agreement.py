"""Accuracy against each form of `y`. scikit-learn's own refuses blanks and votes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score

from redistill.arrays import Labels
from redistill.estimators.label_matrix import marks_of
from redistill.estimators.labels import is_blank, votes_in
from redistill.estimators.validation import checked_weights, label_column


def agreement(predicted: Labels, y: Any, sample_weight: ArrayLike | None, *, votes: bool) -> float:
    """With `votes`, each one counts, unless `y` is one label for each row."""
    if predicted.ndim == 2:
        marks = marks_of("y", y, len(predicted)).T
        rows = np.flatnonzero(~np.isnan(marks[:, 0]))
        given = marks[rows]
    elif votes and np.ndim(y) == 2:
        cast = votes_in(y, len(predicted))
        rows, given = np.asarray(cast.rows), np.asarray(cast.labels)
    else:
        labels = label_column(y, len(predicted))
        rows = np.flatnonzero(~is_blank(labels))
        given = labels[rows]
    given = np.array(given.tolist()) if given.dtype == object else given
    weights = checked_weights(sample_weight, len(predicted))
    weights = None if weights is None else weights[rows]
    return float(accuracy_score(given, predicted[rows], sample_weight=weights))
