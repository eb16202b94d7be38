"""Boosted trees: of the given labels, calibrated as a teacher, and as a student."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats
from redistill.candidates.base import Blend, Candidate, Scorer
from redistill.evidence.stacking import Stack, fit_stack
from redistill.folds.problem import Split
from redistill.teachers.calibration import some_rows
from redistill.teachers.kernel import KernelTeacher
from redistill.teachers.trees import TreeFit, TreeScorer

LEAST_FLIPS = 0.02  # With fewer, a student would repeat the plain trees.


@dataclass(frozen=True)
class PlainTrees(Candidate[KernelTeacher]):
    """The fits that each leave out a fifth are the model too, so none is made of all rows."""

    shape: str
    name = "plain trees"
    family = "trees"
    is_plain = True
    records = {"tree scorer": TreeScorer}  # noqa: RUF012

    def applies(self, teacher: KernelTeacher) -> bool:
        return teacher.has_signal and self.shape in teacher.trees.plain

    def competes(self, teacher: KernelTeacher) -> bool:
        return False

    def trees(self, teacher: KernelTeacher) -> TreeFit:
        return teacher.trees.plain[self.shape]

    def fit(self, teacher: KernelTeacher, split: Split) -> Scorer:
        assert not split.stop
        return self.trees(teacher).scorer

    def held_out(self, teacher: KernelTeacher, split: Split) -> Floats:
        return self.trees(teacher).oof_logits[:, split.held]


class TreeStudent(PlainTrees):
    """At each round the target is the posterior, from the trees so far and the given label."""

    name = "student trees"
    is_plain = False
    audits = True

    def applies(self, teacher: KernelTeacher) -> bool:
        transition = teacher.noise(teacher.problem.whole).transition
        return super().applies(teacher) and transition.diagonal().min() < 1 - LEAST_FLIPS

    def competes(self, teacher: KernelTeacher) -> bool:
        return True

    def trees(self, teacher: KernelTeacher) -> TreeFit:
        students = teacher.trees.students
        if self.shape not in students:
            noise = {split: teacher.noise(split) for split in teacher.problem.fifths()}
            students[self.shape] = teacher.trees.fit(self.shape, noise)
        return students[self.shape]


class CalibratedTrees(Candidate[KernelTeacher]):
    """The plain trees of each shape, stacked into logits of the true class."""

    name = "tree teacher"
    family = "trees"
    audits = True

    def applies(self, teacher: KernelTeacher) -> bool:
        return bool(teacher.trees.plain)

    def fit(self, teacher: KernelTeacher, split: Split) -> Scorer:
        stack, scorers = _stack(teacher, split), (f.scorer for f in teacher.trees.plain.values())
        return Blend.of(zip(stack.shares, scorers, strict=True), stack.offsets)

    def held_out(self, teacher: KernelTeacher, split: Split) -> Floats:
        members = [fit.oof_logits[:, split.held] for fit in teacher.trees.plain.values()]
        return _stack(teacher, split).logits(np.stack(members))


def _stack(teacher: KernelTeacher, split: Split) -> Stack:
    members = [fit.oof_logits for fit in teacher.trees.plain.values()]
    rows = teacher.problem.indices(split)[some_rows(members[0])]
    likelihood, weights = teacher.noise(split).likelihood(rows), teacher.problem.weights[rows]
    return fit_stack(np.stack([one[:, rows] for one in members]), likelihood, weights, offsets=True)
