"""The classifier that tunes itself on noisy labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from redistill.arrays import Floats, Labels
from redistill.errors import InputError
from redistill.estimators import validation
from redistill.linear.features import Predictor
from redistill.noise.judge import conflicting
from redistill.noise.posterior import probabilities
from redistill.progress import Progress, silent
from redistill.search.checks import learn_from_checks
from redistill.search.classification import search
from redistill.search.duplicates import identical_rows
from redistill.search.problem import Problem

SCORINGS = ("accuracy", "balanced_accuracy")


@dataclass(frozen=True, eq=False)
class PlainClassifier:
    """Logistic regression on the given labels, with its penalty tuned on them."""

    predictor: Predictor
    classes: Labels

    def predict(self, X: Any) -> Labels:
        return self.classes[self.predictor.logits(validation.as_rows(X)).argmax(axis=0)]


class Classifier(ClassifierMixin, BaseEstimator):
    """Learn the true classes from labels that are partly wrong, and audit those labels.

    It needs no clean labels and no noise rate.

    Args:
        scoring: `accuracy`, or `balanced_accuracy` to count every class the same. Under the
            second, probabilities are those that would hold if all classes were equally common.
        random_state: Seeds the folds.

    Attributes:
        classes_: The sorted labels.
        audit_: For each training row, the chance that its label is wrong, a suggestion and a flag.
        verdict_: Whether this model beat `plain_` on rows that neither saw.
        plain_: The tuned plain model, with a `predict` method.
        search_: What the search found, for reports. Its fields may change between releases.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> y[0] = 2
        >>> model = Classifier(random_state=0).fit(X, y)
        >>> int(model.audit_.to_frame().index[0]), int(model.audit_.suggested[0])
        (0, 0)
    """

    def __init__(self, *, scoring: str = "accuracy", random_state: Any = None) -> None:
        self.scoring = scoring
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        checked: ArrayLike | None = None,
        sampled: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit to dense or sparse rows.

        Args:
            groups: Rows of one group, such as one customer's, are held out together.
            checked: For each row its trusted label, or None. `y` keeps the label first given.
            sampled: Marks the checked rows that were drawn at random. Only they feed the
                estimates and the verdict.
            progress: Called with a stage's name, the steps done and their total.
        """
        if self.scoring not in SCORINGS:
            raise InputError(f"scoring is {self.scoring!r}. Use one of {', '.join(SCORINGS)}.")
        features = validation.checked_features(self, X, fitting=True)
        rows = features.shape[0]
        classes, given = validation.checked_labels(y, rows)
        classes, given, trusted = validation.with_checked_labels(classes, given, checked)
        drawn = validation.checked_sample(sampled, trusted)
        rng = validation.generator(self.random_state)
        problem = Problem.of(
            features,
            given,
            len(classes),
            rng,
            weights=validation.checked_weights(sample_weight, rows),
            groups=validation.checked_groups(groups, rows),
        )
        balanced = self.scoring == "balanced_accuracy"
        progress = progress or silent
        found = search(problem, given, balanced=balanced, rng=rng, progress=progress)
        if (trusted >= 0).any():
            found = learn_from_checks(
                problem, found, trusted, drawn, balanced=balanced, progress=progress
            )
        conflicts = conflicting(identical_rows(features), given)
        audit = found.judgement.audit(classes, conflicts, trusted >= 0)
        self.classes_ = classes
        self.predictor_ = found.predictor
        self.plain_ = PlainClassifier(found.plain, classes)
        self.audit_ = replace(audit, index=validation.index_of(X, y))
        self.verdict_ = found.verdict
        self.search_ = found.summary
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance of each true class, in the order of `classes_`."""
        features = validation.checked_features(self, X, fitting=False)
        return probabilities(self.predictor_.logits(features).astype(float)).T

    def predict(self, X: Any) -> Labels:
        """Return the likeliest true class."""
        best = np.argmax(self.predict_proba(X), axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
