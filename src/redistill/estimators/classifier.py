"""The classifier that tunes itself on noisy labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from redistill.arrays import Floats, Labels, Matrix
from redistill.errors import InputError
from redistill.estimators import validation
from redistill.estimators.label_matrix import is_label_matrix, label_sets
from redistill.estimators.labels import Labelling, single_labels, voted_labels
from redistill.estimators.own_estimator import EstimatorLearner, indexable, stand_in
from redistill.linear.features import Predictor
from redistill.noise.ballots import Ballots
from redistill.noise.evidence import BLANK, Evidence
from redistill.noise.judge import conflicting
from redistill.noise.label_sets import LabelSets
from redistill.noise.posterior import probabilities
from redistill.progress import Progress, silent
from redistill.search.duplicates import identical_rows
from redistill.search.findings import Scorer
from redistill.search.multilabel.judging import judge_label_sets
from redistill.search.multilabel.record import MultiLabelSearch
from redistill.search.multilabel.search import search_label_sets
from redistill.search.one_class import fit_one_class
from redistill.search.problem import Problem
from redistill.search.summary import Summary

SCORINGS = ("accuracy", "balanced_accuracy")


@dataclass(frozen=True, eq=False)
class PlainClassifier:
    """A model of the given labels: tuned logistic regression, or the caller's estimator."""

    predictor: Scorer
    classes: Labels
    multi_label: bool

    def predict_proba(self, X: Any) -> Floats:
        inputs = validation.as_rows(X) if isinstance(self.predictor, Predictor) else X
        return _chances(self.predictor.logits(inputs), self.multi_label)

    def predict(self, X: Any) -> Labels:
        return _likeliest(self.predict_proba(X), self.classes, self.multi_label)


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
            y: A label for each row, or a matrix of 0 and 1 for any number of them. None, NaN or
                empty text marks a row with no label, or an abstention.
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
        rng = validation.generator(self.random_state)
        arrange = partial(
            Problem.of,
            features,
            rng=rng,
            weights=validation.checked_weights(sample_weight, rows),
            groups=validation.checked_groups(groups, rows),
        )
        if not self.annotators and is_label_matrix(y):
            self._fit_label_sets(
                *label_sets(y, checked, rows), sampled, arrange, progress or silent
            )
        else:
            labelling = (voted_labels if self.annotators else single_labels)(y, checked, rows)
            problem = arrange(labelling.to_fit())
            self._fit_classes(problem, labelling, sampled, inputs, rng, progress or silent)
        self.audit_ = replace(self.audit_, index=validation.index_of(X, y))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance of each true class or label, in the order of `classes_`."""
        check_is_fitted(self)
        logits = self.predictor_.logits(self._inputs(X, fitting=False))
        return _chances(logits, self.plain_.multi_label)

    def predict(self, X: Any) -> Labels:
        """Return the likeliest true class or, if `y` was a matrix of labels, such a matrix."""
        return _likeliest(self.predict_proba(X), self.classes_, self.plain_.multi_label)

    def _fit_classes(
        self,
        problem: Problem[Evidence],
        labelling: Labelling,
        sampled: ArrayLike | None,
        inputs: Any,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        classes, given = labelling.classes, labelling.observed.given
        is_checked, learner = labelling.trusted != BLANK, None
        if self.estimator is not None:
            learner = EstimatorLearner(self.estimator, inputs, int(rng.integers(2**31)))
        found = fit_one_class(
            problem,
            given,
            labelling.trusted,
            validation.checked_sample(sampled, is_checked),
            learner=learner,
            balanced=self.scoring == "balanced_accuracy",
            rng=rng,
            progress=progress,
        )
        judgement = found.judgement
        if isinstance(labelling.observed, Ballots):
            judgement = replace(judgement, suggested=judgement.top_classes[:, 0])
            quality = labelling.observed.accuracies(judgement.chances(len(classes)))
            self.annotators_ = pd.DataFrame(quality, index=labelling.annotators)
        conflicts = conflicting(identical_rows(problem.features), given)
        self.classes_, self.predictor_ = classes, found.predictor
        self.plain_ = PlainClassifier(found.plain, classes, multi_label=False)
        self.audit_ = judgement.audit(classes, conflicts, is_checked)
        self.search_: Summary | MultiLabelSearch = found.summary
        self.verdict_ = found.verdict

    def _fit_label_sets(
        self,
        classes: Labels,
        sets: LabelSets,
        sampled: ArrayLike | None,
        arrange: Callable[[Any], Problem[Any]],
        progress: Progress,
    ) -> None:
        if self.estimator is not None or self.scoring != "accuracy":
            raise InputError(
                "y is a matrix of labels, but estimator and scoring are for one class a row. "
                "Leave them out, or fit one Classifier for each column."
            )
        drawn, problem = validation.checked_sample(sampled, sets.is_checked), arrange(sets)
        found = search_label_sets(problem, progress)
        self.classes_, self.predictor_ = classes, found.predictor
        self.plain_ = PlainClassifier(found.plain, classes, multi_label=True)
        self.audit_, self.search_, self.verdict_ = judge_label_sets(
            problem, found, sets, drawn, classes
        )

    def _inputs(self, X: Any, *, fitting: bool) -> Matrix:
        if self.estimator is None:
            return validation.checked_features(self, X, fitting=fitting)
        return validate_data(self, indexable(X), reset=fitting, skip_check_array=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = self.estimator is None and not self.annotators
        return tags


def _chances(logits: Floats, multi_label: bool) -> Floats:
    logits = logits.astype(float)
    return (expit(logits.clip(-30, 30)) if multi_label else probabilities(logits)).T


def _likeliest(chances: Floats, classes: Labels, multi_label: bool) -> Labels:
    return (chances > 0.5).astype(int) if multi_label else classes[chances.argmax(axis=1)]
