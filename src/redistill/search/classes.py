"""The search for rows that have one class each, whether by a label or by votes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from redistill import candidates
from redistill.arrays import Bools, Floats, Ints
from redistill.candidates.base import Candidate, Scorer
from redistill.candidates.estimator import ESTIMATOR_CANDIDATES
from redistill.folds.problem import Problem
from redistill.noise.audit import CodedAudit, audit_rows, withheld
from redistill.noise.evidence import Evidence, NoiseModel
from redistill.noise.posterior import posterior
from redistill.noise.stacking import fit_stack
from redistill.progress import Progress
from redistill.search.gain import compare_recalls, compare_under_flips, inverse_transition
from redistill.search.selection import CrossFit, search
from redistill.search.summary import Summary
from redistill.search.verdict import Verdict, no_signal, trails
from redistill.teachers.base import ClassTeacher
from redistill.teachers.calibration import some_rows
from redistill.teachers.estimator import EstimatorTeacher, Learner
from redistill.teachers.kernel import KernelTeacher

LEAST_SHARE = 0.03  # Of the blend. A candidate with less is not worth running at each prediction.


@dataclass(frozen=True, eq=False)
class ClassSearch:
    """A search as far as it has come. Checked rows, and the rows outside a sample, add to it."""

    teacher: ClassTeacher
    model: Scorer
    plain: Scorer
    audit: CodedAudit  # Of the caller's rows.
    verdict: Verdict
    summary: Summary
    oof_logits: Floats  # Of the true class: (n_classes, the problem's rows).
    noise: NoiseModel
    balance: Floats  # (n_classes,): what `model` adds to its logits to even out the classes.
    plain_predicted: Ints  # Out of fold. With checked rows, it is of all the problem's rows.

    @property
    def predicted(self) -> Ints:
        """The out-of-fold class of each of the problem's rows."""
        return (self.oof_logits + self.balance[:, None]).argmax(axis=0)


class OneClass:
    """Weighs candidates by the likelihood of the given labels under the noise model.

    Attributes:
        oof_logits: Pooled from the teacher and the candidates that audit, for every row.
    """

    def __init__(
        self, teacher: ClassTeacher, rng: np.random.Generator, fits: list[CrossFit]
    ) -> None:
        self.teacher, self.rng, problem = teacher, rng, teacher.problem
        whole = teacher.calibrations[problem.whole]
        self.oof_logits, self.noise = whole.logits, whole.noise
        if others := [fit.oof_logits for fit in fits if fit.candidate.audits]:
            self._pool([whole.logits, *others])
        self.proba = posterior(self.oof_logits, self.noise.likelihood())
        self.balance = problem.balance(self.proba) * np.float32(teacher.balanced)
        self.parts = [(split, teacher.calibrations[split].noise) for split in problem.splits()]
        self.likelihood = np.hstack([noise.likelihood(split.held) for split, noise in self.parts])

    def competes(self, candidate: Candidate[Any]) -> bool:
        """With balanced weights, a plain model is fitted to another mix of classes."""
        is_own = isinstance(self.teacher, EstimatorTeacher)  # There it competes, calibrated.
        return not (candidate.is_plain and (self.teacher.balanced or is_own))

    def weigh(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        weights = self.teacher.problem.weights[rows]
        stack = fit_stack(members[..., rows], self.likelihood[:, rows], weights, offsets=False)
        return np.repeat(stack.shares[:, None], len(self.balance), axis=1), self.balance

    def kept(self, sizes: Floats) -> Floats:
        return sizes * (sizes >= LEAST_SHARE * sizes.sum())

    def comparable(self, logits: Floats) -> Floats:
        return logits

    def compare(self, ours: Floats, plain: Floats) -> Verdict:
        problem, held = self.teacher.problem, slice(0, ours.shape[1])
        given, cv_groups, classes = problem.labels[held], problem.cv_groups[held], plain.argmax(0)
        if self.teacher.balanced:
            return compare_recalls(
                ours, classes, given, self.teacher.sample_weight[held], cv_groups
            )
        inverse = np.hstack(
            [inverse_transition(noise.transition)[:, given[at.held]] for at, noise in self.parts]
        )
        return compare_under_flips(
            ours,
            classes,
            given,
            self.likelihood,
            inverse,
            weights=problem.weights[held],
            cv_groups=cv_groups,
            rng=self.rng,
        )

    def gives_way(self, verdict: Verdict) -> bool:
        return trails(verdict)

    def _pool(self, members: list[Floats]) -> None:
        problem, some = self.teacher.problem, some_rows(members[0])
        sample = np.stack([member[:, some] for member in members])
        stack = fit_stack(sample, self.noise.likelihood(some), problem.weights[some], offsets=False)
        self.oof_logits = np.zeros_like(members[0])
        for share, member in zip(stack.shares, members, strict=True):
            self.oof_logits += share * member
        everyone = np.arange(len(problem))
        self.noise = problem.evidence.explain(self.oof_logits, everyone, problem.weights)


def search_classes(
    problem: Problem[Evidence],
    given: Ints,
    *,
    learner: Learner | None = None,
    balanced: bool,
    checked: Bools | bool,
    rng: np.random.Generator,
    progress: Progress,
) -> ClassSearch:
    """Fit and audit. `given` holds the labels of the caller's rows, of which some are `checked`."""
    teacher: ClassTeacher
    if learner is None:
        teacher = KernelTeacher(problem, balanced=balanced, progress=progress)
    else:
        teacher = EstimatorTeacher(problem, learner, balanced=balanced, progress=progress)
    chosen = search(
        teacher,
        candidates.CANDIDATES if learner is None else ESTIMATOR_CANDIDATES,
        partial(OneClass, teacher, rng),
        splits=problem.splits(),
        checked=bool(np.any(checked)),
        progress=progress,
    )
    criterion, verdict = chosen.criterion, chosen.verdict or no_signal(len(problem))
    balance, compared = np.zeros(problem.classes, np.float32), 0
    if criterion is None:
        audit, unchanged = withheld(given, problem.classes), np.eye(len(balance), dtype=np.float32)
        oof_logits = np.zeros((problem.classes, len(problem)), np.float32)
        noise = NoiseModel(unchanged, unchanged, problem.labels)
    else:
        audit = audit_rows(criterion.proba, problem.labels, problem.judgeable())
        audit, compared = audit.spread(problem.origin, given), chosen.held_out.shape[1]
        oof_logits, noise = criterion.oof_logits, criterion.noise
        balance = balance if chosen.model is chosen.plain.scorer else criterion.balance
    method, plain_predicted = chosen.method, chosen.plain.oof_logits.argmax(axis=0)
    if learner is not None and criterion is not None:
        verdict = replace(verdict, plain=chosen.plain.candidate.name)
    summary = Summary.of(
        method,
        teacher.settings,
        noise.transition,
        audit,
        labels=problem.labels[:compared],
        predicted=chosen.held_out.argmax(axis=0)[:compared],
        plain_predicted=plain_predicted[:compared],
        xi_agreement=teacher.xi_agreement,
    )
    return ClassSearch(
        teacher,
        chosen.model,
        chosen.plain.scorer,
        audit,
        verdict,
        summary,
        oof_logits,
        noise,
        balance,
        plain_predicted,
    )
