"""The teacher: kernel ridge, read as a model of the true class, with the flips it implies.

Every score that feeds a row's posterior comes from a fit that left the row's fold out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from redistill.arrays import Floats
from redistill.linear.crossfit import FoldRidge
from redistill.noise.evidence import Evidence
from redistill.noise.posterior import posterior, probabilities
from redistill.search.climb import descend
from redistill.search.problem import Problem, Split
from redistill.search.reader import Reader, Reading, Scores, some_rows


@dataclass(frozen=True, eq=False)
class Teacher:
    reading: Reading  # Of the lifted features.
    penalty: float  # A ridge penalty that suits the posterior as a target.


def targets_of(problem: Problem[Evidence], reading: Reading) -> Floats:
    """Return the posterior for every row of the problem; zero for those that were never read."""
    targets = np.zeros((problem.classes, len(problem)), np.float32)
    targets[:, reading.places] = reading.posterior()
    rare = reading.places[~problem.judgeable()[reading.places]]
    targets[:, rare] = problem.targets(rare)
    return targets


def choose_penalty(problem: Problem[Any], ridge: FoldRidge) -> float:
    """Choose the ridge penalty by held-out squared error on the given labels."""
    targets, stop = problem.targets(), problem.splits()[-1].stop
    scored = range(problem.bounds.index(stop))

    def error(penalty: float) -> float:
        scores = ridge.fit(targets, penalty, problem.whole.folds, scored)[1][:, :stop]
        return float(((scores - targets[:, :stop]) ** 2).sum(axis=0) @ problem.weights[:stop])

    return descend(error, 0.3, 3.0, most=5)


class Lesson:
    """Fits a teacher to the rows of one split's training folds."""

    def __init__(
        self, problem: Problem[Evidence], ridge: FoldRidge, split: Split, penalty: float
    ) -> None:
        self.problem, self.ridge, self.folds, self.penalty = problem, ridge, split.folds, penalty
        self.places = problem.places(split)
        self.reader = Reader(
            problem.evidence,
            self.places,
            problem.weights[self.places],
            problem.bounds_of(split),
            self._regress(problem.targets(), penalty),
        )

    def teach(self) -> Teacher:
        """Read the given labels' scores, then regress on the posterior and read again."""
        reading = self.reader.read()
        scores = self._regress(targets_of(self.problem, reading), self._penalty_for(reading))
        reading = self.reader.settle(scores, reading)
        return Teacher(reading, self._penalty_for(reading))

    def _regress(self, targets: Floats, penalty: float) -> Scores:
        model, scores = self.ridge.fit(targets, penalty, self.folds, self.folds)
        return Scores(model, scores[:, self.places])

    def _penalty_for(self, reading: Reading) -> float:
        """Compare the scatter of the posterior with that of the given labels.

        The best ridge penalty is in proportion to the variance of the noise in its targets.
        """
        some = some_rows(reading.logits)
        logits, places = reading.logits[:, some], self.places[some]
        now = posterior(logits, reading.flips.likelihood(places)) - probabilities(logits)
        then = self.problem.targets(places) - self.reader.given.held_out[:, some]
        return self.penalty * float(np.clip((now**2).sum() / max((then**2).sum(), 1e-9), 0.03, 1))
