"""The classifier that tunes itself on noisy labels."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from redistill.arrays import Floats, Labels, Matrix
from redistill.errors import InputError
from redistill.estimators import stored_rows, validation
from redistill.estimators.agreement import agreement
from redistill.estimators.budget import Costs
from redistill.estimators.known import SharesWarning, checked_errors, known_labels
from redistill.estimators.label_matrix import is_label_matrix, label_sets
from redistill.estimators.labels import with_opinions, without_abstentions
from redistill.estimators.models import ClassModel
from redistill.estimators.own_estimator import EstimatorLearner, indexable, stand_in
from redistill.evidence.kinds import LabelKind
from redistill.figures.audit import with_soft_targets
from redistill.figures.result import FitResult
from redistill.figures.scorings import METRICS
from redistill.input_types import TypedRows
from redistill.linear.devices import checked_device
from redistill.models.builtin import BuiltIn
from redistill.models.estimator import OwnEstimator
from redistill.parallel import cores
from redistill.progress import Progress, silent
from redistill.search.fitting import Fitting, ModelsOf

SCORINGS = tuple(METRICS)


class Classifier(ClassifierMixin, BaseEstimator):
    """Learn the true classes from labels that are partly wrong, and audit those labels.

    It needs no clean labels and no noise rate.

    Args:
        estimator: Any scikit-learn classifier, as teacher and student in place of our own models.
        annotators: Whether `y` has one column for each annotator or rule.
        scoring: What the model is chosen and judged by: `accuracy`, `roc_auc`, `log_loss`, or
            `balanced_accuracy` to count every class the same. Under the last, probabilities are
            those that would hold if all classes were equally common.
        memory: What the fit may allocate, in bytes or as text such as `1GB`. If the rows need
            more, the search runs on a sample and the rest are read in chunks.
        device: `cuda` or another of PyTorch's devices, for the solvers.
        random_state: Seeds the folds.
        abstain: A value of `y`, or a list of them, that means no label, as −1 does in Snorkel.
        class_shares: The classes' true shares, roughly: `equal`, or a mapping from each class.
        label_kind: `judged` if a label is someone's reading of the input, which can be wrong, or
            `recorded` if it is what happened. Unstated, only what holds for both is claimed,
            until the labels or the checks settle it.
        xi_curve: Whether also to fit the paper's student at five values of ξ, for a report's curve.

    Attributes:
        classes_: The sorted labels.
        audit_: For each training row, the chance that its label is wrong, a suggestion and a flag.
            Its `soft_targets` are the rows' posteriors, to train another model on.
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
        memory: int | str | None = None,
        device: str | None = None,
        random_state: Any = None,
        abstain: Any = None,
        class_shares: Any = None,
        label_kind: str | None = None,
        xi_curve: bool = False,
    ) -> None:
        self.estimator = estimator
        self.annotators = annotators
        self.scoring = scoring
        self.memory = memory
        self.device = device
        self.random_state = random_state
        self.abstain = abstain
        self.class_shares = class_shares
        self.label_kind = label_kind
        self.xi_curve = xi_curve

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
        label_confidence: ArrayLike | None = None,
        time: ArrayLike | None = None,
        check_errors: ArrayLike | None = None,
        second_opinions: ArrayLike | None = None,
    ) -> Self:
        """Fit to dense, sparse or memory-mapped rows, a Dask array, or a DataFrame as it is.

        Args:
            y: A label for each row, or a matrix of 0 and 1 for any number of them. None, NaN or
                empty text marks a row with no label, or an abstention.
            groups: Rows of one group, such as one customer's, are held out together.
            checked: For each row its trusted label, or None. `y` keeps the label first given.
            sampled: Marks the checked rows that were drawn at random, by True or by the chance of
                being drawn. Only they feed the estimates and the verdict. −1 marks a row that came
                after the draw.
            progress: Called with a stage's name, the steps done and their total.
            label_confidence: How sure the labeller was of each label, from 0 to 1, or NaN.
            time: Each row's date or place in time. Periods are then held out whole, and checks
                measure the model forward in time.
            check_errors: The chance that each row's check is wrong, where that is known.
            second_opinions: A column for each further labeller, with None where it gave none.
                Each counts for what it proves to be worth.
        """
        if self.scoring not in SCORINGS:
            raise InputError(f"scoring is {self.scoring!r}. Use one of {', '.join(SCORINGS)}.")
        checked_device(self.device)
        if self.estimator is None:
            rows, inputs = stored_rows.TrainingRows.of(self, X), None
        else:
            X, types = TypedRows.of(X)
            inputs = validate_data(self, indexable(X), skip_check_array=True)
            numbers = stand_in(inputs)
            rows = stored_rows.TrainingRows(numbers.rows, types or numbers.types)
        y, sample_weight, groups, checked, sampled = map(
            stored_rows.in_memory, (y, sample_weight, groups, checked, sampled)
        )
        labels = without_abstentions(y, self.abstain)
        confidence = stored_rows.in_memory(label_confidence)
        errors = checked_errors(stored_rows.in_memory(check_errors), len(rows))
        times = validation.checked_times(stored_rows.in_memory(time), len(rows))
        result = self._fit(
            rows,
            inputs,
            labels,
            checked,
            sampled,
            sample_weight,
            groups,
            progress,
            confidence,
            times,
            errors,
            second_opinions,
        )
        if (disputed := getattr(result.details, "disputed_share", None)) is not None:
            warnings.warn(SharesWarning.about(result.model.classes, disputed), stacklevel=2)
        self._model, self.plain_, self.classes_ = result.model, result.plain, result.model.classes
        audit = replace(result.audit, index=validation.index_of(X, y))
        self.audit_ = with_soft_targets(audit, self.classes_, result.details)
        self.verdict_, self.search_ = result.verdict, result.details
        self.__dict__.pop("annotators_", None)
        self.__dict__.pop("_held_out", None)
        if result.held_out is not None:
            self._held_out = result.held_out
        if result.annotators is not None:
            self.annotators_ = result.annotators
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the chance of each true class or label, in the order of `classes_`."""
        rows = self._checked(X)
        return self._model.predict_proba(rows)

    def predict(self, X: Any) -> Labels:
        """Return the likeliest true class or, if `y` was a matrix of labels, such a matrix."""
        rows = self._checked(X)
        return self._model.predict(rows)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of `y`'s labels, votes or sets of labels that `predict` matches."""
        y = without_abstentions(stored_rows.in_memory(y), self.abstain)
        return agreement(self.predict(X), y, sample_weight, votes=self.annotators)

    def _fit(
        self,
        rows: stored_rows.TrainingRows,
        inputs: Any,
        y: Any,
        checked: Any,
        sampled: Any,
        sample_weight: Any,
        groups: Any,
        progress: Progress | None,
        confidence: Any,
        times: Floats | None,
        errors: Floats | None,
        opinions: Any,
    ) -> FitResult:
        weights = validation.checked_weights(sample_weight, len(rows))
        groups = validation.checked_groups(groups, len(rows))
        rng = validation.generator(self.random_state)
        multi_label = not self.annotators and is_label_matrix(y)
        extras = self.estimator, self.class_shares, confidence, opinions
        if multi_label and (any(one is not None for one in extras) or self.scoring != "accuracy"):
            raise InputError(
                "y is a matrix of labels, but estimator, scoring, class_shares, label_confidence "
                "and second_opinions are for one class a row. Leave them out, or fit one "
                "Classifier for each column."
            )
        if multi_label:
            classes, sets = label_sets(y, checked, len(rows))
            is_checked = sets.is_checked
        else:
            known = {"shares": self.class_shares, "confidence": confidence, "kind": self.label_kind}
            labels = known_labels(y, checked, len(rows), annotators=self.annotators, **known)
            labels = with_opinions(replace(labels, check_errors=errors), opinions)
            classes, is_checked = labels.classes, labels.is_checked
        every_class = multi_label or self.annotators
        sizes = len(rows), rows.width, rows.matrix.shape[1] if self.estimator is None else 0
        costs = Costs.of_classes(*sizes, len(classes), every_class=every_class)
        size = len(rows)
        if self.estimator is None:
            size = costs.searched_rows(len(rows), self.memory)
        else:
            costs.require_whole(len(rows), self.memory)
        fitting = Fitting(
            rows.store() if size < len(rows) else rows.whole(),
            rows.types,
            np.ones(len(rows)) if weights is None else weights,
            groups,
            validation.checked_sample(sampled, is_checked).erring(errors),
            rng,
            progress or silent,
            size if size < len(rows) else None,
            checked_device(self.device),
            times,
        )
        # The caller's estimator keeps its own threads.
        with cores(costs.workers(self.memory)) if inputs is None else nullcontext():
            if multi_label:
                result = fitting.label_sets(classes, sets, LabelKind.stated(self.label_kind))
            else:
                result = fitting.one_class(labels, self._models(inputs, rng), self.scoring)
        width = self.n_features_in_ if inputs is None else None
        wrap = partial(ClassModel, classes=classes, multi_label=multi_label, n_features=width)
        model, plain = (wrap(one, coding=rows.coding) for one in (result.model, result.plain))
        return replace(result, model=model, plain=plain)

    def _models(self, inputs: Any, rng: np.random.Generator) -> ModelsOf:
        if inputs is None:
            balanced = self.scoring == "balanced_accuracy"
            return partial(BuiltIn, balanced=balanced, xi_curve=self.xi_curve)
        learner = EstimatorLearner(self.estimator, inputs, int(rng.integers(2**31)))
        return partial(OwnEstimator, learner=learner)

    def _checked(self, X: Any) -> Matrix:
        check_is_fitted(self)
        if self.estimator is None:
            return stored_rows.new_rows(self, X, self._model.coding)
        return validate_data(self, indexable(X), reset=False, skip_check_array=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = self.estimator is None and not self.annotators
        return tags
