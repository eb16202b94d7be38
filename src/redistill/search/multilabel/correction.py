"""What checked rows teach about the unchecked ones, where a row has any number of labels."""

from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Floats, Ints, evenly
from redistill.candidates.base import Blend, Scorer
from redistill.evidence.residuals import LEAST_KEPT, MOST_WITNESSES, ResidualProcess, Witnesses
from redistill.folds.problem import Split
from redistill.linear.model import LinearModel
from redistill.teachers.label_sets import LabelSetTeacher

STEPS = 8
UNCHANGED = np.array([1.0, 0, 0])  # The shares of the old logits and the student, and the offset.
PENALTY = 0.3  # On leaving those, beside the summed loss.


@dataclass(frozen=True, eq=False)
class CorrectedSets:
    """Arrays are (n_labels, the problem's rows)."""

    model: Scorer
    oof_logits: Floats
    proba: Floats


def correct_label_sets(
    teacher: LabelSetTeacher, model: Scorer, oof_logits: Floats, default: Floats
) -> CorrectedSets:
    """`default` is the posterior that each row has by its given labels alone."""
    problem, rows, sets = teacher.problem, teacher.rows, teacher.problem.evidence
    checked = np.flatnonzero(sets.is_checked & sets.is_labelled)
    checked = checked[evenly(len(checked), MOST_WITNESSES)]
    marks = np.nan_to_num(sets.marks)
    opinions = scipy.special.expit(oof_logits)
    patterns = np.unique(marks, axis=1, return_inverse=True)[1].ravel()

    def witnesses(at: Ints | slice) -> Witnesses:
        return Witnesses(rows.standard(at), opinions[:, at], patterns[at])

    process = ResidualProcess(witnesses(checked), sets.checks[:, checked] - default[:, checked])

    def believed(held: slice) -> Floats:
        """Return the posterior without the checks of the rows `held`."""
        among = np.flatnonzero((checked < held.start) | (checked >= held.stop))
        moved = default + process.predict(among, witnesses, len(problem))
        moved = moved.clip(LEAST_KEPT * default, 1 - LEAST_KEPT * (1 - default))
        return np.where(sets.is_checked, sets.checks, moved).astype(np.float32)

    def student(split: Split) -> LinearModel:
        return rows.ridge.fit_once(believed(split.held) - default, rows.penalty, split.folds)

    changes = np.hstack([rows.held_out(student(split), split) for split in problem.fifths()])
    members, proba = np.stack([oof_logits, changes, np.ones_like(changes)]), believed(slice(0, 0))
    # The held-out logits helped to make both posteriors, so only their difference is learnt.
    targets = (opinions + proba - default).clip(0, 1)
    old, new, offsets = shares = _shares(members, targets, problem.weights)
    blend = Blend.of([(old, model), (new, rows.scorer(student(problem.whole)))], offsets)
    return CorrectedSets(blend, np.einsum("jk,jkn->kn", shares, members), proba)


def _shares(members: Floats, targets: Floats, weights: Floats) -> Floats:
    """Fit each label's logistic regression on soft targets, by Newton's method."""
    shares = np.tile(UNCHANGED[:, None], len(targets))
    for _ in range(STEPS):
        proba = scipy.special.expit(np.einsum("jk,jkn->kn", shares, members))
        gradient = np.einsum("jkn,kn->kj", members, weights * (proba - targets))
        gradient += PENALTY * (shares.T - UNCHANGED)
        hessian = np.einsum("ikn,jkn,kn->kij", members, members, weights * proba * (1 - proba))
        step = np.linalg.solve(hessian + PENALTY * np.eye(3), gradient[..., None])[..., 0].T
        shares -= step / np.maximum(np.abs(step).max(axis=0) / 2, 1)
    return shares.astype(np.float32)
