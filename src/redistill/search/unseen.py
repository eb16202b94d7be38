"""Judging labels by predictions that are taken as they come, with no model fitted.

Probabilities are class-major: (n_classes, n_samples).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints, Labels
from redistill.evidence.label_sets import LabelSets
from redistill.evidence.labels import BLANK
from redistill.figures.audit import audit_rows
from redistill.figures.noise_range import UNKNOWN, range_of_classes, range_of_label_sets
from redistill.figures.rankings import average_precisions
from redistill.figures.result import FitResult
from redistill.figures.summary import Summary, noise_figures
from redistill.figures.verdict import FEWEST_ROWS
from redistill.intervals import Sample
from redistill.search.checks import measure_labels
from redistill.search.multilabel.audit import (
    MultiLabelSearch,
    audit_sets,
    label_set_posterior,
    measure_sets,
)

PRIOR_ROWS = 20.0  # The weight of the earlier noise, in each of the two steps of `adapted`.
_STEPS, _FLOOR = 30, 1e-5
_NOTHING: Any = None  # There is no plain model, and so no verdict.


def judge_classes(
    proba: Floats,
    classes: Labels,
    given: Ints,
    trusted: Ints,
    sample: Sample,
    earlier: Floats,
    *,
    is_rich: bool,
) -> FitResult:
    """`proba` is of the true class, from a model whose own labels had the transition `earlier`.

    A class whose row of `earlier` is zero is new to the model, so its labels are not judged.
    """
    is_known = earlier.sum(axis=1) > 0
    proba = (proba + _FLOOR) * is_known[:, None]
    proba /= proba.sum(axis=0)
    judged, rows = (given != BLANK) & is_known[given], np.arange(len(given))
    prior = np.where(trusted == BLANK, proba, trusted == np.arange(len(classes))[:, None])
    transition = adapted(earlier, prior[:, judged], given[judged])
    believed = proba * np.where(judged, transition[:, given], 1)
    believed /= believed.sum(axis=0)
    blank, predicted = np.flatnonzero(given == BLANK), proba.argmax(axis=0)
    audit = audit_rows(believed, given, judged, is_rich).suggesting(blank, proba[:, blank])
    audit, labelled = audit.settled(trusted), given != BLANK
    summary = Summary.of(
        *("", {}, transition, audit),
        labels=given[labelled],
        predicted=predicted[labelled],
        plain_predicted=predicted[labelled],
        xi_agreement={},
    )
    checks = None
    if (is_checked := trusted != BLANK).any():
        checks = measure_labels(sample, given, trusted, believed)
        if len(sample) >= FEWEST_ROWS:
            checks = replace(
                checks, accuracy=sample.share(predicted == trusted, believed[predicted, rows])
            )
    bounds = UNKNOWN
    if judged.sum() >= FEWEST_ROWS:
        bounds = range_of_classes(
            np.log(proba[:, judged] + _FLOOR), given[judged], np.ones(judged.sum())
        )
    summary = replace(summary, plain_recall=summary.recall * np.nan, checks=checks)
    named = audit.named(classes, np.zeros(len(given), bool), is_checked)
    return FitResult(Named(classes), _NOTHING, named, _NOTHING, summary.reaudited(audit, bounds))


def adapted(earlier: Floats, proba: Floats, given: Ints) -> Floats:
    """Fit a batch's own transition matrix, as its labellers may be better or worse, or other.

    Expectation-maximisation first mixes three: the earlier one, none, and uniform flips. Each
    class then moves from that mixture as far as its rows ask.
    """
    count, rows = len(earlier), np.arange(len(given))
    unchanged = np.eye(count)
    earlier = np.where(earlier.sum(axis=1, keepdims=True) > 0, earlier, unchanged)
    kinds = np.stack([earlier, unchanged, (1 - unchanged) / (count - 1)])
    fits = np.stack([(proba * kind[:, given]).sum(axis=0) for kind in kinds]) + 1e-12
    shares = imagined = np.array([0.98, 0.01, 0.01])
    for _ in range(10 * _STEPS):
        owned = shares * (fits @ (1 / (shares @ fits))) + PRIOR_ROWS * imagined
        shares = owned / owned.sum()
    transition = mixed = np.tensordot(shares, kinds, 1)
    labels = sparse.csr_array((np.ones(len(given)), (rows, given)), (len(given), count))
    for _ in range(_STEPS):
        joint = proba * transition[:, given]
        counts = joint / joint.sum(axis=0) @ labels + PRIOR_ROWS * mixed
        transition = counts / counts.sum(axis=1, keepdims=True)
    return np.asarray(transition)


def judge_label_sets(logits: Floats, classes: Labels, sets: LabelSets, sample: Sample) -> FitResult:
    """`logits` are held out, and of each label truly applying."""
    rows, proba = np.flatnonzero(sets.is_labelled), scipy.special.expit(logits).astype(float)
    weights = np.ones(len(rows), np.float32)
    rates, proba[:, rows] = label_set_posterior(sets.take(rows), weights, logits[:, rows])
    proba = np.where(sets.is_checked, sets.checks, proba)
    audit = audit_sets(sets, proba, sets.is_labelled, np.zeros_like(sets.is_labelled), classes)
    checks = measure_sets(logits, None, sets, np.arange(logits.shape[1]), sample)[0]
    doubt, marks = np.minimum(proba, 1 - proba).max(axis=0), sets.marks[:, rows]
    shown = float((audit.p_wrong * audit.flagged)[rows].mean())
    bounds = range_of_label_sets(shown, logits[:, rows], marks, weights)
    figures = noise_figures(float(audit.p_wrong[rows].mean()), bounds, checks)
    details = MultiLabelSearch(
        *("", {}, figures["noise_rate"]),
        *(rates.missed.astype(float), rates.spurious.astype(float)),
        average_precisions(marks.T, logits[:, rows].T, weights[None])[0],
        np.full(len(classes), np.nan),
        np.column_stack([1 - doubt, doubt]),
        checks,
        figures["noise_range"],
    )
    return FitResult(Named(classes), _NOTHING, audit, _NOTHING, details)


@dataclass(frozen=True, eq=False)
class Named:
    """All that is known of the model: its classes."""

    classes: Labels
