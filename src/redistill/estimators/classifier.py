"""The classifier that tunes itself on noisy labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from redistill.arrays import Floats, Labels, Matrix
from redistill.errors import InputError
from redistill.estimators import validation
from redistill.estimators.labels import single_labels, voted_labels
from redistill.estimators.own_estimator import EstimatorLearner, indexable, stand_in
from redistill.linear.features import Predictor
from redistill.noise.ballots import Ballots
from redistill.noise.evidence import BLANK
from redistill.noise.judge import conflicting
from redistill.noise.posterior import probabilities
from redistill.progress import Progress, silent
from redistill.search.duplicates import identical_rows
from redistill.search.findings import Scorer
from redistill.search.one_class import fit_one_class
from redistill.search.problem import Problem

SCORINGS = ("accuracy", "balanced_accuracy")


@dataclass(frozen=True, eq=False)
class PlainClassifier:
    """A model of the given labels: tuned logistic regression, or the caller's estimator."""

    predictor: Scorer
    classes: Labels

    def predict(self, X: Any) -> Labels:
        inputs = validation.as_rows(X) if isinstance(self.predictor, Predictor) else X
        return self.classes[self.predictor.logits(inputs).argmax(axis=0)]


class Classifier(ClassifierMixin, BaseEstimator):
    """Learn the true classes from labels that are partly wrong, and audit those labels.

    It needs no clean labels and no noise rate.

    Args:
        estimator: Any scikit-learn classifier, as teacher and student in place of our own models.
        annotators: Whether `y` has one column for each annotator or rule.
        scoring: `accuracy`, or `balanced_accuracy` to count every class the same. Under the
            second, probabilities are those that would hold if all classes were equally common.
        random_state: Seeds the folds.

    Attributes:
        classes_: The sorted labels.
        audit_: For each training row, the chance that its label is wrong, a suggestion and a flag.
        verdict_: Whether this model beat `plain_` on rows that neither saw.
        plain_: The tuned plain model, with a `predict` method.
        annotators_: With `annotators`, each one's votes, and accuracy with its 95% interval.
        search_: What the search found, for reports. Its fields may change between releases.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> y[0] = 2
        >>> model = Classifier(random_state=0).fit(X, y)
        >>> int(model.audit_.to_frame().index[0]), int(model.audit_.suggested[0])
        (0, 0)
    """

    def __init__(
        self,
        *,
        estimator: Any = None,
        annotators: bool = False,
        scoring: str = "accuracy",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.annotators = annotators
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
            y: None, NaN or empty text marks a row with no label, or an abstention.
            groups: Rows of one group, such as one customer's, are held out together.
            checked: For each row its trusted label, or None. `y` keeps the label first given.
            sampled: Marks the checked rows that were drawn at random. Only they feed the
                estimates and the verdict.
            progress: Called with a stage's name, the steps done and their total.
        """
        if self.scoring not in SCORINGS:
            raise InputError(f"scoring is {self.scoring!r}. Use one of {', '.join(SCORINGS)}.")
        vars(self).pop("annotators_", None)
        inputs = self._inputs(X, fitting=True)
        features = inputs if self.estimator is None else stand_in(inputs)
        rows = features.shape[0]
        labelling = (voted_labels if self.annotators else single_labels)(y, checked, rows)
        classes, given, is_checked = (
            labelling.classes,
            labelling.observed.given,
            labelling.trusted != BLANK,
        )
        drawn = validation.checked_sample(sampled, is_checked)
        rng = validation.generator(self.random_state)
        problem = Problem.of(
            features,
            labelling.to_fit(),
            rng,
            weights=validation.checked_weights(sample_weight, rows),
            groups=validation.checked_groups(groups, rows),
        )
        learner = None
        if self.estimator is not None:
            learner = EstimatorLearner(self.estimator, inputs, int(rng.integers(2**31)))
        found = fit_one_class(
            problem,
            given,
            labelling.trusted,
            drawn,
            learner=learner,
            balanced=self.scoring == "balanced_accuracy",
            rng=rng,
            progress=progress or silent,
        )
        judgement = found.judgement
        if isinstance(labelling.observed, Ballots):
            judgement = replace(judgement, suggested=judgement.top_classes[:, 0])
            quality = labelling.observed.accuracies(judgement.chances(len(classes)))
            self.annotators_ = pd.DataFrame(quality, index=labelling.annotators)
        audit = judgement.audit(classes, conflicting(identical_rows(features), given), is_checked)
        self.classes_ = classes
        self.predictor_ = found.predictor
        self.plain_ = PlainClassifier(found.plain, classes)
        self.audit_ = replace(audit, index=validation.index_of(X, y))
        self.verdict_ = found.verdict
        self.search_ = found.summary
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance of each true class, in the order of `classes_`."""
        check_is_fitted(self)
        return probabilities(self.predictor_.logits(self._inputs(X, fitting=False)).astype(float)).T

    def predict(self, X: Any) -> Labels:
        """Return the likeliest true class."""
        best = np.argmax(self.predict_proba(X), axis=1)
        return self.classes_[best]

    def _inputs(self, X: Any, *, fitting: bool) -> Matrix:
        if self.estimator is None:
            return validation.checked_features(self, X, fitting=fitting)
        return validate_data(self, indexable(X), reset=fitting, skip_check_array=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
