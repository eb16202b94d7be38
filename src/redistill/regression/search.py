"""From rows and the evidence of their targets to a model, an audit and a verdict."""

from dataclasses import replace
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints, Matrix, evenly
from redistill.errors import InputError
from redistill.figures.result import FitResult
from redistill.figures.verdict import FEWEST_ROWS, Verdict
from redistill.folds.assignment import regression_cv_groups
from redistill.folds.duplicates import distinct_rows, identical_rows
from redistill.input_types import InputTypes
from redistill.intervals import Sample
from redistill.parallel import cores
from redistill.progress import Progress
from redistill.regression.columns import Columns
from redistill.regression.features import MOST_DECOMPOSED, dense
from redistill.regression.figures import has_signal, judge_student, read_posterior
from redistill.regression.learning import LANDMARKS, MOST_LIFTED_NUMBERS, Learner
from redistill.regression.posterior import EFFECTIVE_ROWS, TargetEvidence, TargetPosterior, infer
from redistill.regression.trees import RidgeAndTrees


@cores()
def search_regression(
    rows: Matrix,
    evidence: TargetEvidence,
    drawn: Sample,
    *,
    types: InputTypes | None,
    groups: Ints | None,
    rng: np.random.Generator,
    progress: Progress,
) -> FitResult:
    """Fit rows that are in memory. One with no target must have no weight."""

    def report(done: int) -> None:
        progress("Fitting every row", done, len(LANDMARKS) + 1)

    report(0)
    learner, places = _learner(rows, types, evidence, groups, rng)
    known, cv_groups = learner.evidence, learner.cv_groups
    teacher = learner.teacher(report)
    scatter = learner.scatter(teacher.predicted)
    signal = has_signal(known.targets, teacher.predicted, known.weights, cv_groups)
    posterior = infer(teacher.predicted, [teacher.remoteness, scatter.predicted], known)
    report(len(LANDMARKS))
    plain = teacher if teacher.is_plain else learner.fit(known.targets, trees="deep")
    trees = "deep" if teacher.model.trees else None
    ours = learner.student(posterior, trees=trees) if posterior.flagged.any() else plain
    verdict = judge_student(posterior, ours.predicted, plain.predicted, cv_groups)
    ours = plain if verdict.plain_kept else ours
    if not signal and len(cv_groups) >= FEWEST_ROWS:
        verdict = replace(verdict, outcome="cannot tell", signal=False)
    report(len(LANDMARKS) + 1)

    fitted, expected = places >= 0, posterior.expected[places]
    expected[~fitted] = ours.model.predict(rows[~fitted])
    posterior = TargetPosterior.of(evidence, expected, posterior.p_wrong[places] * fitted)
    judged = fitted & signal & (len(cv_groups) >= FEWEST_ROWS)
    audit, details = read_posterior(posterior, judged, identical_rows(rows), drawn)
    dual = ours.model.ridge.dual
    settings = {"alpha": ours.alpha, "landmarks": 0 if dual is None else len(dual)}
    method = method_of(ours.model, verdict)
    usual = np.array([known.given, teacher.predicted, scatter.predicted, known.checked])
    usual = usual[
        :, np.union1d(evenly(len(cv_groups), EFFECTIVE_ROWS), np.flatnonzero(known.is_checked))
    ]
    details = replace(details, method=method, settings=settings, scatter=scatter.model, usual=usual)
    return FitResult(ours.model, plain.model, audit, verdict, details)


def method_of(model: RidgeAndTrees, verdict: Verdict) -> str:
    if verdict.plain_kept:
        return f"plain {model.kind}, which nothing beat"
    return f"{model.kind}, with gross errors left out"


def _learner(
    rows: Matrix,
    types: InputTypes | None,
    evidence: TargetEvidence,
    groups: Ints | None,
    rng: np.random.Generator,
) -> tuple[Learner, Ints]:
    """Take the distinct rows, sorted so that their order cannot matter.

    Also return each row's place among them, or −1 for one of no weight.
    """
    said = np.nan_to_num([evidence.given, evidence.checked], nan=np.finfo(float).max).T
    distinct = distinct_rows(rows, said, evidence.weights, groups)
    fingerprints = rows[distinct.rows] @ rng.standard_normal(rows.shape[1])
    order = np.lexsort((fingerprints, *said[distinct.rows].T))
    chosen = distinct.rows[order]
    types = types or InputTypes.of_matrix(rows, chosen)
    points = rows = rows[chosen]
    if rows.shape[1] <= MOST_DECOMPOSED and np.prod(rows.shape) <= 4 * MOST_LIFTED_NUMBERS:
        rows = dense(rows)
        points = Columns.of(rows)(rows)
    known = replace(
        evidence.take(chosen), weights=distinct.weights[order] / distinct.weights.mean()
    )
    groups = None if groups is None else groups[chosen]
    cv_groups = regression_cv_groups(points, known.targets, known.weights, groups, rng)
    if cv_groups.max() == 0:
        raise InputError(
            "The rows make up only 1 sample that can be held out: they have one input, or one "
            "group. Add other rows, or leave the groups out."
        )
    places = np.where(distinct.indices >= 0, np.argsort(order)[distinct.indices], -1)
    return Learner(rows, types, known, cv_groups, rng), places


def judge_targets(
    predicted: Floats, evidence: TargetEvidence, drawn: Sample, earlier: Floats
) -> FitResult:
    """Judge a batch by an earlier run's model.

    `predicted` has a column of predictions and perhaps one of scatter. `earlier` is that run's
    `usual` or, if it has none, the first two rows of one.
    """
    count, others = len(predicted), earlier.shape[1]
    expected, *hints = np.hstack([predicted.T, earlier[1:3]])
    pooled = TargetEvidence(
        np.append(evidence.given, earlier[0]),
        np.append(evidence.checked, earlier[3] if hints else np.full(others, np.nan)),
        np.append(evidence.weights, np.ones(others)),
        evidence.kind,
    )
    p_wrong = infer(expected, hints, pooled).p_wrong[:count]
    posterior = TargetPosterior.of(evidence, expected[:count], p_wrong)
    audit, details = read_posterior(posterior, evidence.weights > 0, np.arange(count), drawn)
    nothing: Any = None  # There is no new model, and so no verdict.
    return FitResult(nothing, nothing, audit, nothing, details)
