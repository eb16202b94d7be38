"""Another model's held-out probabilities, in the place of a teacher."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from redistill.arrays import Floats, Ints, Labels
from redistill.estimators import result_of
from redistill.estimators.classifier import Classifier
from redistill.figures.result import FitResult
from redistill.input_types import InputTypes, TypedRows
from redistill.teachers.estimator import Learner, PredictProba

LOOKS_FITTED = (
    "The probabilities agree with the labels even in their closest calls, as if the model "
    "had seen these rows, which hides wrong labels. Unless the labels are all but "
    "perfect, pass held-out probabilities, as from cross_val_predict."
)


def judge_probabilities(
    proba: Floats,
    classes: Any,
    arguments: dict[str, Any],
    *,
    has_columns: bool = False,
    **options: Any,
) -> FitResult:
    """Calibrate (n_samples, n_classes) probabilities as a teacher's, and learn from any checks.

    `arguments` are those of `Classifier.fit`, and `options` those of `Classifier`.
    `has_columns` says that the rows are a table's records, whose outcomes may be uncertain.
    """
    judge = _Judge(estimator="given", **options)
    judge.has_columns = has_columns
    result = result_of(judge.fit(pd.DataFrame(proba, columns=classes), **arguments))
    return replace(result, verdict=replace(result.verdict, plain="your probabilities as they came"))


def label_logits(proba: Floats) -> Floats:
    """From (n_labels, n_samples) chances that each label is given, to logits that it applies.

    A given label's chance runs only from its spurious rate to one less its missed rate.
    """
    spans = np.maximum(np.ptp(proba, axis=1, keepdims=True), 1e-6)
    shares = (proba - proba.min(axis=1, keepdims=True)) / spans
    return np.asarray(logit(shares.clip(1e-4, 1 - 1e-4)), np.float32)


class _Judge(Classifier):
    """Its `X` has a column of probabilities for each class."""

    has_columns = False

    def _stand_in(self, inputs: Any) -> TypedRows:
        """Rows with the same probabilities are not copies."""
        hashes = pd.util.hash_array(np.arange(len(inputs)))
        types = InputTypes(None, is_rich=not self.has_columns)
        return TypedRows(hashes.view(np.uint8).reshape(-1, 8).astype(np.float32), types)

    def _learner(self, inputs: Any, classes: Labels) -> Callable[[int], Learner]:
        proba = inputs.reindex(columns=classes, fill_value=0).to_numpy(np.float32) + 1e-12
        return lambda seed: _Unteachable(proba / proba.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class _Unteachable:
    proba: Floats
    is_numeric = False

    def take(self, rows: Ints) -> Floats:
        return self.proba[rows]

    def fit(self, rows: Ints, targets: Floats, weights: Floats) -> PredictProba:
        return np.transpose
