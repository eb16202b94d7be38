"""The front door for numeric targets that are partly wrong."""

from dataclasses import replace
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags

from redistill.arrays import Floats
from redistill.estimators.paper_checks import checked_targets
from redistill.estimators.validation import (
    checked_features,
    checked_groups,
    checked_weights,
    generator,
    index_of,
)
from redistill.progress import Progress, silent
from redistill.search.regression import search_regression


class Regressor(RegressorMixin, BaseEstimator):
    """Regression that resists gross errors in its targets, and says which they are.

    It tunes a kernel lift, ridge's penalty and the student's xi. Columns need no scaling.

    Args:
        random_state: The seed of the folds and the lift's landmarks.

    Attributes:
        audit_: For each row, the chance that its target is a gross error, and a suggestion.
        verdict_: Whether this model beat tuned plain ridge, on rows that neither saw.
        plain_: That plain ridge, on the same lift. It has `predict`.
        search_: What was chosen, and the held-out error at each xi.
    """

    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit the model, audit the targets and reach a verdict.

        Args:
            y: The targets. A row with NaN or None is left out of the fit, and gets a suggestion.
            groups: Rows with one value here are held out together, as copies of a row are.
            progress: Called with a stage's name, its steps done and its steps in all.
        """
        rows = checked_features(self, X, fitting=True)
        count = rows.shape[0]
        result = search_regression(
            rows,
            checked_targets(y, count, blanks=True),
            weights=checked_weights(sample_weight, count),
            groups=checked_groups(groups, count),
            rng=generator(self.random_state),
            progress=progress or silent,
        )
        self.model_, self.plain_ = result.ours, result.plain
        self.audit_ = replace(result.audit, index=index_of(X, y))
        self.verdict_, self.search_ = result.verdict, result.search
        return self

    def predict(self, X: Any) -> Floats:
        """Return the expected true target of each row."""
        rows = checked_features(self, X, fitting=False)
        return self.model_.predict(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
