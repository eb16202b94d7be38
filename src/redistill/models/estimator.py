"""The caller's own kind of model as the plain model, the teacher and the student."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Matrix
from redistill.evidence.checks import Features
from redistill.evidence.inference import Evidence, Posterior
from redistill.evidence.labels import Observed, SingleLabels
from redistill.evidence.reading import Scores, has_signal
from redistill.folds.problem import Problem, Split
from redistill.models.base import Fit, Lesson, Models
from redistill.models.geometry import choose_geometry
from redistill.models.lift import Lift
from redistill.models.probabilities import PredictProba, ProbaScorer, logs_of, scores_of
from redistill.progress import Progress

LEAST_TRUST = 0.2  # A row whose targets sum to less is left out.


class Learner(Protocol):
    """The caller's model and inputs. Rows are numbered as the caller's."""

    @property
    def is_numeric(self) -> bool:
        """Whether the problem's features are the inputs, and not just hashes of them."""
        ...

    @property
    def words(self) -> Matrix | None:
        """If the inputs are texts, each one's hashed words, as a row of unit length."""
        ...

    def take(self, rows: Ints) -> Any: ...

    def fit(self, rows: Ints, targets: Floats, weights: Floats) -> PredictProba: ...


class OwnEstimator(Models):
    """Fits the estimator without each fifth, and each pair of fifths."""

    baseline = "your estimator on the given labels"

    def __init__(self, problem: Problem[Observed], progress: Progress, learner: Learner) -> None:
        super().__init__(problem)
        self.learner = learner
        self.labels = SingleLabels(problem.labels, problem.classes).shares(slice(None))
        self._held_out: dict[tuple[Split, ...], dict[Split, Floats]] = {}
        progress("Fitting your estimator", 0, 1)
        self.model = self._fit(self.labels, problem.whole)
        if not problem.is_tiny:
            bounds = [0, *(fifth.stop for fifth in problem.fifths())]
            self.has_signal = has_signal(self._proba(problem.whole), problem.labels, bounds)
        progress("Fitting your estimator", 1, 1)

    @cached_property
    def features(self) -> Features | None:
        def standard(rows: Ints) -> Floats:
            return self._lift.standard(rows)

        def words(rows: Ints) -> Floats:
            return hashed[self.problem.order[rows]].toarray() - mean

        hashed: Any = self.learner.words
        if hashed is None:
            return standard if self.learner.is_numeric else None
        mean = hashed.mean(axis=0)
        return words

    @cached_property
    def _lift(self) -> Lift:
        return Lift(self.problem, choose_geometry(self.problem), self.problem.order)

    def columns(self, rows: Ints) -> Matrix | None:
        if self.learner.is_numeric:
            return super().columns(rows)
        table = pd.DataFrame(self.learner.take(self.problem.order[rows]))
        return np.column_stack([pd.factorize(one.astype(str))[0] for _, one in table.items()])

    def inputs(self, rows: Ints) -> Any:
        return self.learner.take(rows)

    def teach(self, split: Split, evidence: Evidence) -> Lesson:
        def learn(found: Posterior) -> dict[str, Fit]:
            # A flexible student copies its teacher's mistakes, so the second learns no new label.
            fits = {
                "posterior student": self._student(found.if_judged, split),
                "student of the trusted labels": self._student(
                    found.if_judged * self.labels, split
                ),
            }
            if self.has_signal:
                teacher = ProbaScorer.read_as(self.model, found.prior)
                held = found.prior.logits[:, split.held]
                fits["teacher read through the flips"] = Fit(teacher, held)
            return fits

        return Lesson(self.scores(split), learn)

    def scores(self, split: Split | None = None) -> Scores:
        return scores_of(self._proba(split or self.problem.whole)) if self.has_signal else Scores()

    def plain(self, splits: list[Split]) -> dict[str, Fit]:
        held = np.hstack([self.labels[:, :0], *(self._without(one)[one] for one in splits)])
        return {"estimator on the given labels": Fit(ProbaScorer(self.model), logs_of(held))}

    def out_of_fold(self) -> Floats:
        """Return (n_samples, n_classes) for the caller's rows, each from a fit without it."""
        problem, origin = self.problem, self.problem.origin
        proba = np.full((problem.classes, len(origin)), 1 / problem.classes, np.float32)
        if not problem.is_tiny:
            proba = self._proba(problem.whole)[:, origin]
        if len(unseen := np.flatnonzero(origin < 0)):
            proba[:, unseen] = self.model(self.inputs(unseen))
        return proba.T

    def _fit(self, targets: Floats, split: Split) -> PredictProba:
        """Fit the estimator to (n_classes, n_samples) targets, without the split's held rows."""
        problem, indices, trust = self.problem, self.problem.indices(split), targets.sum(axis=0)
        indices = indices[trust[indices] >= min(LEAST_TRUST, trust[indices].max())]
        weights = problem.weights[indices] * trust[indices]
        return self.learner.fit(problem.order[indices], targets[:, indices], weights)

    def _student(self, targets: Floats, split: Split) -> Fit:
        scorer, held = ProbaScorer(self._fit(targets, split)), self.problem.order[split.held]
        return Fit(scorer, scorer.logits(self.inputs(held)) if len(held) else targets[:, :0])

    def _without(self, *fifths: Split) -> dict[Split, Floats]:
        """Return each fifth's probabilities from one fit to the given labels of all other rows."""
        if fifths not in self._held_out:
            folds = set.intersection(*(set(one.folds) for one in fifths))
            model, order = self._fit(self.labels, Split(tuple(sorted(folds)))), self.problem.order
            self._held_out[fifths] = {one: model(self.inputs(order[one.held])) for one in fifths}
        return self._held_out[fifths]

    def _proba(self, split: Split) -> Floats:
        """Score each fifth by a fit that saw neither it nor the one that `split` holds out."""
        fifths = self.problem.fifths()
        pairs = {part: [one for one in fifths if one in (part, split)] for part in fifths}
        return np.hstack([self._without(*pair)[part] for part, pair in pairs.items()])
