"""Linear models of the Nyström features: the teacher itself, and its students."""

from abc import abstractmethod

from redistill.arrays import Floats
from redistill.candidates.base import Candidate, Scorer
from redistill.folds.problem import Split
from redistill.linear.losses import HardLabels, Loss, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import fit_softmax
from redistill.teachers.kernel import KernelTeacher

# A student's penalty over the ridge penalty that suits the same targets. Its loss curves less.
STUDENT_PENALTY = 0.15
TOLERANCE = 3e-3
MOST_PASSES = 10
LITTLE_NOISE = 0.9  # The share of labels that are kept.


class _OnKernel(Candidate[KernelTeacher]):
    family = "kernel"

    @abstractmethod
    def model(self, teacher: KernelTeacher, split: Split) -> LinearModel: ...

    def fit(self, teacher: KernelTeacher, split: Split) -> Scorer:
        return teacher.kernel_rows.scorer(self.model(teacher, split))

    def held_out(self, teacher: KernelTeacher, split: Split) -> Floats:
        return teacher.kernel_rows.held_out(self.model(teacher, split), split)


class PlainRidge(_OnKernel):
    name = "plain kernel ridge"
    is_plain = True

    def applies(self, teacher: KernelTeacher) -> bool:
        return teacher.has_signal

    def model(self, teacher: KernelTeacher, split: Split) -> LinearModel:
        return teacher.ridge_of_given.model

    def held_out(self, teacher: KernelTeacher, split: Split) -> Floats:
        rows = teacher.kernel_rows
        model = rows.ridge.fit_once(teacher.problem.targets(), rows.penalty, split.folds)
        return rows.held_out(model, split)


class PlainSoftmax(_OnKernel):
    name = "plain kernel regression"
    is_plain = True

    def applies(self, teacher: KernelTeacher) -> bool:
        """Under noise ridge is the better of the two, and this would only cost time."""
        return (
            teacher.has_signal
            and teacher.noise(teacher.problem.whole).transition.diagonal().mean() > LITTLE_NOISE
        )

    def model(self, teacher: KernelTeacher, split: Split) -> LinearModel:
        rows, start = teacher.kernel_rows, None
        if split in teacher.calibrations:
            start = teacher.calibrations[split].model
        loss = HardLabels(teacher.problem.labels, teacher.problem.classes)
        return _fit_softmax(teacher, rows.rows, split, loss, rows.penalty, start)


class CalibratedRidge(_OnKernel):
    name = "kernel teacher"

    def model(self, teacher: KernelTeacher, split: Split) -> LinearModel:
        landmarks = teacher.kernel_rows.features.shape[1]
        teacher.settings |= {"landmarks": landmarks, "gamma": teacher.geometry.gamma}
        return teacher.calibrations[split].model


class PosteriorStudent(_OnKernel):
    """Softmax regression on the teacher's posterior: self-distillation with a ξ for each row."""

    name = "posterior student"

    def model(self, teacher: KernelTeacher, split: Split) -> LinearModel:
        fitted = teacher.kernel_rows.students
        if split not in fitted:
            # The whole starts from the last split. A split must not: that fit has seen its rows.
            start = teacher.calibrations[split].model if split.stop else [*fitted.values()][-1]
            rows, targets = teacher.kernel_rows.rows, teacher.targets(split)
            fitted[split] = _fit_softmax(
                teacher, rows, split, SoftTargets(targets), teacher.penalties[split], start
            )
            teacher.settings["lift_penalty"] = STUDENT_PENALTY * teacher.penalties[split]
        return fitted[split]


class UnlabelledStudent(_OnKernel):
    """The same, with the classes spread to the rows that have no label."""

    name = "student of the unlabelled rows"

    def applies(self, teacher: KernelTeacher) -> bool:
        return teacher.neighbourhood is not None

    def model(self, teacher: KernelTeacher, split: Split) -> LinearModel:
        assert teacher.neighbourhood is not None
        everyone, prior = teacher.kernel_rows.everyone, teacher.calibrations[split].model
        targets = teacher.neighbourhood.targets(everyone, split, teacher.targets(split), prior)
        start = PosteriorStudent().model(teacher, split)
        return _fit_softmax(
            teacher, everyone, split, SoftTargets(targets), teacher.penalties[split], start
        )


def _fit_softmax(
    teacher: KernelTeacher,
    rows: Rows,
    split: Split,
    loss: Loss,
    penalty: float,
    start: LinearModel | None,
) -> LinearModel:
    """Fit without the split's held rows. `penalty` is the one that would suit ridge."""
    rows = rows.without(split.start, split.stop)
    return fit_softmax(
        rows,
        loss,
        STUDENT_PENALTY * penalty / len(rows),
        start=start,
        spectrum=teacher.kernel_rows.spectrum,
        tolerance=TOLERANCE,
        most_passes=MOST_PASSES,
    ).model
