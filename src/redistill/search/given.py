"""Judging labels by predictions that are already made, with no folds and no model fitted.

Probabilities are class-major: (n_classes, n_samples).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from redistill.arrays import Bools, Floats, Labels
from redistill.evidence.inference import Posterior, infer
from redistill.evidence.kinds import LabelKind
from redistill.evidence.labels import BLANK, FEWEST_ROWS_OF_CLASS, SingleLabels
from redistill.evidence.reading import Scores, has_signal
from redistill.evidence.settling import kind_of_batch, settled
from redistill.figures.audit import CodedAudit, audit_rows
from redistill.figures.checks import measure_labels, measure_models
from redistill.figures.noise_range import UNKNOWN, beyond_the_usual, range_of_classes
from redistill.figures.result import FitResult
from redistill.figures.summary import Predicted, Summary
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import NO_SAMPLE, Estimate, Sample
from redistill.models.probabilities import scores_of
from redistill.search.labels import EncodedLabels

_NOTHING: Any = None  # There is no plain model, and so no verdict.


@dataclass(frozen=True, eq=False)
class Named:
    """All that is known of the model: its classes."""

    classes: Labels


def judge_held_out(
    proba: Floats, labels: EncodedLabels, kind: LabelKind, sample: Sample = NO_SAMPLE
) -> tuple[Posterior, CodedAudit, LabelKind]:
    """`proba` are of the given labels. If they do not predict those, no row is judged."""
    given, labelled = labels.given, labels.given != BLANK
    signal = has_signal(proba[:, labelled], given[labelled])
    sizes = np.bincount(given[labelled], minlength=len(proba))
    judged = labelled & (sizes > FEWEST_ROWS_OF_CLASS)[given] & signal
    scores = scores_of(proba) if signal else Scores()
    evidence = settled(scores, labels.evidence(judged, kind=kind, sample=sample))
    found = infer(scores, evidence)
    if not signal:
        unknown = ~labelled & ~labels.is_checked
        found.proba[:, unknown] = proba[:, unknown]
    return found, _audit(found, labels, judged, evidence.kind), evidence.kind


def judge_batch(
    proba: Floats,
    labels: EncodedLabels,
    sample: Sample,
    earlier: Floats,
    kind: LabelKind,
    *,
    has_drifted: bool,
    agreement: Estimate | None,
) -> FitResult:
    """`proba` is of the true class, from a model whose own labels had the transition `earlier`.

    A class whose row of `earlier` is zero is new to the model, so its labels are not judged.
    """
    given, trusted, is_known = labels.given, labels.trusted, earlier.sum(axis=1) > 0
    logits = np.log(proba + np.where(is_known, 1e-5, 1e-12)[:, None]).astype(np.float32)
    judged, scores = (given != BLANK) & is_known[given], Scores(of_truth=logits)
    if not kind.is_judged:  # Its model foretells the labels, with whatever flips they had.
        earlier = np.diag(1.0 * is_known)
    labels = replace(labels, observed=SingleLabels(given, len(earlier), earlier))
    evidence = labels.evidence(judged, kind=kind, sample=sample)
    evidence = replace(evidence, weights=evidence.weights * judged)
    kind = kind_of_batch(logits, evidence, has_drifted=has_drifted)
    evidence = replace(evidence, kind=kind)
    found, checks, bounds = infer(scores, evidence), None, UNKNOWN
    if evidence.checked:
        believed = np.empty_like(found.proba)
        for fifth in (slice(first, None, 5) for first in range(5)):
            believed[:, fifth] = infer(scores, evidence.without(fifth)).proba[:, fifth]
        checks = measure_labels(sample, given, trusted, believed)
        checks = replace(
            measure_models(checks, sample, given, trusted, believed, logits), thresholds=[]
        )
    if judged.sum() >= FEWEST_ROWS:
        likeliest = found.proba.argmax(axis=0)[judged]
        bounds = range_of_classes(
            logits[:, judged], given[judged], np.ones(judged.sum()), likeliest
        )
        if agreement is not None and not has_drifted:
            excess = beyond_the_usual((proba.argmax(axis=0) == given)[judged], agreement)
            bounds = max(bounds[0], excess), bounds[1]
    audit = _audit(found, labels, judged, kind)
    predicted = Predicted(np.arange(len(given)), proba.argmax(axis=0))
    summary = Summary.of(audit, len(earlier), bounds, kind, checks, predicted)
    named = audit.named(labels.classes, np.zeros(len(given), bool), labels.is_checked)
    return FitResult(Named(labels.classes), _NOTHING, named, _NOTHING, summary)


def _audit(found: Posterior, labels: EncodedLabels, judged: Bools, kind: LabelKind) -> CodedAudit:
    blank = np.flatnonzero(labels.given == BLANK)
    audit = audit_rows(found.proba, labels.given, judged, kind)
    return audit.suggesting(blank, found.proba[:, blank]).settled(labels.trusted)
