"""The lifted half of the search: a teacher and its students."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats
from redistill.linear.crossfit import FoldRidge
from redistill.linear.curvature import Spectrum
from redistill.linear.features import Kernel, Lifted
from redistill.linear.losses import Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.noise.evidence import Evidence, Flips
from redistill.progress import Progress
from redistill.search.geometry import Geometry, landmarks_of
from redistill.search.problem import Problem, Split
from redistill.search.teacher import Lesson, Teacher, choose_penalty, targets_of
from redistill.search.unlabelled import Neighbourhood

TEACHER = "kernel teacher"
STUDENT = "posterior student"
SELF_TAUGHT = "student of the unlabelled rows"

# A student's penalty over the ridge penalty that suits the same targets. Its loss curves less.
STUDENT_PENALTY = 0.15
TOLERANCE = 3e-3
MOST_PASSES = 10


@dataclass(frozen=True, eq=False)
class LiftedFits:
    kernel: Kernel
    models: dict[str, LinearModel]  # Of the kernel's output, fitted to all rows.
    held_out: dict[str, Floats]  # Logits for the splits' held rows, from fits that never saw them.
    penalty: float  # The students', on the summed loss.
    logits: Floats  # The teacher's, held out, for every row.
    flips: Flips
    split_flips: list[Flips]  # As estimated without each split's held rows.


def fit_lifted(
    problem: Problem[Evidence], geometry: Geometry, progress: Progress
) -> LiftedFits | None:
    """Return None when the features show no sign of predicting the labels."""
    kernel = geometry.kernel(problem.features, landmarks_of(problem))
    around = Neighbourhood.of(problem, geometry)
    order = problem.order if around is None else around.order
    lifted = Lifted(kernel, geometry.scaling, problem.features, order)
    weights = np.pad(problem.weights, (0, len(order) - len(problem)), constant_values=1)
    everyone = Rows.of(lifted, weights, problem.device)
    rows = everyone.within(0, len(problem))
    ridge = FoldRidge(rows, problem.bounds)
    penalty = choose_penalty(problem, ridge)
    lesson = Lesson(problem, ridge, problem.whole, penalty)
    if not lesson.reader.has_signal():
        return None
    splits = problem.splits()
    progress("Teaching", 0, len(splits) + 1)
    teacher = lesson.teach()
    del lesson
    spectrum = ridge.spectrum()

    def school(split: Split, teacher: Teacher, start: LinearModel) -> dict[str, LinearModel]:
        targets = targets_of(problem, teacher.reading)
        student = fit_student(rows, spectrum, split, SoftTargets(targets), teacher.penalty, start)
        models = {TEACHER: teacher.reading.model, STUDENT: student}
        if around is not None:
            loss = SoftTargets(around.targets(everyone, split, targets, models[TEACHER]))
            models[SELF_TAUGHT] = fit_student(
                everyone, spectrum, split, loss, teacher.penalty, student
            )
        return models

    flips, held = [], []
    for done, split in enumerate(splits, start=1):
        progress("Teaching", done, len(splits) + 1)
        blind = Lesson(problem, ridge, split, penalty).teach()
        models = school(split, blind, blind.reading.model)
        flips.append(blind.reading.flips)
        for _, block in rows.within(split.start, split.stop).blocks(BLOCK):
            held.append([model.logits(block) for model in models.values()])
    models = school(problem.whole, teacher, models[STUDENT])
    progress("Teaching", len(splits) + 1, len(splits) + 1)
    return LiftedFits(
        kernel,
        {name: lifted.on_similarities(model) for name, model in models.items()},
        dict(zip(models, np.concatenate(held, axis=2), strict=True)),
        STUDENT_PENALTY * teacher.penalty,
        teacher.reading.logits,
        teacher.reading.flips,
        flips,
    )


def fit_student(
    rows: Rows, spectrum: Spectrum, split: Split, loss: Loss, penalty: float, start: LinearModel
) -> LinearModel:
    """Fit without the split's held rows. `penalty` is the one that would suit ridge."""
    rows = rows.without(split.start, split.stop)
    return fit_softmax(
        rows,
        loss,
        STUDENT_PENALTY * penalty / len(rows),
        start=start,
        spectrum=spectrum,
        tolerance=TOLERANCE,
        most_passes=MOST_PASSES,
    ).model
