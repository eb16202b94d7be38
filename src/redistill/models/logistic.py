"""Softmax regression on the scaled features, with the given labels: the usual plain model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from redistill.arrays import Floats
from redistill.evidence.labels import Observed
from redistill.evidence.posterior import probabilities
from redistill.folds.problem import Problem, Split
from redistill.intervals import mean_and_error
from redistill.linear.curvature import Spectrum
from redistill.linear.features import LinearScorer, Scaling
from redistill.linear.losses import HardLabels, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax
from redistill.models.base import Fit
from redistill.parallel import Result, each

NAME = "plain logistic regression"
USUAL_PENALTY = 1.0  # On the summed loss, where there is nothing to tune on.
SEARCH_TOLERANCE = 3e-3
MOST_PASSES = 100  # Few fits come near it. One that is cut short can lose a rare class.


@dataclass(frozen=True, eq=False)
class _Trial:
    """A model for each split, and how they do on the rows that they were not fitted to."""

    models: dict[Split, LinearModel]
    hits: Floats  # 1 where the prediction is the given label.
    agreement: float
    loss: float


class Probes:
    """The scaled rows, and the plain model's penalty."""

    def __init__(
        self, problem: Problem[Observed], scaling: Scaling, weights: Floats, *, tune: bool
    ) -> None:
        self.problem, self.scaling, self.splits = problem, scaling, problem.splits()
        self.rows = Rows.of(scaling.take(problem.features, problem.order), weights, problem.device)
        self.spectrum = Spectrum.of(self.rows)
        self.labels = HardLabels(problem.labels, problem.classes)
        held = slice(0, self.splits[-1].stop)
        self.given, self.shares = problem.labels[held], weights[held] / weights[held].sum()
        self.penalty, self.tuned = self._tune() if tune else (USUAL_PENALTY, {})

    def across(self, splits: list[Split]) -> Fit:
        """Fit to every row, and score the held rows of `splits`."""

        def fit(split: Split) -> Fit:
            # A warm start would remember the rows that a split must not have seen.
            start = None if split.stop else self.tuned.get(self.splits[0])
            model = self.tuned.get(split) or self._fit(self.labels, self.penalty, split, start)
            logits = model.logits(self.rows.matrix[split.held])
            return Fit(LinearScorer(self.scaling, None, model), logits)

        return Fit.across(self._each(fit, [self.problem.whole, *splits]))

    def xi_curve(self) -> dict[float, float]:
        """Return, at each ξ, the held-out agreement of the paper's student.

        It learns ξ · teacher + (1 − ξ) · given label.
        """

        def student(xi: float, split: Split) -> LinearModel:
            teacher = self.tuned[split]
            targets = xi * teacher.probabilities(self.rows.matrix)
            targets[self.problem.labels, np.arange(len(self.problem))] += 1 - xi
            return self._fit(SoftTargets(targets), self.penalty, split, teacher)

        return {xi: self._trial(partial(student, xi)).agreement for xi in (0.0, 0.5, 1.0, 1.5, 2.0)}

    def _each(self, work: Callable[[Split], Result], splits: list[Split]) -> Iterator[Result]:
        return each(work, splits, is_worth_it=self.problem.device is None)

    def _fit(
        self, loss: Loss, penalty: float, split: Split, start: LinearModel | None
    ) -> LinearModel:
        rows = self.rows.without(split.start, split.stop)
        return fit_softmax(
            rows,
            loss,
            penalty / len(rows),
            start=start,
            spectrum=self.spectrum,
            tolerance=SEARCH_TOLERANCE if split.stop else SEARCH_TOLERANCE / 10,
            most_passes=MOST_PASSES,
        ).model

    def _tune(self) -> tuple[float, dict[Split, LinearModel]]:
        """Weaken the penalty until neither held-out agreement nor log-loss still improves.

        Agreement is noisy, so log-loss decides among those within a standard error of the best.
        """
        penalties, path = 10.0 ** np.arange(1, -5.1, -0.5), list[_Trial]()

        def fit(split: Split) -> LinearModel:
            start = path[-1].models[split] if path else None
            return self._fit(self.labels, penalties[len(path)], split, start)

        for _ in penalties:
            found = self._trial(fit)
            agrees_more = all(found.agreement > one.agreement for one in path)
            if not (agrees_more or all(found.loss < one.loss - 1e-3 for one in path)):
                break
            path.append(found)
        best = max(path, key=lambda one: one.agreement)

        def rank(step: int) -> tuple[bool, float]:
            behind, error = mean_and_error(best.hits - path[step].hits, weights=self.shares)
            return behind > error, path[step].loss

        step = min(range(len(path)), key=rank)
        return float(penalties[step]), path[step].models

    def _trial(self, fit: Callable[[Split], LinearModel]) -> _Trial:
        models = dict(zip(self.splits, self._each(fit, self.splits), strict=True))
        logits = np.hstack([one.logits(self.rows.matrix[at.held]) for at, one in models.items()])
        hits = 1.0 * (logits.argmax(axis=0) == self.given)
        proba = probabilities(logits)[self.given, np.arange(len(hits))]
        return _Trial(models, hits, float(self.shares @ hits), -float(self.shares @ np.log(proba)))
