"""The front door for numeric targets that are partly wrong."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from redistill.arrays import Floats
from redistill.estimators.budget import Costs
from redistill.estimators.models import TargetModel
from redistill.estimators.paper_checks import checked_targets, within_reach
from redistill.estimators.stored_rows import TrainingRows, in_memory, new_rows
from redistill.estimators.validation import (
    checked_groups,
    checked_sample,
    checked_times,
    checked_weights,
    generator,
    index_of,
)
from redistill.evidence.kinds import LabelKind
from redistill.folds.assignment import periods
from redistill.linear.devices import checked_device
from redistill.progress import Progress, silent
from redistill.regression.every_row import regress_every_row
from redistill.regression.posterior import TargetEvidence
from redistill.regression.search import search_regression

PERIODS = 40


class Regressor(RegressorMixin, BaseEstimator):
    """Regression that resists gross errors in its targets, and says which they are.

    It blends kernel ridge and, on a table, boosted trees. Columns need no scaling.

    Args:
        memory: What the fit may allocate, in bytes or as text such as `1GB`. If the rows need
            more, the search runs on a sample and the rest are read in chunks.
        device: `cuda` or another of PyTorch's devices, for the sums over those chunks.
        random_state: The seed of the folds and the lift's landmarks.
        label_kind: `judged` or `recorded`, as for `Classifier`. A recorded target may be a
            sentinel or far off, but is never taken for another row's.

    Attributes:
        audit_: For each row, the chance that its target is a gross error, and a suggestion.
        verdict_: Whether this model beat `plain_`, on rows that neither saw.
        plain_: The same kinds of model, fitted to the targets as given. It has `predict`.
        search_: What was chosen, and the share of gross errors with its range.
    """

    def __init__(
        self,
        *,
        memory: int | str | None = None,
        device: str | None = None,
        random_state: Any = None,
        label_kind: str | None = None,
    ) -> None:
        self.memory = memory
        self.device = device
        self.random_state = random_state
        self.label_kind = label_kind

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
        time: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, audit the targets and reach a verdict.

        Args:
            y: The targets. A row with NaN or None is left out of the fit, and gets a suggestion.
            groups: Rows with one value here are held out together, as copies of a row are.
            checked: A trusted target for some rows, and NaN or None for the rest. It takes the
                place of `y`, and is never flagged or discounted.
            sampled: Marks the checked rows that were drawn at random, by True or by the chance of
                being drawn. Those measure the share of errors.
            progress: Called with a stage's name, its steps done and its steps in all.
            time: Each row's date or place in time. Periods are then held out whole.
        """
        device, rows = checked_device(self.device), TrainingRows.of(self, X)
        given = checked_targets(in_memory(y), len(rows), blanks=True)
        trusted = np.full(len(rows), np.nan)
        if checked is not None:
            trusted = checked_targets(in_memory(checked), len(rows), blanks=True, name="checked")
        drawn = checked_sample(in_memory(sampled), ~np.isnan(trusted))
        weights = checked_weights(in_memory(sample_weight), len(rows))
        is_only_rich = bool(rows.types and rows.types.is_only_rich)
        kind = LabelKind.stated(self.label_kind).judged_by("inputs", if_so=is_only_rich)
        targets, trusted = np.split(within_reach(np.append(given, trusted)), 2)
        evidence = TargetEvidence.of(targets, trusted, weights, kind)
        apart = checked_groups(in_memory(groups), len(rows))
        if (times := checked_times(in_memory(time), len(rows))) is not None:
            runs = periods(times, apart, PERIODS)
            apart = runs if runs.max() >= PERIODS // 4 else apart
        how: dict[str, Any] = {
            "types": rows.types,
            "groups": apart,
            "rng": generator(self.random_state),
            "progress": progress or silent,
        }
        size = Costs.of_targets(len(rows), rows.width).searched_rows(len(rows), self.memory)
        if size < len(rows):
            result = regress_every_row(rows.store(), evidence, drawn, size, device=device, **how)
        else:
            result = search_regression(rows.whole(), evidence, drawn, **how)
        self._model = TargetModel(result.model, self.n_features_in_, rows.coding)
        self.plain_ = replace(self._model, model=result.plain)
        self.audit_ = replace(result.audit, given=given.copy(), index=index_of(X, y))
        self.verdict_, self.search_ = result.verdict, result.details
        return self

    def predict(self, X: Any) -> Floats:
        """Return the expected true target of each row."""
        check_is_fitted(self)
        return self._model.predict(new_rows(self, X, self._model.coding))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² over the rows that have a target."""
        predicted = self.predict(X)
        targets = checked_targets(in_memory(y), len(predicted), blanks=True)
        weights, known = checked_weights(sample_weight, len(targets)), ~np.isnan(targets)
        weights = None if weights is None else weights[known]
        return float(r2_score(targets[known], predicted[known], sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
