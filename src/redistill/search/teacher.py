"""The teacher: kernel ridge, read as a model of the true class, with the flips it implies.

Every score that feeds a row's posterior comes from a fit that left the row's fold out.
"""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.crossfit import FoldRidge
from redistill.linear.softmax import LinearModel
from redistill.noise.blend import fit_blend
from redistill.noise.flips import estimate_flips
from redistill.noise.posterior import posterior, probabilities
from redistill.search.climb import descend
from redistill.search.problem import Problem, Split
from redistill.search.readings import as_clusters, as_votes

MOST_READINGS = 4
SETTLED = 0.025  # The share of predictions that may still change.
BLEND_CELLS = 600_000
FEWEST_ROWS_OF_CLASS = 2  # In other folds, for a row to be judged.


@dataclass(frozen=True, eq=False)
class Teacher:
    """Arrays are class-major, over the rows `places` that the teacher learned from."""

    model: LinearModel  # Logits of the true class, from the lifted features.
    places: Ints
    logits: Floats  # Held out.
    flips: Floats
    penalty: float  # A ridge penalty that suits the posterior as a target.

    def targets(self, problem: Problem) -> Floats:
        """Return the posterior for every row of the problem; zero for those it never saw."""
        likelihood = self.flips[:, problem.labels[self.places]]
        targets = np.zeros((problem.classes, len(problem)), np.float32)
        targets[:, self.places] = posterior(self.logits, likelihood)
        rare = self.places[problem.support()[self.places] < FEWEST_ROWS_OF_CLASS]
        targets[:, rare] = problem.one_hot(rare)
        return targets


@dataclass(frozen=True, eq=False)
class _Scores:
    model: LinearModel
    held_out: Floats


def choose_penalty(problem: Problem, ridge: FoldRidge) -> float:
    """Choose the ridge penalty by held-out squared error on the given labels."""
    targets, stop = problem.one_hot(), problem.splits()[-1].stop
    scored = range(problem.bounds.index(stop))

    def error(penalty: float) -> float:
        scores = ridge.fit(targets, penalty, problem.whole.folds, scored)[1][:, :stop]
        return float(((scores - targets[:, :stop]) ** 2).sum(axis=0) @ problem.weights[:stop])

    return descend(error, 0.3, 3.0, most=5)


class Lesson:
    """Fits a teacher to the rows of one split's training folds."""

    def __init__(self, problem: Problem, ridge: FoldRidge, split: Split, penalty: float) -> None:
        self.problem, self.ridge, self.folds, self.penalty = problem, ridge, split.folds, penalty
        self.places = ridge.rows.without(split.start, split.stop).places()
        self.labels, self.weights = problem.labels[self.places], problem.weights[self.places]
        self.bounds = [0, *np.diff(problem.bounds)[list(split.folds)].cumsum()]
        self.given = self._regress(problem.one_hot(), penalty)

    def signal(self) -> float:
        """Return by how many standard errors the held-out scores favour the given labels."""
        scores, rows = self.given.held_out, np.arange(len(self.labels))
        # Centring within folds removes what a fold's make-up alone says about its labels.
        means = np.add.reduceat(scores, self.bounds[:-1], axis=1) / np.diff(self.bounds)
        scores = scores - np.repeat(means, np.diff(self.bounds), axis=1).astype(np.float32)
        shares = np.bincount(self.labels, minlength=len(scores)).astype(np.float32) / len(rows)
        scores -= shares @ scores
        favour = scores[self.labels, rows]
        # The spread is that of shuffled labels, doubled because each row also trains the others.
        variance = 2 * float(np.einsum("k,kn,kn->", shares, scores, scores, dtype=float))
        return float(favour.sum()) / np.sqrt(variance + 1e-12)

    def teach(self) -> Teacher:
        """Read the given labels' scores, then regress on the posterior and read again."""
        teacher = self._settle(self.given, self._read(self.given, None))
        return self._settle(self._regress(teacher.targets(self.problem), teacher.penalty), teacher)

    def _settle(self, scores: _Scores, teacher: Teacher) -> Teacher:
        """Better flips give a better reading and the reverse, so alternate until little moves."""
        for _ in range(MOST_READINGS):
            before = teacher.logits.argmax(axis=0)
            teacher = self._read(scores, teacher)
            if np.mean(teacher.logits.argmax(axis=0) != before) < SETTLED:
                break
        return teacher

    def _regress(self, targets: Floats, penalty: float) -> _Scores:
        model, scores = self.ridge.fit(targets, penalty, self.folds, self.folds)
        return _Scores(model, scores[:, self.places])

    def _read(self, scores: _Scores, before: Teacher | None) -> Teacher:
        """Blend the readings of `scores`, and count the flips again."""
        readings = [scores]
        if before is None:
            flips = estimate_flips(scores.held_out, self.labels, self.weights)
        else:
            flips, votes = before.flips, as_votes(before.flips)
            members = posterior(before.logits, flips[:, self.labels])
            members *= self.weights
            clusters, logits = as_clusters(scores.held_out, members, self.bounds)
            del members
            readings += [
                _Scores(scores.model.then(clusters), logits),
                _Scores(self.given.model.then(votes), votes.logits(self.given.held_out.T)),
            ]
        some = slice(None, None, max(1, scores.held_out.size // BLEND_CELLS))
        sample = np.stack([reading.held_out[:, some] for reading in readings])
        likelihood = flips[:, self.labels[some]]
        blend = fit_blend(sample, likelihood, self.weights[some], offsets=True)
        model = LinearModel(np.zeros_like(scores.model.coef), blend.offsets)
        logits = np.repeat(blend.offsets[:, None], len(self.labels), axis=1)
        for share, reading in zip(blend.shares, readings, strict=True):
            model += reading.model * share
            logits += share * reading.held_out
        if before is not None:
            flips = estimate_flips(logits, self.labels, self.weights)
        penalty = self.penalty * self._noise_left(logits[:, some], flips, some)
        return Teacher(model, self.places, logits, flips, penalty)

    def _noise_left(self, logits: Floats, flips: Floats, some: slice) -> float:
        """Compare the scatter of the posterior with that of the given labels.

        The best ridge penalty is in proportion to the variance of the noise in its targets.
        """
        now = posterior(logits, flips[:, self.labels[some]]) - probabilities(logits)
        then = self.problem.one_hot(self.places[some]) - self.given.held_out[:, some]
        return float(np.clip((now**2).sum() / max((then**2).sum(), 1e-9), 0.03, 1))
