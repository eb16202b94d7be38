"""A fit of rows in memory that have one class each: it learns, then judges, then audits.

Nothing later in that order changes anything earlier. Arrays are class-major.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from redistill.arrays import Bools, Floats, host
from redistill.evidence.labels import BLANK, Observed
from redistill.evidence.posterior import probabilities
from redistill.evidence.settling import settled
from redistill.figures.audit import CodedAudit, audit_rows
from redistill.figures.checks import compare_on_checks, measure_labels, measure_models
from redistill.figures.gain import compare_by_kind
from redistill.figures.noise_range import UNKNOWN, Range, range_of_classes
from redistill.figures.scorings import METRICS
from redistill.figures.summary import Checks, Predicted
from redistill.figures.verdict import FEWEST_ROWS, Verdict, fall_back, no_signal
from redistill.intervals import Sample
from redistill.models.base import Fit, Models
from redistill.progress import Progress, silent
from redistill.search.blending import Blended
from redistill.search.labels import EncodedLabels
from redistill.search.learning import Learnt, learn
from redistill.search.outcomes import of_outcomes


@dataclass(frozen=True, eq=False)
class Findings:
    """The `model` that is delivered, and all that is said of it and of the caller's rows.

    Attributes:
        bounds: What the labels alone allow the share of wrong ones to be.
        proba: With checks, the posterior in which no row has seen its own.
    """

    model: Blended
    learnt: Learnt
    verdict: Verdict
    audit: CodedAudit
    bounds: Range
    held_out: Predicted | None
    checks: Checks | None
    proba: Floats | None


@dataclass(frozen=True, eq=False)
class Scored:
    """Three models' logits of the caller's rows. Those `among` them may be used to measure."""

    ours: Floats
    plain: Floats
    unaided: Floats
    among: Bools


class ClassSearch:
    """`models_of` puts the rows that have such labels in folds, and gives their models.

    With checks, or with `every_row`, each fifth of the rows is held out in its turn.

    Attributes:
        ahead: What checks are to measure, in place of the held-out fifths.
    """

    ahead: Scored | None = None

    def __init__(
        self,
        models_of: Callable[[Observed, Progress], Models],
        labels: EncodedLabels,
        sample: Sample,
        scoring: str,
        progress: Progress,
        *,
        every_row: bool = False,
    ) -> None:
        self.labels, self.sample, self.scoring = labels, sample, scoring
        self.models = models = models_of(labels.to_fit(), progress)
        self.problem = problem = self.models.problem
        kind = labels.presumed(is_rich=problem.types.is_rich, is_only_rich=not models.reads_columns)
        evidence = labels.evidence(problem.judgeable(), kind=kind, sample=sample, problem=problem)
        self.evidence = evidence = settled(models.scores(), evidence, models.columns)
        # Random checks measure what the checks bought. Without them, what the labels cannot
        # measure is the difference from a model of the labels alone.
        lesser, is_measured = None, len(sample) >= FEWEST_ROWS
        if evidence.overrules_labels or len(evidence.filled):
            lesser = replace(evidence, checked=None) if is_measured else evidence.labels_alone
        splits = problem.fifths() if evidence.checked or every_row else problem.splits()
        if problem.is_tiny or not (self.models.has_signal or evidence.checked or every_row):
            splits = []
        teach = partial(
            learn, self.models, evidence, splits, scoring == "balanced_accuracy", progress
        )
        if lesser is None or not (splits and len(evidence.filled)):
            self.learnt = teach(lesser)
            return
        # Checks of unlabelled rows teach even the teacher, so doing without them is another search.
        blank = np.full_like(labels.trusted, BLANK)
        fewer = replace(labels, trusted=blank, class_shares=lesser.class_shares)
        other = ClassSearch(
            models_of, fewer, Sample.of(blank >= 0), scoring, silent, every_row=True
        )
        logits = other._of_every_row(unaided := other.delivered(other.learnt).ours)[
            :, problem.order
        ]
        self.learnt = replace(teach(None), unaided=Fit(unaided.scorer, logits))

    def delivered(self, learnt: Learnt) -> Learnt:
        kind, balanced = self.evidence.kind, self.scoring == "balanced_accuracy"
        return learnt if kind.is_judged else of_outcomes(learnt, kind, balanced)

    def scored(self, learnt: Learnt) -> Scored:
        ours, plain = self._of_every_row(learnt.ours), self._of_every_row(learnt.plain)
        unaided = ours if learnt.unaided is None else self._of_every_row(learnt.unaided)
        return Scored(ours, plain, unaided, np.ones(len(self.labels.given), bool))

    def findings(self, learnt: Learnt, rng: np.random.Generator) -> Findings:
        """Judge what this search learnt, or a model of more rows that is to stand in its place."""
        told, learnt = self._told(learnt), self.delivered(learnt)
        labels, sample, ours, plain = self.labels, self.sample, learnt.ours, learnt.plain
        proba, checks, held_out = self._posterior_without_own_check(learnt), None, None
        verdict, scored = no_signal(len(self.problem), METRICS[self.scoring]), None
        if proba is not None and len(sample) >= FEWEST_ROWS and len(learnt.rows):
            scored = self.ahead or self.scored(learnt)
            scored = scored if len(sample.within(scored.among)) >= FEWEST_ROWS else None
        if len(learnt.rows) and (self.models.has_signal or self._checks_agree(proba)):
            verdict = self._verdict(learnt, proba, scored, rng)
            # Ours includes the plain models, with truer probabilities, so a doubt is not enough.
            if ours is plain or verdict.outcome == "worse":
                ours, verdict = plain, fall_back(verdict)
            held_out = Predicted(learnt.rows, *(one.logits.argmax(axis=0) for one in (ours, plain)))
        if proba is not None:
            checks = measure_labels(sample, labels.given, labels.trusted, proba)
            if scored is not None:
                later = sample.within(scored.among)
                checks = measure_models(
                    replace(checks, measured_ahead=len(later) if self.ahead else None),
                    *(later, labels.given, labels.trusted, proba),
                    scored.plain if ours is plain else scored.ours,
                    plain_accuracy=scored.plain,
                    unchecked_accuracy=scored.unaided,
                )
        audit = self._audit(learnt, ours, verdict.signal)
        ours = replace(ours, method=ours.method + told * (ours is not plain))
        return Findings(ours, learnt, verdict, audit, self._bounds(learnt), held_out, checks, proba)

    def _verdict(
        self, learnt: Learnt, proba: Floats | None, scored: Scored | None, rng: np.random.Generator
    ) -> Verdict:
        if proba is not None and scored is not None:
            checked = self.sample.within(scored.among), self.labels.trusted, proba
            verdict = compare_on_checks(self.scoring, *checked, scored.ours, scored.plain)
        else:
            logits, kind = (learnt.ours.logits, learnt.plain.logits), self.evidence.kind
            unaided = None if learnt.unaided is None else learnt.unaided.logits
            verdict = compare_by_kind(kind, self.scoring, *logits, learnt.labelled, rng, unaided)
        return replace(verdict, plain=self.models.baseline or verdict.plain)

    def _told(self, learnt: Learnt) -> str:
        """Say what it learnt from besides the labels."""
        has_shares = self.labels.class_shares is not None and self.models.has_signal
        has_shares &= learnt.posterior.disputed_share is None
        told = ["class shares"] * has_shares + ["checked rows"] * bool(self.evidence.checked)
        is_ours = self.evidence.overrules_labels and bool(told) and learnt is self.learnt
        return f", corrected by the {' and '.join(told)}" * is_ours

    def _audit(self, learnt: Learnt, model: Fit, has_signal: bool) -> CodedAudit:
        problem, labels = self.problem, self.labels
        proba, judged = problem.placed(learnt.posterior.proba), self.evidence.judged & has_signal
        audit = audit_rows(proba, problem.labels, judged, self.evidence.kind)
        audit = audit.spread(problem.origin, labels.given)
        if len(blank := np.flatnonzero((labels.given == BLANK) & ~labels.is_checked)):
            logits = model.scorer.logits(self.models.inputs(blank))
            audit = audit.suggesting(blank, probabilities(logits))
        return audit.settled(labels.trusted)

    def _bounds(self, learnt: Learnt) -> Range:
        posterior, rows = learnt.posterior, np.flatnonzero(self.evidence.given != BLANK)
        if not (self.models.has_signal and len(rows)):
            return UNKNOWN
        labels, weights = self.problem.labels[rows], self.problem.weights[rows]
        logits, likeliest = host(posterior.prior.logits), posterior.proba.argmax(axis=0)
        return range_of_classes(logits[:, rows], labels, weights, likeliest[rows])

    def _of_every_row(self, fit: Fit) -> Floats:
        """Spread held-out logits to the caller's rows, and score those that no fit has seen."""
        origin = self.problem.origin
        if not fit.logits.size:  # There are too few rows to hold any out.
            return fit.scorer.logits(self.models.inputs(np.arange(len(origin))))
        logits = fit.logits[:, origin]
        if len(unseen := np.flatnonzero(origin < 0)):
            logits[:, unseen] = fit.scorer.logits(self.models.inputs(unseen))
        return logits

    def _posterior_without_own_check(self, learnt: Learnt) -> Floats | None:
        if not self.labels.is_checked.any():
            return None
        if learnt.proba.shape[1] < len(self.problem):  # No row could be held out.
            return probabilities(np.zeros((self.problem.classes, len(self.labels.given))))
        logits = self._of_every_row(Fit(learnt.ours.scorer, np.log(learnt.proba + 1e-30)))
        logits[:, self.problem.origin < 0] -= learnt.balance[:, None]
        return probabilities(logits)

    def _checks_agree(self, proba: Floats | None) -> bool:
        """Whether the checks predict each other better than their commonest class does, by 2 SE."""
        if proba is None:
            return False
        known = self.labels.trusted[self.labels.is_checked]
        hits = np.sum(proba.argmax(axis=0) == self.labels.trusted)
        return bool(hits - np.bincount(known).max() > np.sqrt(len(known)))
