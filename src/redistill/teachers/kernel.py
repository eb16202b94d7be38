"""The usual teacher: kernel ridge, calibrated into a model of the true class.

Every score that feeds a row's posterior comes from a fit that left the row's fold out.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from redistill.arrays import Floats, host
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import Evidence
from redistill.evidence.posterior import posterior, probabilities
from redistill.folds.problem import Problem, Split
from redistill.parallel import both, each
from redistill.progress import Progress
from redistill.teachers.base import ClassTeacher, targets_of
from redistill.teachers.calibration import (
    Calibration,
    Calibrator,
    Scores,
    some_rows,
)
from redistill.teachers.neighbours import Neighbourhood
from redistill.teachers.trees import TreeTeacher

STAGE = "Teaching"
SMALL_CELLS = 5_000_000
SMALL_FEATURES = 8_000_000


class KernelTeacher(ClassTeacher):
    """Calibrates the whole problem, and then each split without its held rows.

    Attributes:
        penalties: For each calibration, a ridge penalty that suits its posterior as a target.
        ridge_of_given: Ridge on the given labels of all rows.
        trees: Boosted trees of them, if the rows are a table.
    """

    def __init__(self, problem: Problem[Evidence], *, balanced: bool, progress: Progress) -> None:
        super().__init__(problem, balanced=balanced)
        self.penalties: dict[Split, float] = {}
        self._first_round: Floats | None = None
        self.neighbourhood: Neighbourhood | None = None
        few_scores = len(problem) * problem.classes <= SMALL_CELLS and problem.device is None
        self.is_small = few_scores and problem.features.size <= SMALL_FEATURES
        progress("Choosing features", 0, 1)
        if problem.is_tiny:
            progress("Choosing features", 1, 1)
            return
        try_trees = partial(TreeTeacher.tried, problem)
        calibrator, trees = both(self._first_scores, try_trees, is_worth_it=self.is_small)
        progress("Choosing features", 1, 1)
        self.ridge_of_given = replace(calibrator.given, held_out=host(calibrator.given.held_out))
        self.trees = trees.beside(self.ridge_of_given.held_out, progress)
        by_trees = [one.oof_logits for one in self.trees.plain.values()]
        self.has_signal = calibrator.has_signal() or any(map(calibrator.has_signal, by_trees[:1]))
        if not self.has_signal:
            self.forget_kernel()
            return
        if not self.is_rich or isinstance(problem.evidence, Ballots):
            calibrator = calibrator.cautious(by_trees)
        self.problem = replace(problem, evidence=calibrator.evidence)
        teach = partial(self._teach_every_split, calibrator, progress, together=few_scores)
        # The students will need it, and by itself it would leave the other cores idle.
        both(teach, lambda: self.kernel_rows.spectrum, is_worth_it=few_scores)

    @property
    def oof_logits(self) -> Floats:
        """In the second round a row's label comes back to it through its neighbours' targets.

        That would take the say from trees that know the row better, so beside them the first does.
        """
        return super().oof_logits if self._first_round is None else self._first_round

    def _first_scores(self) -> Calibrator:
        self.neighbourhood = Neighbourhood.of(self.problem, self.geometry)
        if self.neighbourhood is not None:
            self.kernel_order = self.neighbourhood.order
        return self._calibrator(self.problem.whole)

    def _calibrator(self, split: Split) -> Calibrator:
        problem, indices = self.problem, self.problem.indices(split)
        scores = self._regress(problem.targets(), self.kernel_rows.penalty, split)
        return Calibrator(
            problem.evidence, indices, problem.weights[indices], problem.bounds_of(split), scores
        )

    def _teach_every_split(self, whole: Calibrator, progress: Progress, *, together: bool) -> None:
        """Each holds several arrays of rows × classes, so large ones are not taught `together`."""

        def teach(split: Split) -> tuple[Calibration, float]:
            return self._teach(self._calibrator(split) if split.stop else whole, split)

        splits = [self.problem.whole, *self.problem.splits()]
        progress(STAGE, 0, len(splits))
        taught = each(teach, splits, is_worth_it=together)
        for done, (split, lesson) in enumerate(zip(splits, taught, strict=True), start=1):
            self.calibrations[split], self.penalties[split] = lesson
            progress(STAGE, done, len(splits))

    def _teach(self, calibrator: Calibrator, split: Split) -> tuple[Calibration, float]:
        """Calibrate the given labels' scores, then regress on the posterior and calibrate again."""
        calibration = calibrator.calibrate()
        if self.trees.plain and not split.stop:
            self._first_round = host(calibration.logits)
        penalty = self._penalty_for(calibrator, calibration)
        scores = self._regress(targets_of(self.problem, calibration), penalty, split)
        calibration = calibrator.settle(scores, calibration)
        penalty = self._penalty_for(calibrator, calibration)
        return replace(calibration, logits=host(calibration.logits)), penalty

    def _regress(self, targets: Floats, penalty: float, split: Split) -> Scores:
        targets = self.problem.placed(targets)
        model, scores = self.kernel_rows.ridge.fit(targets, penalty, split.folds, split.folds)
        return Scores(model, scores[:, self.problem.indices(split)])

    def _penalty_for(self, calibrator: Calibrator, calibration: Calibration) -> float:
        """Compare the scatter of the posterior with that of the given labels.

        The best ridge penalty is in proportion to the variance of the noise in its targets.
        """
        some = some_rows(calibration.logits)
        logits, indices = host(calibration.logits[:, some]), calibration.indices[some]
        now = posterior(logits, calibration.noise.likelihood(indices)) - probabilities(logits)
        then = self.problem.targets(indices) - host(calibrator.given.held_out[:, some])
        ratio = (now**2).sum() / max((then**2).sum(), 1e-9)
        return self.kernel_rows.penalty * float(np.clip(ratio, 0.03, 1))
