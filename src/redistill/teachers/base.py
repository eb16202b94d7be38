"""What every teacher offers to the candidates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from redistill.arrays import Floats, Ints, host, like, zeros_beside
from redistill.evidence.labels import Evidence, NoiseModel
from redistill.folds.problem import Observed, Problem, Split
from redistill.linear.features import Kernel
from redistill.linear.model import LinearModel
from redistill.teachers.calibration import Calibration
from redistill.teachers.geometry import Geometry, choose_geometry, landmarks_of
from redistill.teachers.kernel_rows import KernelRows

Shared = TypeVar("Shared")

STUDENT_PENALTY = 0.7  # Of the penalty that suits the given labels.


class Teacher(Generic[Observed]):
    """A first model of the given labels, and a cache, so that nothing is computed twice.

    Attributes:
        has_signal: Whether the features predict the labels. If not, only plain models are fitted.
        is_small: Whether all that the candidates share may be held at once, and their families
            fitted side by side.
        settings: What the teacher and the candidates chose, for the summary.
    """

    def __init__(self, problem: Problem[Observed]) -> None:
        self.problem, self.has_signal, self.is_small = problem, False, False
        self.settings: dict[str, float | int | str] = {}
        self.kernel_order = problem.order
        self._shared: dict[Any, Any] = {}

    @cached_property
    def geometry(self) -> Geometry:
        return choose_geometry(self.problem)

    @cached_property
    def kernel(self) -> Kernel:
        return self.geometry.kernel(self.problem.features, landmarks_of(self.problem))

    @property
    def kernel_rows(self) -> KernelRows:
        return self.shared(_kernel_rows)

    def forget_kernel(self) -> None:
        """Go back to the usual kernel, from one that was tuned on noise."""
        self.geometry, self._shared = Geometry(self.geometry.scaling), {}
        del self.kernel

    def release(self) -> None:
        """Free what the candidates shared. It is made again if it is asked for."""
        self._shared.clear()

    def inputs(self, indices: Ints) -> Any:
        """Return the caller's rows, as a scorer takes them."""
        return self.problem.features[indices]

    def shared(self, make: Callable[[Any], Shared]) -> Shared:
        """Return `make(self)`, which in a large problem is kept until another is asked for.

        Each may be as large as the features, so candidates that share one are listed together.
        """
        if make not in self._shared:
            if not self.is_small:
                self.release()
            self._shared[make] = make(self)
        return self._shared[make]


class ClassTeacher(Teacher[Evidence]):
    """A teacher of rows that have one true class each.

    Attributes:
        balanced: Whether every class is to count the same.
        calibrations: For the whole problem and each of its splits, the out-of-fold logits and the
            noise model of the rows that it learns from.
        xi_agreement: The held-out agreement of the paper's student at each ξ that was tried.
    """

    def __init__(self, problem: Problem[Evidence], *, balanced: bool) -> None:
        super().__init__(problem)
        self.balanced = balanced
        self.calibrations: dict[Split, Calibration] = {}
        self.xi_agreement: dict[float, float] = {}

    @property
    def is_rich(self) -> bool:
        """Whether the inputs are texts, pictures or embeddings, and no table."""
        return self.problem.types.is_rich

    @property
    def sample_weight(self) -> Floats:
        """The weights for a fit to the given labels."""
        return self.problem.balanced_weights() if self.balanced else self.problem.weights

    @property
    def oof_logits(self) -> Floats:
        """Its say in the audit of every row."""
        return self.calibrations[self.problem.whole].logits

    def noise(self, split: Split) -> NoiseModel:
        """Return the noise model, as estimated without the held rows of a compared split."""
        return self.calibrations.get(split, self.calibrations[self.problem.whole]).noise

    def targets(self, split: Split) -> Floats:
        """Return the posterior, (n_classes, n_samples), with zero for the split's held rows."""
        problem, found = self.problem, self.calibrations[split]
        return host(targets_of(problem, replace(found, logits=problem.placed(found.logits))))

    def student(self, targets: Floats, split: Split) -> Any:
        """Return a scorer that has learnt `targets` from the split's rows: here, kernel ridge."""
        return self.kernel_rows.scorer(self._ridge_student(targets, split))

    def student_logits(self, targets: Floats, split: Split) -> Floats:
        """Return such a student's scores of the split's held rows."""
        return self.kernel_rows.held_out(self._ridge_student(targets, split), split)

    def _ridge_student(self, targets: Floats, split: Split) -> LinearModel:
        rows = self.kernel_rows
        penalty = STUDENT_PENALTY * (min(rows.penalty, 3.0) if self.has_signal else 1.0)
        return rows.ridge.fit_once(targets, penalty, split.folds)


def _kernel_rows(teacher: Teacher[Any]) -> KernelRows:
    scaling, order = teacher.geometry.scaling, teacher.kernel_order
    return KernelRows(teacher.problem, scaling, teacher.kernel, order)


def targets_of(problem: Problem[Evidence], calibration: Calibration) -> Floats:
    """Return the posterior of the calibrated rows. A row of too rare a class keeps its label."""
    targets = zeros_beside(like(np.float32(0), calibration.logits), problem.classes, len(problem))
    targets[:, calibration.indices] = calibration.posterior()
    rare = calibration.indices[~problem.judgeable()[calibration.indices]]
    targets[:, rare] = like(problem.targets(rare), targets)
    return targets
