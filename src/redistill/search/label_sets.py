"""A fit of rows that have any number of labels. Arrays are (n_labels, n_samples)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from redistill.arrays import Floats, Ints, Labels
from redistill.evidence.kinds import LabelKind
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import BLANK
from redistill.evidence.rates import fit_rates
from redistill.evidence.set_inference import (
    infer_sets,
    kind_of_sets,
    tempered_sets,
    with_checked_sets,
)
from redistill.figures.audit import conflicting
from redistill.figures.label_sets import Ranked, audit_sets, measure_sets, summarise_sets
from redistill.figures.rankings import METRIC, compare_rankings
from redistill.figures.result import FitResult
from redistill.figures.verdict import Verdict, fall_back, no_signal, unmeasured
from redistill.folds.problem import Problem, Split
from redistill.folds.survey import runs_of
from redistill.intervals import Sample
from redistill.models import logistic
from redistill.models.base import Blend, Fit, FlippedLabels, Scorer
from redistill.models.lift import Lift
from redistill.models.sigmoids import LabelSetModels
from redistill.progress import Progress
from redistill.search.blending import Blended, blend
from redistill.search.given import Named

STUDENT_SD = 2.0  # Of the weights by which a label's logit leaves the teacher's.


def fit_label_sets(
    problem: Problem[LabelSets],
    sets: LabelSets,
    classes: Labels,
    kind: LabelKind,
    origin: Ints,
    unseen_logits: Callable[[Scorer], Floats],
    weights: Floats,
    sample: Sample,
    identical: Ints,
    progress: Progress,
) -> FitResult:
    """Fit the problem, and audit the caller's rows, which have the labels `sets`.

    Args:
        origin: Each one's row in the problem, or −1.
        unseen_logits: Gives a model's logits of those at −1.
        identical: Equal for those with the same input.
    """
    progress("Teaching", 0, 1)
    models, seen = LabelSetModels(problem), problem.observed
    progress("Teaching", 1, 1)
    kind = replace(kind, is_rich=problem.types.is_rich)
    kind = kind.judged_by("inputs", if_so=not models.reads_columns)
    ours = plain = Blended.first_of({logistic.NAME: models.plain})
    proba, judged, ranked = sets.shares(slice(None)), np.zeros(len(origin), bool), None
    of_truth = plain.scorer
    verdict, unseen = no_signal(len(problem), METRIC), np.flatnonzero(origin < 0)
    if models.teachers:
        teacher, verdict = _teacher(problem, models)
        # Rankings cannot show that missed labels leave the plain model's threshold too high.
        ours, verdict = (
            (plain, fall_back(verdict)) if verdict.outcome == "worse" else (teacher, verdict)
        )
        posterior, rates = infer_sets(teacher.logits, seen, problem.weights)
        kind = kind_of_sets(kind, teacher.logits, posterior, seen, sample, problem.columns)
        of_truth = ours.scorer
        if not kind.is_judged and ours is not plain:
            flipped = FlippedLabels(ours.scorer, rates.missed, rates.spurious)
            ours = Blended(flipped, flipped.through(ours.logits), ours.method)
        if seen.is_checked.any() and kind.is_judged:
            before = ours.logits > 0
            ours, posterior = _taught(problem, models.lift, ours, teacher.logits, posterior)
            moved = np.mean(((ours.logits > 0) != before).any(axis=0))
            verdict = unmeasured(replace(verdict, plain_kept=False), moved, 1.0)
        judged, ranked = (
            origin >= 0,
            Ranked(problem.targets(), problem.weights, ours.logits, plain.logits),
        )
        proba[:, judged] = posterior[:, origin[judged]]
    logits = np.zeros_like(proba)
    logits[:, unseen] = unseen_logits(ours.scorer if kind.is_judged else of_truth)
    if models.teachers:
        for rows in runs_of(
            unseen[sets.is_labelled[unseen] & (weights[unseen] > 0)], identical, len(problem)
        ):
            shares = weights[rows] / weights[rows].mean()
            proba[:, rows], judged[rows] = (
                infer_sets(logits[:, rows], sets.take(rows), shares)[0],
                True,
            )
    proba = np.where(np.isnan(proba), scipy.special.expit(logits), proba)
    proba = tempered_sets(np.where(sets.is_checked, sets.checks, proba).astype(float), sets, kind)
    answers = np.unique(replace(sets, checks=sets.marks).patterns(), return_inverse=True)[1]
    conflicts = conflicting(identical, np.where(sets.is_labelled, answers, BLANK))
    audit = audit_sets(sets, proba, judged, conflicts, classes, kind)
    our_logits, plain_logits = (ranked.ours, ranked.plain) if ranked else (None, None)
    checks, firmer = measure_sets(our_logits, plain_logits, sets, origin, sample)
    summary = summarise_sets(sets, proba, audit, ranked, checks, kind)
    summary = replace(summary, method=ours.method, settings=models.settings)
    return FitResult(ours.scorer, plain.scorer, audit, firmer or verdict, summary)


def judge_label_sets(
    logits: Floats, classes: Labels, sets: LabelSets, sample: Sample, kind: LabelKind
) -> FitResult:
    """Judge by held-out logits of each label truly applying, with no model fitted."""
    rows, proba = np.flatnonzero(sets.is_labelled), scipy.special.expit(logits)
    ranked = Ranked(sets.marks[:, rows], np.ones(len(rows), np.float32), logits[:, rows])
    proba[:, rows] = infer_sets(ranked.ours, sets.take(rows), ranked.weights)[0]
    kind = kind_of_sets(kind, logits, proba, sets, sample, None)
    if kind.is_judged:
        proba = with_checked_sets(proba, logits, sets, None)
    proba = tempered_sets(np.where(sets.is_checked, sets.checks, proba).astype(float), sets, kind)
    audit = audit_sets(
        sets, proba, sets.is_labelled, np.zeros_like(sets.is_labelled), classes, kind
    )
    checks = measure_sets(logits, None, sets, np.arange(logits.shape[1]), sample)[0]
    nothing: Any = None  # There is no plain model, and so no verdict.
    summary = summarise_sets(sets, proba, audit, ranked, checks, kind)
    return FitResult(Named(classes), nothing, audit, nothing, summary)


def _teacher(problem: Problem[LabelSets], models: LabelSetModels) -> tuple[Blended, Verdict]:
    """Weigh the teachers label by label, along with each label's missed and spurious rates."""

    def weigh(members: Floats, rows: Ints) -> tuple[Floats, Floats]:
        rates = fit_rates(members[..., rows], problem.observed.take(rows), problem.weights[rows])
        return rates.shares, rates.offsets

    ours = blend(models.teachers, weigh, problem.cv_groups, standardise=True)
    ours = ours or Blended.first_of(models.teachers)
    verdict = compare_rankings(
        *(one.T for one in (problem.targets(), ours.logits, models.plain.logits)),
        basis="given labels",
        weights=problem.weights,
        groups=problem.cv_groups,
    )
    members = np.stack([fit.logits for fit in models.teachers.values()])
    shares, offsets = weigh(members, np.arange(len(problem)))
    return replace(
        ours, logits=np.einsum("jk,jkn->kn", shares, members) + offsets[:, None]
    ), verdict


