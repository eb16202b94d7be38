"""Boosted trees of a table's labels, with out-of-fold logits for every row."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy

from redistill.arrays import Floats, Ints, Matrix, evenly
from redistill.evidence.labels import Observations, Observed
from redistill.evidence.posterior import probabilities
from redistill.folds.problem import Problem, Split
from redistill.intervals import Z_95, mean_and_error
from redistill.models.base import Fit
from redistill.models.boosting import SHAPES, Table, Trees, boost
from redistill.parallel import each
from redistill.progress import Progress

FEW_CLASSES, MOST_CLASSES = 8, 50  # Each takes a tree of its own in every round.
SMALL = 2000  # Fewer rows do not fill deep trees, or repay small steps.
MOST_TESTED, BY_CHANCE = 5000, 0.001
MOST_HASTE = 3.5  # A factor on the learning rate.


@dataclass(frozen=True, eq=False)
class TreeScorer:
    trees: Trees

    def logits(self, features: Matrix) -> Floats:
        return _logits(self.trees.scores(features)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class PlainTrees:
    """The fits that each leave out a fifth are the model too, so none is made of all rows."""

    problem: Problem[Observed]

    @cached_property
    def _table(self) -> Table | None:
        problem = self.problem
        return Table.of(problem.types.columns, problem.features, problem.order, problem.weights)

    @property
    def _shapes(self) -> list[str]:
        return [*SHAPES][: 1 if len(self.problem) < SMALL else None]

    def trial(self) -> Floats | None:
        """Return the first fifth's logits from a fit without it, if trees suit the rows."""
        if self.problem.is_tiny or self.problem.classes > MOST_CLASSES or self._table is None:
            return None
        return self._fit(self.problem.fifths()[:1], self._shapes[-1]).logits

    def beside(self, trial: Floats | None, rival: Floats, progress: Progress) -> list[Fit]:
        """Fit every shape, if the trial came near `rival`, the kernel's out-of-fold scores."""
        fits: list[Fit] = []
        if trial is not None and not self._trails(probabilities(trial), rival):
            progress("Boosting trees", 0, len(self._shapes))
            for fit in each(partial(self._fit, self.problem.fifths()), self._shapes):
                fits.append(fit)
                progress("Boosting trees", len(fits), len(self._shapes))
        return fits

    def _trails(self, ours: Floats, rival: Floats) -> bool:
        """Whether the trees' squared error on the first fifth is clearly the larger.

        With many classes they cost so much that they must also be right as often as the kernel.
        """
        split = self.problem.fifths()[0]
        given = self.problem.labels[split.held]
        hits = [np.mean(one.argmax(axis=0) == given) for one in (ours, rival[:, split.held])]
        if self.problem.classes > FEW_CLASSES and hits[0] < hits[1]:
            return True
        misses = self.problem.targets(split.held) - [ours, rival[:, split.held].clip(0, 1)]
        mean, error = mean_and_error(np.diff((misses**2).sum(axis=1), axis=0)[0])
        return mean < -Z_95 * error

    def _fit(self, splits: list[Split], shape: str) -> Fit:
        problem, table = self.problem, self._table
        assert table is not None
        priors = np.log(np.bincount(problem.labels, problem.weights, problem.classes) + 0.5)
        objective = partial(_cross_entropy, problem.labels)
        folds = [(np.arange(split.start, split.stop), objective) for split in splits]
        offsets = np.diff(priors) if problem.classes == 2 else priors - priors.mean()
        haste = min(np.sqrt(problem.classes / 2 * max(2 * SMALL / len(problem), 1)), MOST_HASTE)
        trees, scores = boost(table, folds, offsets, shape, haste=haste)
        return Fit(TreeScorer(trees), _logits(scores))


def columns_tell(problem: Problem[Observations]) -> bool:
    """Whether any of a table's columns goes with the labels beyond chance, by Pearson's test."""
    if (columns := problem.types.columns) is None:
        return True
    rows = evenly(len(problem), MOST_TESTED)
    labels = np.unique(problem.labels[rows], return_inverse=True)[1]
    for place, values in enumerate(columns(problem.features[problem.order[rows]]).T):
        values = np.nan_to_num(values, nan=-np.inf)
        if place not in columns.categorical:
            values = np.digitize(
                values, np.quantile(values, np.arange(1, 5) / 5, method="lower"), True
            )
        counts = scipy.stats.contingency.crosstab(values, labels).count
        if scipy.stats.chi2_contingency(counts).pvalue < BY_CHANCE / len(columns):
            return True
    return False


def _logits(scores: Floats) -> Floats:
    """Two classes share one score."""
    return np.vstack([-scores, scores]) / 2 if len(scores) == 1 else scores


def _cross_entropy(labels: Ints, scores: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
    proba, marked = probabilities(_logits(scores)), (labels[rows], np.arange(len(rows)))
    losses, curvatures = -np.log(proba[marked]), proba * (1 - proba)
    proba[marked] -= 1
    return losses, proba[-len(scores) :], curvatures[-len(scores) :]
