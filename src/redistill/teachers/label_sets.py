"""The teacher of rows that have any number of labels: kernel ridge, with a score for each."""

from itertools import pairwise

import numpy as np

from redistill.arrays import Floats
from redistill.evidence.label_sets import LabelSets
from redistill.folds.problem import Problem
from redistill.teachers.base import Teacher
from redistill.teachers.calibration import LEAST_SIGNAL, Scores


class LabelSetTeacher(Teacher[LabelSets]):
    """Its scores are stacked with the candidates' logits, so they need no calibration.

    Attributes:
        scores: Ridge on the given labels, and its out-of-fold scores, (n_labels, n_samples).
    """

    def __init__(self, problem: Problem[LabelSets]) -> None:
        super().__init__(problem)
        if problem.is_tiny:
            return
        self.rows = rows = self.kernel_rows  # Kept, since the candidates go back and forth.
        folds = problem.whole.folds
        self.scores = Scores(*rows.ridge.fit(problem.targets(), rows.penalty, folds, folds))
        self.has_signal = _has_signal(problem, self.scores.held_out)


def _has_signal(problem: Problem[LabelSets], scores: Floats) -> bool:
    """Whether held-out scores favour the given labels by more than chance would."""
    favour = variance = 0.0
    for start, stop in pairwise(problem.bounds):
        ours, marks = scores[:, start:stop], problem.targets(slice(start, stop))
        ours, marks = (one - one.mean(axis=1, keepdims=True) for one in (ours, marks))
        favour += float((ours * marks).sum())
        # The spread is that of shuffled rows, doubled because each row also trains the others.
        variance += 2 * float(((ours @ ours.T) * (marks @ marks.T)).sum()) / (stop - start)
    return bool(favour >= LEAST_SIGNAL * np.sqrt(variance + 1e-12))