def _taught(
    problem: Problem[LabelSets], lift: Lift, model: Blended, prior: Floats, default: Floats
) -> tuple[Blended, Floats]:
    """Return the model with a student of what the checks change, and the posterior that they give.

    `default` is the posterior of the labels alone. The held-out logits helped to make both, so
    only their difference is learnt.
    """

    def study(split: Split) -> tuple[Fit, Floats]:
        proba = with_checked_sets(default, prior, problem.observed, lift.standard, split.held)
        student = lift.ridge.fit_once(proba - default, lift.penalty, split.folds)
        return lift.fit_of(student, split), proba

    whole, proba = study(problem.whole)
    student = Fit.across([whole, *(study(fifth)[0] for fifth in problem.fifths())])
    members = np.stack([model.logits, student.logits, np.ones_like(prior)])
    targets = (scipy.special.expit(model.logits) + proba - default).clip(0, 1)
    old, new, offsets = shares = _shares(members, targets, problem.weights)
    scorer = Blend.of([(old, model.scorer), (new, student.scorer)], offsets)
    method = f"{model.method}, corrected by the checked rows"
    return Blended(scorer, np.einsum("jk,jkn->kn", shares, members), method), proba


def _shares(members: Floats, targets: Floats, weights: Floats) -> Floats:
    """Fit each label's logistic regression on soft targets, by Newton's method."""
    unchanged, penalty = np.eye(len(members))[0], STUDENT_SD**-2
    shares = np.tile(unchanged[:, None], len(targets))
    for _ in range(8):
        proba = scipy.special.expit(np.einsum("jk,jkn->kn", shares, members))
        gradient = np.einsum("jkn,kn->kj", members, weights * (proba - targets))
        gradient += penalty * (shares.T - unchanged)
        hessian = np.einsum("ikn,jkn,kn->kij", members, members, weights * proba * (1 - proba))
        step = np.linalg.solve(hessian + penalty * np.eye(3), gradient[..., None])[..., 0].T
        shares -= step / np.maximum(np.abs(step).max(axis=0) / 2, 1)
    return shares.astype(np.float32)
