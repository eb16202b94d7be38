"""The caller's own kind of model as the teacher."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import Evidence, SingleLabels
from redistill.folds.problem import Problem, Split
from redistill.linear.model import LinearModel
from redistill.progress import Progress
from redistill.teachers.base import ClassTeacher
from redistill.teachers.calibration import Calibrator
from redistill.teachers.probabilities import calibrator_of, logs_alone, with_logs

STAGE = "Fitting your estimator"
LEAST_TRUST = 0.2  # A row whose targets sum to less is left out.

PredictProba: TypeAlias = Callable[[Any], Floats]  # From inputs to (n_classes, n_samples).


class Learner(Protocol):
    """The caller's model and inputs. Rows are numbered as the caller's."""

    @property
    def is_numeric(self) -> bool:
        """Whether the problem's features are the inputs, and not just hashes of them."""
        ...

    def take(self, rows: Ints) -> Any: ...

    def fit(self, rows: Ints, targets: Floats, weights: Floats) -> PredictProba: ...


@dataclass(frozen=True, eq=False)
class EstimatorScorer:
    """Logits that are linear in an estimator's probabilities and their logarithms."""

    predict_proba: PredictProba
    calibration: LinearModel

    def logits(self, inputs: Any) -> Floats:
        return self.calibration.logits(with_logs(self.predict_proba(inputs)).T)


class EstimatorTeacher(ClassTeacher):
    """Fits the estimator without each fifth, and each pair of fifths.

    Attributes:
        labels: The given labels, one-hot.
        model: The estimator, fitted to them all.
    """

    def __init__(
        self, problem: Problem[Evidence], learner: Learner, *, balanced: bool, progress: Progress
    ) -> None:
        super().__init__(problem, balanced=balanced)
        self.learner = learner
        self.labels = SingleLabels(problem.labels, problem.classes).shares(slice(None))
        self._held_out: dict[tuple[Split, ...], dict[Split, Floats]] = {}
        splits = [problem.whole, *problem.splits()]
        progress(STAGE, 0, len(splits))
        self.model = self.fit(self.labels, problem.whole)
        for done, split in enumerate(() if problem.is_tiny else splits, start=1):
            calibrator = self._calibrator(split)
            self.has_signal = self.has_signal or calibrator.has_signal()
            if not self.has_signal:
                break
            if not (split.stop or self.is_rich):
                self.problem = replace(problem, evidence=calibrator.cautious().evidence)
            calibrator = replace(calibrator, evidence=self.problem.evidence)
            self.calibrations[split] = calibrator.calibrate()
            progress(STAGE, done, len(splits))
        progress(STAGE, len(splits), len(splits))

    def inputs(self, indices: Ints) -> Any:
        return self.learner.take(indices)

    def fit(self, targets: Floats, split: Split) -> PredictProba:
        """Fit the estimator to (n_classes, n_samples) targets, without the split's held rows."""
        problem, indices, trust = self.problem, self.problem.indices(split), targets.sum(axis=0)
        indices = indices[trust[indices] >= min(LEAST_TRUST, trust[indices].max())]
        weights = problem.weights[indices] * trust[indices]
        return self.learner.fit(problem.order[indices], targets[:, indices], weights)

    def student(self, targets: Floats, split: Split) -> EstimatorScorer:
        return EstimatorScorer(self.fit(targets, split), logs_alone(len(targets)))

    def student_logits(self, targets: Floats, split: Split) -> Floats:
        return self.student(targets, split).logits(self.inputs(self.problem.order[split.held]))

    def held_out(self, *fifths: Split) -> dict[Split, Floats]:
        """Return each fifth's probabilities from one fit to the given labels of all other rows."""
        if fifths not in self._held_out:
            folds = set.intersection(*(set(one.folds) for one in fifths))
            model, order = self.fit(self.labels, Split(tuple(sorted(folds)))), self.problem.order
            self._held_out[fifths] = {one: model(self.inputs(order[one.held])) for one in fifths}
        return self._held_out[fifths]

    def out_of_fold(self) -> Floats:
        """Return (n_samples, n_classes) for the caller's rows, each from a fit without it."""
        problem, origin = self.problem, self.problem.origin
        proba = np.full((problem.classes, len(origin)), 1 / problem.classes, np.float32)
        if not problem.is_tiny:
            proba = np.hstack([self.held_out(one)[one] for one in problem.fifths()])[:, origin]
        if len(unseen := np.flatnonzero(origin < 0)):
            proba[:, unseen] = self.model(self.inputs(unseen))
        return proba.T

    def _calibrator(self, split: Split) -> Calibrator:
        """Score each fifth by a fit that saw neither it nor the one that `split` holds out."""
        problem, fifths = self.problem, self.problem.fifths()
        parts, indices = [part for part in fifths if part != split], problem.indices(split)
        proba = np.hstack(
            [
                self.held_out(*(one for one in fifths if one in (part, split)))[part]
                for part in parts
            ]
        )
        bounds = [0, *np.cumsum([part.stop - part.start for part in parts])]
        return calibrator_of(proba, problem.evidence, indices, problem.weights[indices], bounds)
