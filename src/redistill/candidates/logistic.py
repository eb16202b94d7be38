"""Softmax regression on the scaled features: the plain model, and those that start from it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from redistill.arrays import Floats, is_tensor, zeros_beside
from redistill.candidates.base import Candidate, Scorer
from redistill.evidence.posterior import probabilities
from redistill.folds.problem import Split
from redistill.intervals import mean_and_error
from redistill.linear import devices
from redistill.linear.curvature import Spectrum
from redistill.linear.features import LinearScorer
from redistill.linear.losses import HardLabels, Likelihood, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.parallel import each
from redistill.teachers.kernel import KernelTeacher

PENALTIES = 10.0 ** np.arange(1, -5.1, -0.5)  # On the summed loss, strongest first.
USUAL_PENALTY = 1.0  # Where there is nothing to tune on.
AWARE_PENALTY = 1 / 4  # Of the plain model's, part of which only held the noise down.
XIS = (0.0, 0.5, 1.0, 1.5, 2.0)
SEARCH_TOLERANCE = 3e-3
FINAL_TOLERANCE = 3e-4


@dataclass(frozen=True, eq=False)
class _Trial:
    """A model for each split, and how they do on the rows that they were not fitted to."""

    models: dict[Split, LinearModel]
    hits: Floats  # 1 where the prediction is the given label.
    agreement: float
    loss: float


class Probes:
    """The scaled rows, and the plain model's tuned penalty."""

    def __init__(self, teacher: KernelTeacher) -> None:
        problem, sample_weight = teacher.problem, teacher.sample_weight
        self.problem, self.splits = problem, problem.splits()
        scaled = teacher.geometry.scaling.take(problem.features, problem.order)
        self.rows = Rows.of(scaled, sample_weight, problem.device)
        self.spectrum = Spectrum.of(self.rows)
        self.labels = HardLabels(problem.labels, problem.classes)
        held = slice(0, self.splits[-1].stop)
        self.given, self.shares = problem.labels[held], sample_weight[held]
        self.shares = self.shares / self.shares.sum()
        self.tuned: _Trial | None
        self.penalty, self.tuned = self._tune() if teacher.has_signal else (USUAL_PENALTY, None)
        self.plain = dict(self.tuned.models) if self.tuned else {}
        self.aware: dict[Split, LinearModel] = {}
        teacher.settings["penalty"] = self.penalty
        if self.tuned is not None:
            teacher.xi_agreement = curve = self._sweep_xi(self.tuned)
            teacher.settings["xi"] = max(curve, key=curve.__getitem__)

    def fit(
        self,
        split: Split,
        loss: Loss,
        penalty: float,
        start: LinearModel | None,
        rows: Rows | None = None,
    ) -> LinearModel:
        rows = (self.rows if rows is None else rows).without(split.start, split.stop)
        return fit_softmax(
            rows,
            loss,
            penalty / len(rows),
            start=start,
            spectrum=self.spectrum,
            tolerance=SEARCH_TOLERANCE if split.stop else FINAL_TOLERANCE,
            most_passes=100,
        ).model

    def _student(self, xi: float, starts: dict[Split, LinearModel], split: Split) -> LinearModel:
        """Fit the paper's student, to ξ · teacher + (1 − ξ) · given label."""
        labels, matrix = self.problem.labels, self.rows.matrix
        targets = zeros_beside(matrix, self.problem.classes, len(labels))
        targets[labels, np.arange(len(labels))] = 1 - xi

        def add_teacher(place: slice) -> None:
            block = self.rows.block(place)
            targets[:, place] += xi * self.plain[split].probabilities_beside(block)

        places = self.rows.places(devices.BLOCK if is_tensor(matrix) else BLOCK)
        list(each(add_teacher, places, is_worth_it=not is_tensor(matrix)))
        return self.fit(split, SoftTargets(targets), self.penalty, starts[split])

    def _plain(self, penalty: float, starts: dict[Split, LinearModel], split: Split) -> LinearModel:
        return self.fit(split, self.labels, penalty, starts.get(split))

    def _sweep_xi(self, plain: _Trial) -> dict[float, float]:
        """Return the held-out agreement of the paper's student at each ξ, for the report."""
        path = [plain]
        for xi in XIS[1:]:
            # The solution moves almost in a straight line with ξ.
            last, earlier = path[-1].models, path[max(-2, -len(path))].models
            starts = {split: last[split] * 2 + earlier[split] * -1 for split in self.splits}
            path.append(self._trial(partial(self._student, xi, starts)))
        return {xi: trial.agreement for xi, trial in zip(XIS, path, strict=True)}

    def _tune(self) -> tuple[float, _Trial]:
        """Weaken the penalty until neither held-out agreement nor log-loss still improves.

        Agreement is noisy, so log-loss decides among those within a standard error of the best.
        """
        path: list[_Trial] = []
        for penalty in PENALTIES:
            starts = path[-1].models if path else {}
            found = self._trial(partial(self._plain, penalty, starts))
            agrees_more = all(found.agreement > one.agreement for one in path)
            if not (agrees_more or all(found.loss < one.loss - 1e-3 for one in path)):
                break
            path.append(found)
        best = max(path, key=lambda one: one.agreement)

        def rank(step: int) -> tuple[bool, float]:
            behind, error = mean_and_error(best.hits - path[step].hits, weights=self.shares)
            return behind > error, path[step].loss

        step = min(range(len(path)), key=rank)
        return float(PENALTIES[step]), path[step]

    def _trial(self, fit: Callable[[Split], LinearModel]) -> _Trial:
        fits = each(fit, self.splits, is_worth_it=self.problem.device is None)
        models = dict(zip(self.splits, fits, strict=True))
        logits = np.hstack([one.logits(self.rows.matrix[at.held]) for at, one in models.items()])
        hits = 1.0 * (logits.argmax(axis=0) == self.given)
        proba = probabilities(logits)[self.given, np.arange(len(hits))]
        return _Trial(models, hits, float(self.shares @ hits), -float(self.shares @ np.log(proba)))


