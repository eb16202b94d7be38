"""The paper's self-distilled linear probe, as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from redistill.arrays import Floats, Ints, Labels
from redistill.errors import InputError
from redistill.estimators.paper_checks import (
    checked_penalties,
    checked_rounds,
    checked_xis,
    share_input_description,
)
from redistill.estimators.validation import checked_features, checked_labels, checked_weights
from redistill.folds.duplicates import distinct_rows
from redistill.linear.curvature import Spectrum
from redistill.linear.losses import HardLabels, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax

# In single precision the solver stops sooner, at its own rounding error.
TOLERANCE = 1e-13
MOST_PASSES = 2_000


class SelfDistilledLogistic(ClassifierMixin, BaseEstimator):
    """Logistic regression, refitted to xi · (its own probabilities) + (1 − xi) · (the labels).

    Teacher and student both minimise the mean cross-entropy + weight_decay / 2 · ‖coef‖².
    Two classes have one sigmoid, and more have a softmax.

    Args:
        weight_decay: The paper's λ. For n rows, scikit-learn's `C` is 1 / (n · weight_decay).
        xi: Any real number, or one for each round. Zero gives the teacher.
        rounds: How many students are fitted, each taught by the one before.
        fit_intercept: Whether to fit an unpenalised intercept.

    Attributes:
        classes_: The sorted labels.
        coef_: The last student's coefficients: (classes, features), or one row for two classes.
        intercept_: Its intercepts.
        teacher_: The plain model, as an estimator whose own `teacher_` is None.

    >>> model = SelfDistilledLogistic(weight_decay=0.5).fit([[-1.0], [1.0]], ["no", "yes"])
    >>> model.teacher_.predict_proba([[1.0]]).round(2), model.predict_proba([[1.0]]).round(2)
    (array([[0.34, 0.66]]), array([[0.45, 0.55]]))
    """

    def __init__(
        self,
        weight_decay: float = 5e-4,
        xi: ArrayLike = 1.0,
        rounds: int = 1,
        fit_intercept: bool = True,
    ) -> None:
        self.weight_decay = weight_decay
        self.xi = xi
        self.rounds = rounds
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the teacher and each round's student."""
        weight_decay = checked_penalties("weight_decay", self.weight_decay)[0]
        xis = checked_xis(self.xi, checked_rounds(self.rounds))
        X = checked_features(self, X, fitting=True)
        classes, labels = checked_labels(y, X.shape[0])
        distinct = distinct_rows(X, labels, checked_weights(sample_weight, len(labels)))
        X, labels, weights = distinct.of(X), distinct.of(labels), distinct.weights
        if labels.min() == labels.max():
            raise InputError("Only one class has a positive sample_weight. Weight a second class.")
        centred = self.fit_intercept and not sparse.issparse(X)
        mean = (weights / weights.sum()).astype(X.dtype) @ X if centred else None
        rows = Rows.of(X if mean is None else X - mean, weights)
        # Two softmax columns are ±coef / 2, whose squares add up to half of the sigmoid's.
        penalty = weight_decay * (2 if len(classes) == 2 else 1)
        teacher, student = self._distil(rows, labels, len(classes), penalty, xis)
        self._keep(student, mean, classes)
        self.teacher_ = clone(self).set_params(xi=0.0, rounds=1)
        self.teacher_._keep(teacher, mean, classes)
        self.teacher_.teacher_ = None
        share_input_description(self, self.teacher_)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the logits: (rows, classes), or for two classes those of the second."""
        logits = checked_features(self, X, fitting=False) @ self.coef_.T + self.intercept_
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class in `classes_`."""
        return special.softmax(self._logits(X), axis=1)

    def predict(self, X: Any) -> Labels:
        """Return the likeliest class."""
        likeliest = self._logits(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _logits(self, X: Any) -> Floats:
        logits = self.decision_function(X)
        return np.column_stack([np.zeros_like(logits), logits]) if logits.ndim == 1 else logits

    def _distil(
        self, rows: Rows, labels: Ints, classes: int, penalty: float, xis: Floats
    ) -> tuple[LinearModel, LinearModel]:
        """Return the teacher and the last student.

        A fitted intercept gives each class the total of its labels, whatever xi is. So the
        totals of the targets stay positive, and the student's intercept stays finite.
        """
        spectrum = Spectrum.of(rows)

        def solve(loss: Loss, start: LinearModel | None) -> LinearModel:
            solution = fit_softmax(
                rows,
                loss,
                penalty,
                start=start,
                spectrum=spectrum,
                intercept=self.fit_intercept,
                tolerance=TOLERANCE,
                most_passes=MOST_PASSES,
            )
            if not solution.converged:
                warnings.warn(
                    f"The fit had not converged after {solution.passes} passes. "
                    "Standardise the features or raise weight_decay.",
                    ConvergenceWarning,
                    stacklevel=4,
                )
            return solution.model

        teacher = student = solve(HardLabels(labels, classes), None)
        for xi in xis.tolist():
            targets = xi * student.probabilities(rows.matrix)
            targets[labels, np.arange(len(labels))] += 1 - xi
            student = solve(SoftTargets(targets), student) if xi else teacher
        return teacher, student

    def _keep(self, model: LinearModel, mean: Floats | None, classes: Labels) -> None:
        coef, intercept = model.coef.astype(float), model.intercept.astype(float)
        if mean is not None:
            intercept -= coef @ mean
        if len(classes) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.classes_, self.coef_, self.intercept_ = classes, coef, intercept

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
