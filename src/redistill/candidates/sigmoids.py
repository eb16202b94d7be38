"""Candidates for several labels a row, with one sigmoid for each label."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from redistill.arrays import Floats
from redistill.candidates.base import Candidate, Scorer
from redistill.candidates.logistic import USUAL_PENALTY
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.rates import SURE, fit_rates
from redistill.folds.problem import Problem, Split
from redistill.linear.crossfit import descend
from redistill.linear.curvature import Spectrum
from redistill.linear.features import LinearScorer
from redistill.linear.losses import Sigmoids
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.teachers.calibration import Scores
from redistill.teachers.label_sets import LabelSetTeacher

TOLERANCE = 1e-3
MOST_PASSES = 40


class _Path:
    """Fits of one loss to one set of features, each of which starts from its split's last."""

    def __init__(
        self, problem: Problem[LabelSets], rows: Rows, spectrum: Spectrum, loss: Sigmoids
    ) -> None:
        self.problem, self.rows, self.spectrum, self.loss = problem, rows, spectrum, loss
        self.latest: dict[Split, LinearModel] = {}

    def fit(self, split: Split, penalty: float, start: LinearModel | None) -> LinearModel:
        rows = self.rows.without(split.start, split.stop)
        if start is None:
            marks = self.problem.targets(rows.indices())
            odds = (marks.sum(axis=1) + 0.5) / ((1 - marks).sum(axis=1) + 0.5)
            start = LinearModel(np.zeros((len(odds), rows.width), rows.dtype), np.log(odds))
        return fit_softmax(
            rows,
            self.loss,
            penalty / len(rows),
            start=start,
            spectrum=self.spectrum,
            tolerance=TOLERANCE,
            most_passes=MOST_PASSES,
        ).model

    def tuned(self, usual: float) -> tuple[float, Scores]:
        """Choose the penalty by held-out loss. Return it, and the fit to all rows."""

        def cost(penalty: float) -> float:
            logits = self._held_out(self.problem.splits(), penalty)
            held = slice(0, logits.shape[1])
            return float(self.loss(logits, held) @ self.problem.weights[held])

        penalty, fifths = descend(cost, usual, 2.0, most=8), self.problem.fifths()
        logits = self._held_out(fifths, penalty)
        model = self.fit(self.problem.whole, penalty, self.latest[fifths[0]])
        return penalty, Scores(model, logits)

    def _held_out(self, splits: list[Split], penalty: float) -> Floats:
        logits = []
        for split in splits:
            model = self.latest[split] = self.fit(split, penalty, self.latest.get(split))
            blocks = self.rows.within(split.start, split.stop).blocks(BLOCK)
            logits += [model.logits(block) for _, block in blocks]
        return np.hstack(logits)


class _Fits:
    """The plain model, and those whose loss allows for the rates that it and the teacher show."""

    def __init__(self, teacher: LabelSetTeacher) -> None:
        self.teacher, problem = teacher, teacher.problem
        scaled = teacher.geometry.scaling.take(problem.features, problem.order)
        rows = Rows.of(scaled, problem.weights, problem.device)
        self.linear = problem, rows, Spectrum.of(rows)
        path = _Path(*self.linear, Sigmoids(SURE * (2 * problem.targets() - 1)))
        if teacher.has_signal:
            self.penalty, self.plain = path.tuned(USUAL_PENALTY)
        else:
            model = path.fit(problem.whole, USUAL_PENALTY, None)
            self.penalty, self.plain = USUAL_PENALTY, Scores(model, 0 * problem.targets())
        teacher.settings["penalty"] = self.penalty

    @cached_property
    def aware_loss(self) -> Sigmoids:
        problem, members = self.teacher.problem, [self.teacher.scores.held_out, self.plain.held_out]
        rates = fit_rates(np.stack(members), problem.evidence, problem.weights)
        return Sigmoids(rates.log_odds(problem.evidence))

    @cached_property
    def aware(self) -> Scores:
        return _Path(*self.linear, self.aware_loss).tuned(self.penalty / 2)[1]

    @cached_property
    def aware_kernel(self) -> Scores:
        rows = self.teacher.rows
        return _Path(rows.problem, rows.rows, rows.spectrum, self.aware_loss).tuned(0.1)[1]


class _Sigmoid(Candidate[LabelSetTeacher]):
    """Tuning scores every row out of fold already, so only the whole is fitted to order."""

    on_kernel = False

    @abstractmethod
    def scores(self, fits: _Fits) -> Scores: ...

    def fit(self, teacher: LabelSetTeacher, split: Split) -> Scorer:
        assert not split.stop
        model = self.scores(teacher.shared(_Fits)).model
        if not self.on_kernel:
            return LinearScorer(teacher.geometry.scaling, None, model)
        teacher.settings |= {"landmarks": model.coef.shape[1], "gamma": teacher.geometry.gamma}
        return teacher.rows.scorer(model)

    def held_out(self, teacher: LabelSetTeacher, split: Split) -> Floats:
        return self.scores(teacher.shared(_Fits)).held_out[:, split.held]


class PlainSigmoids(_Sigmoid):
    name = "plain logistic regression"
    is_plain = True

    def scores(self, fits: _Fits) -> Scores:
        return fits.plain


class AwareSigmoids(_Sigmoid):
    name = "noise-aware teacher"

    def scores(self, fits: _Fits) -> Scores:
        return fits.aware


class AwareKernelSigmoids(_Sigmoid):
    name = "noise-aware kernel teacher"
    on_kernel = True

    def scores(self, fits: _Fits) -> Scores:
        return fits.aware_kernel


class RidgeScores(_Sigmoid):
    name = "kernel teacher"
    on_kernel = True

    def scores(self, fits: _Fits) -> Scores:
        return fits.teacher.scores


SIGMOID_CANDIDATES = (PlainSigmoids(), AwareSigmoids(), AwareKernelSigmoids(), RidgeScores())