class _Probe(Candidate[KernelTeacher]):
    family = "logistic"

    @abstractmethod
    def model(self, teacher: KernelTeacher, probes: Probes, split: Split) -> LinearModel: ...

    def fit(self, teacher: KernelTeacher, split: Split) -> Scorer:
        model = self.model(teacher, teacher.shared(Probes), split)
        return LinearScorer(teacher.geometry.scaling, None, model)

    def held_out(self, teacher: KernelTeacher, split: Split) -> Floats:
        probes = teacher.shared(Probes)
        return self.model(teacher, probes, split).logits(probes.rows.matrix[split.held])

    def out_of_fold(self, teacher: KernelTeacher, splits: list[Split]) -> list[Floats]:
        teacher.shared(Probes)
        return list(each(partial(self.held_out, teacher), splits, is_worth_it=teacher.is_small))


class Plain(_Probe):
    name = "plain logistic regression"
    is_plain = True

    def competes(self, teacher: KernelTeacher) -> bool:
        """With balanced weights, it is fitted to another mix of classes than the rest."""
        return not teacher.balanced

    def model(self, teacher: KernelTeacher, probes: Probes, split: Split) -> LinearModel:
        if split not in probes.plain:
            # A warm start would remember the rows that a split must not have seen.
            start = None if split.stop or not probes.tuned else probes.plain[probes.splits[0]]
            probes.plain[split] = probes.fit(split, probes.labels, probes.penalty, start)
        return probes.plain[split]


class NoiseAware(_Probe):
    """Forward correction: the loss passes the model's probabilities through the noise model."""

    name = "noise-aware teacher"
    audits = True

    def model(self, teacher: KernelTeacher, probes: Probes, split: Split) -> LinearModel:
        noise = teacher.noise(split)
        start = probes.plain[split] if split in probes.splits else None
        probes.aware[split] = probes.fit(
            split,
            Likelihood(noise.table, noise.observed),
            AWARE_PENALTY * probes.penalty,
            start if split.stop else probes.aware[probes.splits[0]],
            replace(probes.rows, weights=teacher.problem.weights),
        )
        return probes.aware[split]
