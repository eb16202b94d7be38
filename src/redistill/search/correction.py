"""Correcting a finished search with checked rows.

Each gain is measured on checked rows that it did not learn from, and is taken up in
proportion to that evidence. So a few checks among many classes leave the default as it was.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from redistill.arrays import Floats, Ints
from redistill.candidates.base import Blend, Scorer
from redistill.noise.audit import CodedAudit, audit_rows
from redistill.noise.evidence import BLANK
from redistill.noise.posterior import posterior, probabilities
from redistill.noise.stacking import fit_stack
from redistill.progress import Progress
from redistill.search.classes import ClassSearch
from redistill.search.second_level import FLOOR, Fitted, Parts, SecondLevel
from redistill.teachers.base import ClassTeacher
from redistill.teachers.estimator import EstimatorTeacher

FEWEST_CHECKS = 10
PENALTIES = (5.0, 0.5, 0.1, 0.03)
DOUBT = 2.0  # The gain in log-likelihood at which a correction is half believed.
LEAST_BELIEF = 0.2
STAGE = "Learning from checked rows"


@dataclass(frozen=True, eq=False)
class Corrected:
    model: Scorer
    audit: CodedAudit
    # Class-major, of the problem's rows. A checked one's do not rest on its own check.
    oof_logits: Floats  # The model's.
    oof_proba: Floats  # The posterior of the true class.

    @property
    def predicted(self) -> Ints:
        return self.oof_logits.argmax(axis=0)


class Corrector:
    """One search can be corrected with several sets of checks."""

    def __init__(self, found: ClassSearch) -> None:
        self.found, self.problem, teacher = found, found.teacher.problem, found.teacher
        if isinstance(teacher, EstimatorTeacher) and not teacher.learner.is_numeric:
            # Only the estimator can read its inputs, so its logits stand in for them.
            order = np.arange(len(self.problem))
            seen = replace(self.problem, features=found.oof_logits.T, order=order)
            teacher = ClassTeacher(seen, balanced=teacher.balanced)
        self.kernel_rows = teacher.kernel_rows

    def correct(self, trusted: Ints, progress: Progress) -> Corrected:
        """`trusted` holds the checked class of each of the caller's rows, or −1."""
        problem, found, teacher = self.problem, self.found, self.found.teacher
        checked, truth = self._targets(trusted)
        fifth = np.searchsorted([split.stop for split in problem.fifths()], checked, side="right")
        parts: Parts = {
            int(part): (np.flatnonzero(fifth != part), np.flatnonzero(fifth == part))
            for part in np.unique(fifth)
        }
        # These had no label until they were checked, so they say nothing of how labels go wrong.
        filled = problem.origin[(found.audit.given == BLANK) & (problem.origin >= 0)]
        noise, given = found.noise.without(filled), problem.labels.copy()
        default = posterior(found.oof_logits, noise.likelihood() + np.float32(1e-12))
        oof_logits = found.oof_logits + found.balance[:, None]
        if len(checked) < FEWEST_CHECKS or len(parts) < 2 or problem.is_tiny:
            return Corrected(found.model, found.audit, oof_logits, default)

        progress(STAGE, 0, 3)
        given[filled] = BLANK
        prior, rows = probabilities(found.oof_logits), self.kernel_rows
        level = SecondLevel(rows.rows, rows.spectrum, prior, noise, given, checked, truth)
        penalty, fits, held_out = level.tune(parts, PENALTIES)
        belief = _belief(held_out, default[:, checked], truth)

        def believed(fitted: Fitted, among: Ints) -> Floats:
            proba = belief * level.of_all(fitted) + (1 - belief) * default
            proba[:, checked[among]] = truth[:, among]
            return proba

        everyone = np.arange(len(checked))
        proba = believed(level.fit(everyone, penalty), everyone)
        judged = problem.judgeable() & (found.verdict.signal or belief > 0.5)
        judged[checked] = True
        audit = audit_rows(proba, problem.labels, judged, teacher.is_rich)
        audit = audit.spread(problem.origin, found.audit.given)
        progress(STAGE, 1, 3)

        student = np.zeros_like(proba)
        for part, split in enumerate(problem.fifths()):
            targets = believed(fits[part], parts[part][0]) if part in parts else proba
            student[:, split.held] = teacher.student_logits(targets, split)
        progress(STAGE, 2, 3)

        members = np.stack([found.oof_logits[:, checked], student[:, checked]])
        shares, logits = _mix(members, truth, parts)
        model = found.model
        if shares[1] > 0:
            shares[0] *= found.verdict.signal  # Without any, the old model has no opinion to keep.
            balance = problem.balance(proba) * np.float32(teacher.balanced)
            oof_logits = shares[0] * found.oof_logits + shares[1] * student + balance[:, None]
            oof_logits[:, checked] = logits + balance[:, None]
            blended = zip(shares, (model, teacher.student(proba, problem.whole)), strict=True)
            model = Blend.of(blended, balance - shares[0] * found.balance)
        progress(STAGE, 3, 3)
        proba[:, checked] = belief * held_out + (1 - belief) * default[:, checked]
        return Corrected(model, audit, oof_logits, proba)

    def _targets(self, trusted: Ints) -> tuple[Ints, Floats]:
        """Return the checked rows and their targets, which mix if copies were checked apart."""
        known = (trusted >= 0) & (self.problem.origin >= 0)
        checked, indices = np.unique(self.problem.origin[known], return_inverse=True)
        counts = np.zeros((self.problem.classes, len(checked)), np.float32)
        np.add.at(counts, (trusted[known], indices), 1)
        return checked, counts / counts.sum(axis=0)


def _mix(members: Floats, truth: Floats, parts: Parts) -> tuple[Floats, Floats]:
    """Return the shares of the old model and the new student, and their held-out logits."""

    def shares_on(rows: Ints, count: int) -> Floats:
        stack = fit_stack(
            members[:count, :, rows], truth[:, rows], np.ones(len(rows)), offsets=False
        )
        return np.pad(stack.shares, (0, 2 - count))

    alone, both = np.empty_like(truth), np.empty_like(truth)
    for seen, held in parts.values():
        alone[:, held] = np.tensordot(shares_on(seen, 1), members[:, :, held], 1)
        both[:, held] = np.tensordot(shares_on(seen, 2), members[:, :, held], 1)
    belief = _belief(probabilities(both), probabilities(alone), truth)
    shares = belief * shares_on(np.arange(truth.shape[1]), 2) + (1 - belief) * np.array(
        [1, 0], np.float32
    )
    return shares, belief * both + (1 - belief) * members[0]


def _belief(new: Floats, old: Floats, truth: Floats) -> float:
    """Return how far to prefer `new` chances to `old`, by how well each foresaw the checks."""
    new_fit, old_fit = (np.log((one * truth).sum(axis=0) + FLOOR).sum() for one in (new, old))
    belief = float(expit(new_fit - old_fit - DOUBT))
    return belief if belief >= LEAST_BELIEF else 0.0
