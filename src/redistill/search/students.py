"""The lifted half of the search: a teacher and its posterior student."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats
from redistill.linear.crossfit import FoldRidge
from redistill.linear.curvature import Spectrum
from redistill.linear.features import Kernel, Lifted
from redistill.linear.losses import SoftTargets
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, LinearModel, fit_softmax
from redistill.progress import Progress
from redistill.search.geometry import Geometry, landmarks_of
from redistill.search.problem import Problem, Split
from redistill.search.teacher import Lesson, Teacher, choose_penalty

# A student's penalty over the ridge penalty that suits the same targets. Its loss curves less.
STUDENT_PENALTY = 0.15
TOLERANCE = 3e-3
MOST_PASSES = 10
LEAST_SIGNAL = 3.0  # In standard errors.


@dataclass(frozen=True, eq=False)
class LiftedFits:
    """`teacher` and `student` score the kernel's output, and were fitted to all rows."""

    kernel: Kernel
    teacher: LinearModel
    student: LinearModel
    penalty: float
    logits: Floats  # The teacher's, held out, for every row.
    flips: Floats
    split_flips: list[Floats]  # As estimated without each split's held rows.
    held_teacher: Floats  # Logits for the splits' held rows, from fits that never saw them.
    held_student: Floats


def fit_lifted(problem: Problem, geometry: Geometry, progress: Progress) -> LiftedFits | None:
    """Return None when the features show no sign of predicting the labels."""
    kernel = geometry.kernel(problem.features, landmarks_of(problem))
    lifted = Lifted(kernel, geometry.scaling, problem.features, problem.order)
    rows = Rows.of(lifted, problem.weights)
    ridge = FoldRidge(rows, problem.bounds)
    penalty = choose_penalty(problem, ridge)
    lesson = Lesson(problem, ridge, problem.whole, penalty)
    if lesson.signal() < LEAST_SIGNAL:
        return None
    splits = problem.splits()
    progress("Teaching", 0, len(splits) + 1)
    teacher = lesson.teach()
    del lesson
    spectrum = ridge.spectrum()
    flips, held = [], []
    for done, split in enumerate(splits, start=1):
        progress("Teaching", done, len(splits) + 1)
        blind = Lesson(problem, ridge, split, penalty).teach()
        student = _learn(problem, rows, spectrum, split, blind, blind.model)
        flips.append(blind.flips)
        for _, block in rows.within(split.start, split.stop).blocks(BLOCK):
            held.append([blind.model.logits(block), student.logits(block)])
    student = _learn(problem, rows, spectrum, problem.whole, teacher, student)
    progress("Teaching", len(splits) + 1, len(splits) + 1)
    return LiftedFits(
        kernel,
        lifted.on_similarities(teacher.model),
        lifted.on_similarities(student),
        teacher.penalty * STUDENT_PENALTY,
        teacher.logits,
        teacher.flips,
        flips,
        *np.concatenate(held, axis=2),
    )


def _learn(
    problem: Problem,
    rows: Rows,
    spectrum: Spectrum,
    split: Split,
    teacher: Teacher,
    start: LinearModel,
) -> LinearModel:
    rows = rows.without(split.start, split.stop)
    return fit_softmax(
        rows,
        SoftTargets(teacher.targets(problem)),
        STUDENT_PENALTY * teacher.penalty / len(rows),
        start=start,
        spectrum=spectrum,
        tolerance=TOLERANCE,
        most_passes=MOST_PASSES,
    ).model
