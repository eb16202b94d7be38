"""Boosted trees of a table's labels, with out-of-fold logits for every row."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.evidence.labels import Evidence, NoiseModel
from redistill.evidence.posterior import probabilities
from redistill.folds.problem import Problem, Split
from redistill.intervals import Z_95, mean_and_error
from redistill.models.boosting import SHAPES, Table, Trees, boost
from redistill.parallel import each
from redistill.progress import Progress

STAGE = "Boosting trees"
FEW_CLASSES, MOST_CLASSES = 8, 50  # Each takes a tree of its own in every round.
SMALL = 2000  # Fewer rows do not fill deep trees, or repay small steps.
MOST_HASTE = 3.5


@dataclass(frozen=True, eq=False)
class TreeScorer:
    trees: Trees

    def logits(self, features: Matrix) -> Floats:
        return _logits(self.trees.scores(features)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class TreeFit:
    scorer: TreeScorer  # The mean of the fits that each left out a fifth.
    oof_logits: Floats


@dataclass(frozen=True, eq=False)
class TreeTeacher:
    """`plain` holds each shape's fit to the given labels, and is empty where trees do not suit."""

    problem: Problem[Evidence]
    table: Table | None
    trial: Floats | None = None  # The first fifth's logits.
    plain: dict[str, TreeFit] = field(default_factory=dict)
    students: dict[str, TreeFit] = field(default_factory=dict)

    @classmethod
    def tried(cls, problem: Problem[Evidence]) -> "TreeTeacher":
        """Fit without the first fifth alone, if the rows are a table."""
        table = Table.of(problem.types.columns, problem.features, problem.order, problem.weights)
        teacher = cls(problem, table)
        if teacher.table is None or problem.classes > MOST_CLASSES:
            return teacher
        trial = teacher._as_given(teacher._shapes[-1], problem.fifths()[:1])
        return replace(teacher, trial=trial.oof_logits)

    def beside(self, rival: Floats, progress: Progress) -> "TreeTeacher":
        """Fit every shape, if the trial came near `rival`, the kernel's out-of-fold scores."""
        if self.trial is None or self._trails(probabilities(self.trial), rival):
            return self
        progress(STAGE, 0, len(self._shapes))
        fits = each(partial(self._as_given, splits=self.problem.fifths()), self._shapes)
        for shape, fit in zip(self._shapes, fits, strict=True):
            self.plain[shape] = fit
            progress(STAGE, len(self.plain), len(self._shapes))
        return self

    @property
    def _shapes(self) -> list[str]:
        return [*SHAPES][: 1 if len(self.problem) < SMALL else None]

    def _as_given(self, shape: str, splits: list[Split]) -> TreeFit:
        noise = NoiseModel.at_their_word(self.problem.labels, self.problem.classes)
        return self.fit(shape, dict.fromkeys(splits, noise))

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

    def fit(self, shape: str, noise: dict[Split, NoiseModel]) -> TreeFit:
        """Fit without each of the splits, by the flip-aware loss under its noise model."""
        problem = self.problem
        assert self.table is not None
        priors = np.log(np.bincount(problem.labels, problem.weights, problem.classes) + 0.5)
        folds = [
            (np.arange(split.start, split.stop), partial(_derivatives, one))
            for split, one in noise.items()
        ]
        offsets = np.diff(priors) if problem.classes == 2 else priors - priors.mean()
        haste = min(np.sqrt(problem.classes / 2 * max(2 * SMALL / len(problem), 1)), MOST_HASTE)
        trees, scores = boost(self.table, folds, offsets, shape, haste=haste)
        return TreeFit(TreeScorer(trees), _logits(scores))


def _logits(scores: Floats) -> Floats:
    """Two classes share one score."""
    return np.vstack([-scores, scores]) / 2 if len(scores) == 1 else scores


def _derivatives(noise: NoiseModel, scores: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
    """The gradient is that of cross-entropy with the posterior as the target."""
    likelihood = np.take(noise.table, noise.observed[rows], axis=1)
    if len(scores) == 1:
        odds = np.exp(scores.clip(-40.0, 40.0))
        first = 1 / (1 + odds)
        second = odds * first
        joint = second * likelihood[1]
        evidence = (first * likelihood[0] + joint)[0]
        return -np.log(evidence), second - joint / evidence, first * second
    proba = probabilities(scores)
    joint = proba * likelihood
    evidence = joint.sum(axis=0)
    return -np.log(evidence), proba - joint / evidence, proba * (1 - proba)
