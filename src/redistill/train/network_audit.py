"""Judging labels by a network's predictions, averaged over its training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from redistill.arrays import Floats, Ints
from redistill.evidence.kinds import OF_PICTURES
from redistill.evidence.labels import BLANK, SingleLabels
from redistill.evidence.posterior import probabilities
from redistill.figures.audit import Audit, conflicting
from redistill.figures.noise_range import UNKNOWN
from redistill.figures.summary import Summary
from redistill.search.given import judge_held_out
from redistill.search.labels import EncodedLabels


@dataclass(frozen=True, eq=False)
class Calibration:
    """The audit, and how sure of the true class the network has reason to be on average."""

    audit: Audit
    details: Summary
    confidence: float
    signal: bool


def judge_labels(
    averaged: Floats, codes: Ints, names: list[str], hashes: Sequence[str]
) -> Calibration:
    """Weigh each label against (rows, classes) averaged predictions, read as any others are.

    The network has seen these labels, so nothing bounds the share of them that is wrong.
    """
    classes, unchecked = np.array(names, dtype=object), np.full(len(codes), BLANK)
    labels = EncodedLabels(classes, SingleLabels(codes, len(names)), unchecked)
    posterior, rows, kind = judge_held_out(averaged.T, labels, OF_PICTURES)
    conflicts = conflicting(np.unique(hashes, return_inverse=True)[1], codes)
    return Calibration(
        rows.named(classes, conflicts),
        Summary.of(rows, len(names), UNKNOWN, kind),
        _mean_confidence(posterior.prior.logits.T),
        posterior.prior.of_labels is not None,
    )


def match_confidence(logits: Floats, confidence: float) -> float:
    """Return the factor on (rows, classes) logits that brings their mean confidence nearest."""
    found = optimize.minimize_scalar(
        lambda log_factor: abs(_mean_confidence(np.exp(log_factor) * logits) - confidence),
        bounds=(-4, 5),
    )
    return float(np.exp(found.x))


def _mean_confidence(logits: Floats) -> float:
    return float(probabilities(logits.T).max(axis=0).mean())
