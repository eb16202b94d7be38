"""Models of the targets, each with its held-out predictions.

The teacher must not learn the errors that it is to expose. So it is fitted in rounds, each on a
better kernel and without the targets that the last one gave reason to doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Floats, Ints, Matrix
from redistill.figures.verdict import FEWEST_ROWS
from redistill.folds.assignment import assign_folds
from redistill.input_types import InputTypes
from redistill.models.boosting import Table
from redistill.regression.cells import FAR, RESOLUTION, centre_and_spread
from redistill.regression.columns import Columns
from redistill.regression.features import MOST_DECOMPOSED, AsGiven, Lifted, dense
from redistill.regression.kernel import GaussianProcess, Kernel
from redistill.regression.posterior import TargetEvidence, TargetPosterior, infer
from redistill.regression.ridge import FOLDS, tuned_ridge
from redistill.regression.trees import RidgeAndTrees, with_trees

LANDMARKS = (250, 400, 1_500)  # In each round.
MOST_LIFTED_NUMBERS = 10_000_000
KERNEL_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Learned:
    model: RidgeAndTrees
    alpha: float
    predicted: Floats  # For each row, by a fit that did not see its cv group.
    remoteness: Floats  # Rises with the variance of that prediction.
    is_plain: bool  # Every target was trusted.


class Learner:
    """Fits ridge and trees to distinct rows, whose weights are positive and about 1."""

    def __init__(
        self,
        rows: Matrix,
        types: InputTypes,
        evidence: TargetEvidence,
        cv_groups: Ints,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.evidence, self.cv_groups = rows, evidence, cv_groups
        self.features: list[AsGiven | Lifted] = [AsGiven(rows, rng)]
        self.shuffled = rng.permutation(len(cv_groups))
        self.folds = assign_folds(cv_groups, FOLDS, rng)
        self.centre, spread = centre_and_spread(evidence.targets)
        self.reach = FAR * spread
        # On this scale a few far targets, right or wrong, do not outweigh all the others.
        self.drawn_in = np.arcsinh((evidence.targets - self.centre) / self.reach)
        self.table = None
        if cv_groups.max() >= FOLDS:
            self.table = Table.of(types.columns, rows, np.arange(len(cv_groups)), evidence.weights)

    def teacher(self, report: Callable[[int], None]) -> Learned:
        """`report` is told the number of rounds that are done."""
        self._lift(LANDMARKS[0], None)
        teacher = self.fit(self.drawn_in)  # As yet no target is in doubt.
        within = teacher.predicted.clip(self.drawn_in.min(), self.drawn_in.max())
        predicted = self.centre + self.reach * np.sinh(within)
        report(1)
        doubts = infer(predicted, [teacher.remoteness], self.evidence)
        # Errors that pass for a heavy tail still blur the fit, so this round has Huber's weights.
        misses = abs(self.evidence.targets - predicted)
        huber = 1 / (misses / (2 * np.median(misses) or np.inf)).clip(1)
        self._lift(LANDMARKS[1], doubts.trust * huber)
        teacher = self.student(doubts, huber)
        report(2)
        doubts = infer(teacher.predicted, [teacher.remoteness], self.evidence)
        self._lift(LANDMARKS[2], doubts.trust)
        return self.student(doubts, trees="deep")

    def student(
        self, posterior: TargetPosterior, factors: Floats | float = 1.0, trees: str | None = None
    ) -> Learned:
        """Fit the targets as far as they are trusted."""
        targets = np.where(posterior.trust > 0, self.evidence.targets, posterior.expected)
        return self.fit(targets, posterior.trust.clip(RESOLUTION) * factors, trees)

    def scatter(self, predicted: Floats) -> Learned:
        """Learn where the misses are large. By their ranks, gross errors count for little."""
        ranks = scipy.stats.rankdata(abs(self.evidence.targets - predicted)) / (len(predicted) + 1)
        return self.fit(-np.log1p(-ranks), trees="shallow", lifted=False)

    def fit(
        self,
        targets: Floats,
        trust: Floats | float = 1.0,
        trees: str | None = None,
        *,
        lifted: bool = True,
    ) -> Learned:
        """Fit ridge on the features that suit it best, and on a table trees of a shape."""
        weights, tried = self.evidence.weights * trust, self.features[: 1 + lifted]
        fits = [tuned_ridge(one.matrix, targets, weights, self.cv_groups) for one in tried]
        best = int(np.argmin([weights @ (targets - one.predicted) ** 2 for one in fits]))
        ridge, predicted = fits[best], fits[best].predicted
        model = RidgeAndTrees(tried[best].model(ridge.coef, ridge.intercept))
        if trees and self.table:
            trust = weights / self.evidence.weights
            model, predicted = with_trees(
                model.ridge, predicted, self.table, self.folds, targets, trust=trust, shape=trees
            )
        return Learned(
            model, ridge.alpha, predicted, np.log1p(ridge.remoteness) / 2, bool(np.all(trust == 1))
        )

    def _lift(self, landmarks: int, trust: Floats | None) -> None:
        """Add a kernel's features or, given each row's `trust`, improve that kernel."""
        rows, shuffled, last = self.rows, self.shuffled, self.features[-1]
        if rows.shape[1] > MOST_DECOMPOSED or len(shuffled) < FEWEST_ROWS:
            return
        if trust is None or not isinstance(last, Lifted):
            columns = Columns.of(dense(rows[shuffled[: 5 * KERNEL_ROWS]]))
            kernel = Kernel.first_guess(len(columns.centres) + len(columns.ranked))
        else:
            columns, weights = last.columns, self.evidence.weights * trust
            some = shuffled[weights[shuffled] > 0][:KERNEL_ROWS]
            known = self.drawn_in[some], weights[some], self.cv_groups[some]
            kernel = GaussianProcess(columns(dense(rows[some])), *known).best_kernel(last.kernel)
        landmarks = min(landmarks, max(MOST_LIFTED_NUMBERS // len(shuffled), LANDMARKS[0]))
        self.features[1:] = [Lifted(rows, columns, kernel, rows[shuffled[:landmarks]])]
