"""The search for rows that have one class each, whether by a label or by votes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from redistill import candidates
from redistill.arrays import Bools, Floats, Ints, host
from redistill.candidates.base import Scorer
from redistill.candidates.estimator import ESTIMATOR_CANDIDATES
from redistill.evidence.labels import Evidence, NoiseModel
from redistill.evidence.posterior import probabilities
from redistill.evidence.stacking import fit_stack
from redistill.figures.audit import CodedAudit, audit_rows, withheld
from redistill.figures.gain import compare_recalls, compare_under_flips, inverse_transition
from redistill.figures.scorings import METRICS, OF_PROBABILITIES, compare_probabilities
from redistill.figures.summary import Summary
from redistill.figures.verdict import Verdict, no_signal
from redistill.folds.problem import Problem
from redistill.progress import Progress
from redistill.search.echo import Echo
from redistill.search.selection import CrossFit, search
from redistill.teachers.base import ClassTeacher
from redistill.teachers.calibration import as_given, some_rows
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
    plain_logits: Floats  # Out of fold. With checked rows, they are of all the problem's rows.
    scoring: str
    has_shares: bool = False  # Whether it was matched to stated class shares.
    echo: Echo | None = None  # With checked rows, and a signal.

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
        self, teacher: ClassTeacher, scoring: str, rng: np.random.Generator, fits: list[CrossFit]
    ) -> None:
        self.teacher, self.scoring, self.rng, problem = teacher, scoring, rng, teacher.problem
        self.oof_logits, self.noise = teacher.oof_logits, teacher.noise(problem.whole)
        if others := [fit.oof_logits for fit in fits if fit.candidate.audits]:
            self._pool([self.oof_logits, *others])
        self.proba = host(self.noise.posterior(problem.placed(self.oof_logits)))
        self.balance = problem.balance(self.proba) * np.float32(teacher.balanced)
        self.parts = [(split, teacher.calibrations[split].noise) for split in problem.splits()]
        self.likelihood = np.hstack([noise.likelihood(split.held) for split, noise in self.parts])

    def weigh(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        problem = self.teacher.problem
        members, likelihood = (problem.placed(one)[..., rows] for one in (members, self.likelihood))
        stack = fit_stack(members, likelihood, problem.weights[rows], offsets=False)
        return np.repeat(stack.shares[:, None], len(self.balance), axis=1), self.balance

    def weigh_plain(self, members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        evidence, weights = self.teacher.problem.evidence.take(rows), self.teacher.sample_weight
        stack = as_given(
            list(members[..., rows]), evidence, weights[rows], offsets=self.teacher.balanced
        )
        return np.repeat(stack.shares[:, None], len(self.balance), axis=1), stack.offsets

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
        if self.scoring in OF_PROBABILITIES:
            inverse = np.hstack(
                [
                    inverse_transition(noise.transition)[:, given[at.held]]
                    for at, noise in self.parts
                ]
            )
            # Flips shrink a lead in AUC and keep its sign. Log-loss needs them undone.
            return compare_probabilities(
                self.scoring,
                probabilities(ours),
                probabilities(plain),
                problem.targets(held) if self.scoring == "roc_auc" else inverse,
                basis="given labels",
                weights=problem.weights[held],
                groups=cv_groups,
            )
        return compare_under_flips(
            ours,
            classes,
            given,
            self.likelihood,
            self.noise.transition,
            weights=problem.weights[held],
            cv_groups=cv_groups,
            rng=self.rng,
        )

    def gives_way(self, verdict: Verdict) -> bool:
        """Ours includes the plain models, with truer probabilities, so a doubt is not enough."""
        return verdict.outcome == "worse"

    def _pool(self, members: list[Floats]) -> None:
        problem, some = self.teacher.problem, some_rows(members[0])
        sample = np.stack([member[:, some] for member in members])
        stack = fit_stack(sample, self.noise.likelihood(some), problem.weights[some], offsets=False)
        self.oof_logits = np.zeros_like(members[0])
        for share, member in zip(stack.shares, members, strict=True):
            self.oof_logits += share * member
        self.noise = problem.explain(self.oof_logits)


def search_classes(
    problem: Problem[Evidence],
    given: Ints,
    *,
    learner: Learner | None = None,
    scoring: str,
    checked: Bools | bool,
    rng: np.random.Generator,
    progress: Progress,
) -> ClassSearch:
    """Fit and audit. `given` holds the labels of the caller's rows, of which some are `checked`."""
    teacher: ClassTeacher
    balanced = scoring == "balanced_accuracy"
    if learner is None:
        teacher = KernelTeacher(problem, balanced=balanced, progress=progress)
    else:
        teacher = EstimatorTeacher(problem, learner, balanced=balanced, progress=progress)
    chosen = search(
        teacher,
        candidates.CANDIDATES if learner is None else ESTIMATOR_CANDIDATES,
        partial(OneClass, teacher, scoring, rng),
        splits=problem.splits(),
        checked=bool(np.any(checked)),
        progress=progress,
    )
    criterion = chosen.criterion
    verdict = chosen.verdict or no_signal(len(problem), METRICS[scoring])
    balance, compared = np.zeros(problem.classes, np.float32), 0
    if criterion is None:
        audit = withheld(given, problem.classes)
        oof_logits = np.zeros((problem.classes, len(problem)), np.float32)
        noise = NoiseModel.at_their_word(problem.labels, problem.classes)
    else:
        proba = problem.placed(criterion.proba)
        audit = audit_rows(proba, problem.labels, problem.judgeable(), teacher.is_rich)
        audit, compared = audit.spread(problem.origin, given), problem.splits()[-1].stop
        oof_logits, noise = criterion.oof_logits, criterion.noise
        balance = balance if chosen.kept is chosen.plain else criterion.balance
    method, plain_predicted = chosen.kept.method, chosen.plain.held_out.argmax(axis=0)
    if learner is not None and criterion is not None:
        verdict = replace(verdict, plain=chosen.plain.method)
    summary = Summary.of(
        method,
        dict(sorted(teacher.settings.items())),  # Candidates finish in any order.
        noise.transition,
        audit,
        labels=problem.labels[:compared],
        predicted=chosen.kept.held_out.argmax(axis=0)[:compared],
        plain_predicted=plain_predicted[:compared],
        xi_agreement=teacher.xi_agreement,
    )
    echo = None
    if criterion is not None and np.any(checked):
        echo = Echo.of(teacher, oof_logits + balance[:, None], chosen.kept.held_out)
    return ClassSearch(
        teacher,
        chosen.kept.model,
        chosen.plain.model,
        audit,
        verdict,
        summary,
        oof_logits,
        noise,
        balance,
        chosen.plain.held_out,
        scoring,
        echo=echo,
    )
