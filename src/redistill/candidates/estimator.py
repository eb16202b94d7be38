"""The caller's own kind of model, as the plain model and as the student."""

from redistill.arrays import Floats
from redistill.candidates.base import Candidate, Scorer
from redistill.folds.problem import Split
from redistill.linear.model import LinearModel
from redistill.teachers.estimator import EstimatorScorer, EstimatorTeacher
from redistill.teachers.probabilities import logs_alone, with_logs


class AsGiven(Candidate[EstimatorTeacher]):
    name = "your estimator on the given labels"
    is_plain = True

    @property
    def title(self) -> str:
        return self.name

    def calibration(self, teacher: EstimatorTeacher, split: Split) -> LinearModel:
        return logs_alone(teacher.problem.classes)

    def fit(self, teacher: EstimatorTeacher, split: Split) -> Scorer:
        model = teacher.fit(teacher.labels, split) if split.stop else teacher.model
        return EstimatorScorer(model, self.calibration(teacher, split))

    def held_out(self, teacher: EstimatorTeacher, split: Split) -> Floats:
        return self.calibration(teacher, split).logits(with_logs(teacher.held_out(split)[split]).T)


class Calibrated(AsGiven):
    name = "teacher read through the flips"
    is_plain = False

    def calibration(self, teacher: EstimatorTeacher, split: Split) -> LinearModel:
        return teacher.calibrations[split].model


class Student(Candidate[EstimatorTeacher]):
    name = "posterior student"

    def fit(self, teacher: EstimatorTeacher, split: Split) -> Scorer:
        return teacher.student(teacher.targets(split), split)


class WaryStudent(Candidate[EstimatorTeacher]):
    """A flexible student copies its teacher's mistakes, so this one learns no new label."""

    name = "student of the trusted labels"

    def fit(self, teacher: EstimatorTeacher, split: Split) -> Scorer:
        return teacher.student(teacher.targets(split) * teacher.labels, split)


ESTIMATOR_CANDIDATES = (AsGiven(), Calibrated(), Student(), WaryStudent())
