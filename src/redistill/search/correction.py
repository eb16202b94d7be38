"""Correcting a finished search with checked rows: first its posterior, and then its model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from redistill.arrays import Floats, Ints, evenly
from redistill.candidates.base import Blend, Scorer
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import posterior, probabilities
from redistill.evidence.recalibration import recalibrated
from redistill.evidence.residuals import LEAST_KEPT, MOST_WITNESSES, ResidualProcess, Witnesses
from redistill.evidence.stacking import distil_stack
from redistill.figures.audit import CodedAudit, audit_rows
from redistill.progress import Progress, silent
from redistill.search.class_shares import with_class_shares
from redistill.search.classes import ClassSearch
from redistill.teachers.base import ClassTeacher
from redistill.teachers.estimator import EstimatorTeacher

SCEPTICISM = 3.0  # In rows at which the label and the opinion are wholly at odds.
SCEPTICISM_OF_EVEN = 1.0  # The same, of the posterior that equal class shares would give.
ALL_CHANGED = 0.9
HALF_CHANGE = 0.04  # The share of the posterior that must move for the student to count half.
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


@dataclass(frozen=True, eq=False)
class Prior:
    """What is believed before any one check is heard. Arrays are as in `Corrected`."""

    model: Scorer
    balance: Floats  # What `model` adds to `oof_logits`.
    oof_logits: Floats
    proba: Floats

    @cached_property
    def opinions(self) -> Floats:
        return probabilities(self.oof_logits)

    def towards(self, other: "Prior", share: float) -> "Prior":
        members = (1 - share, self.model), (share, other.model)
        return Prior(
            Blend.of(members, np.zeros_like(self.balance)),
            (1 - share) * self.balance + share * other.balance,
            (1 - share) * self.oof_logits + share * other.oof_logits,
            (1 - share) * self.proba + share * other.proba,
        )


@dataclass(frozen=True, eq=False)
class Belief:
    prior: Prior
    audit: CodedAudit
    oof_proba: Floats  # As in `Corrected`.
    targets: Floats  # For a student: the posterior before its recalibration.
    without: Callable[[slice], Floats]  # The same, without the checks of some rows.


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
        # These had no label until they were checked, so they say nothing of how labels go wrong.
        origin = self.problem.origin
        self.filled = origin[(found.audit.given == BLANK) & (origin >= 0)]
        self.given = self.problem.labels.copy()
        self.given[self.filled] = BLANK
        self.default = self._prior_of(found)

    def correct(self, trusted: Ints, progress: Progress, *, is_drawn: bool = True) -> Corrected:
        """`trusted` holds the checked class of each of the caller's rows, or −1."""
        problem, found, teacher = self.problem, self.found, self.found.teacher
        if not ((trusted >= 0) & (problem.origin >= 0)).any() or problem.is_tiny:
            oof_logits = found.oof_logits + found.balance[:, None]
            return Corrected(found.model, found.audit, oof_logits, self.default.proba)

        belief, fifths = self.believe(trusted, is_drawn=is_drawn), problem.fifths()
        student = np.empty_like(belief.targets)
        for done, split in enumerate(fifths):
            progress(STAGE, done, len(fifths))
            student[:, split.held] = teacher.student_logits(belief.without(split.held), split)
        model, logits = self._blend(belief.prior, belief.targets, student)
        progress(STAGE, len(fifths), len(fifths))
        return Corrected(model, belief.audit, logits, belief.oof_proba)

    def believe(self, trusted: Ints, *, is_drawn: bool = True) -> Belief:
        """Correct the posterior alone.

        Unless some were drawn at random, checks that nearly all change their label are taken for a
        list of corrections. They say nothing of how often labels are right, so only the student
        learns from them.
        """
        problem, found = self.problem, self.found
        checked, truth = self._targets(trusted)
        some, given = evenly(len(checked), MOST_WITNESSES), self.given[checked]
        is_changed = (truth.argmax(axis=0) != given) & (given != BLANK)
        if not is_drawn and is_changed.mean() >= ALL_CHANGED:
            some = some[:0]
        heard = checked[some]
        prior = self._prior(heard, truth[:, some])
        # Errors that follow from the input are invisible, so the given label was trusted too much.
        share = _borne_out(prior.proba, prior.opinions, heard, truth[:, some], SCEPTICISM)
        start = prior.proba + share * (prior.opinions - prior.proba)
        witnesses = partial(self._witnesses, prior)
        process = ResidualProcess(witnesses(heard), truth[:, some] - start[:, heard])

        def believed(held: slice) -> Floats:
            """Return the posterior without the checks of the rows `held`."""
            outside = (checked < held.start) | (checked >= held.stop)
            missed = process.predict(np.flatnonzero(outside[some]), witnesses, len(problem))
            belief = _as_probabilities(start + missed, start)
            belief[:, checked[outside]] = truth[:, outside]
            return belief

        targets = believed(slice(0, 0))
        oof_proba, before = targets.copy(), start[:, heard]
        oof_proba[:, checked] = start[:, checked]
        oof_proba[:, heard] = _as_probabilities(before + process.leave_one_out(), before)
        if len(heard):
            oof_proba = recalibrated(oof_proba, self.given, heard, truth[:, some])
        proba = oof_proba.copy()
        proba[:, checked] = truth
        judged = problem.judgeable() & (
            found.verdict.signal or _foresees(oof_proba, checked, truth)
        )
        judged[checked] = True
        audit = audit_rows(proba, problem.labels, judged, found.teacher.is_rich)
        audit = audit.spread(problem.origin, found.audit.given)
        return Belief(prior, audit, oof_proba, targets, believed)

    def _prior(self, checked: Ints, truth: Floats) -> Prior:
        """Move towards equal class shares, as far as the checks bear that out.

        Labellers favour some classes. A few checks cannot measure each class's share, but together
        they show whether the errors run from the common labels to the rare ones.
        """
        # Stated shares are better than a guess, and the caller's estimator may be slow to refit.
        is_open = not (self.found.has_shares or isinstance(self.found.teacher, EstimatorTeacher))
        if not (is_open and len(checked)):
            return self.default
        share = _borne_out(self.default.proba, self._even.proba, checked, truth, SCEPTICISM_OF_EVEN)
        return self.default.towards(self._even, share) if share else self.default

    @cached_property
    def _even(self) -> Prior:
        shares = np.full(self.problem.classes, 1 / self.problem.classes)
        return self._prior_of(with_class_shares(self.found, shares, silent))

    def _prior_of(self, found: ClassSearch) -> Prior:
        likelihood = found.noise.without(self.filled).likelihood() + np.float32(1e-12)
        proba = posterior(found.oof_logits, likelihood)
        return Prior(found.model, found.balance, found.oof_logits, proba)

    def _blend(self, prior: Prior, proba: Floats, student: Floats) -> tuple[Scorer, Floats]:
        """Let a student of the new posterior join the model, the more the more that has moved."""
        problem, found, teacher = self.problem, self.found, self.found.teacher
        members = np.stack([prior.oof_logits, student])
        old, both = (distil_stack(some, proba, problem.weights) for some in (members[:1], members))
        change = float(np.abs(proba - prior.proba).sum(axis=0).mean() / 2)
        weight = change**2 / (change**2 + HALF_CHANGE**2)
        # Even a small part of the old logits would prevail, where they were far too sure.
        kept = (1 - weight) * (1 - weight + weight * old.shares[0])
        shares = weight * both.shares + [kept, 0]
        shares[0] *= found.verdict.signal  # Without any, the old model has no opinion to keep.
        offsets = weight * both.offsets + problem.balance(proba) * teacher.balanced
        scorers = prior.model, teacher.student(proba, problem.whole)
        model = Blend.of(zip(shares, scorers, strict=True), offsets - shares[0] * prior.balance)
        return model, (np.tensordot(shares, members, 1) + offsets[:, None]).astype(np.float32)

    def _witnesses(self, prior: Prior, rows: Ints | slice) -> Witnesses:
        return Witnesses(self.kernel_rows.standard(rows), prior.opinions[:, rows], self.given[rows])

    def _targets(self, trusted: Ints) -> tuple[Ints, Floats]:
        """Return the checked rows and their targets, which mix if copies were checked apart."""
        known = (trusted >= 0) & (self.problem.origin >= 0)
        checked, indices = np.unique(self.problem.origin[known], return_inverse=True)
        counts = np.zeros((self.problem.classes, len(checked)), np.float32)
        np.add.at(counts, (trusted[known], indices), 1)
        return checked, counts / counts.sum(axis=0)


def _borne_out(
    start: Floats, end: Floats, checked: Ints, truth: Floats, scepticism: float
) -> float:
    """Return how far from one posterior to the other the checks lie, by ridge, from 0 to 1."""
    lead, missed = end[:, checked] - start[:, checked], truth - start[:, checked]
    return float(np.clip((lead * missed).sum() / ((lead**2).sum() + scepticism), 0, 1))


def _as_probabilities(moved: Floats, start: Floats) -> Floats:
    kept = np.maximum(moved, LEAST_KEPT * start)
    return (kept / kept.sum(axis=0)).astype(np.float32)


def _foresees(oof_proba: Floats, checked: Ints, truth: Floats) -> bool:
    """Whether the checks predict each other better than their commonest class does, by 2 SE."""
    hits = truth[oof_proba[:, checked].argmax(axis=0), np.arange(len(checked))]
    return bool(hits.sum() - truth.sum(axis=1).max() > np.sqrt(len(checked)))
