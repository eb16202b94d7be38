"""Judging labels by a network's predictions, averaged over its training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import optimize, stats

from redistill.arrays import Floats, Ints
from redistill.evidence.posterior import posterior, probabilities
from redistill.evidence.stacking import fit_stack
from redistill.evidence.transition import estimate_transition
from redistill.figures.audit import Audit, audit_rows, conflicting

_LUCK = 1e-3  # The chance that a network which has learnt nothing passes for one that has.


@dataclass(frozen=True, eq=False)
class NetworkDetails:
    """What a report reads of a classifier's `search_`, as far as a network's training tells it."""

    top_classes: Ints  # (n_samples, up to 3), likeliest first.
    top_probabilities: Floats
    flips: Floats | None = None  # Row: true class. Column: given label.
    method: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    noise_rate = class_noise = recall = plain_recall = None
    xi = xi_agreement = ()


@dataclass(frozen=True, eq=False)
class Calibration:
    """The audit, and how sure of the true class the network has reason to be on average."""

    audit: Audit
    details: NetworkDetails
    confidence: float
    signal: bool


def judge_labels(
    averaged: Floats, codes: Ints, names: list[str], hashes: Sequence[str]
) -> Calibration:
    """Weigh each label against (rows, classes) averaged predictions, by Bayes' rule.

    The averages are far less sure than they have reason to be, since they include the untrained
    start and N2N keeps logits small. They are first rescaled to explain the given labels.
    """
    scores = np.log(np.maximum(averaged.T, 1e-12))
    flips = estimate_transition(scores, codes)
    likelihood = flips[:, codes]
    blend = fit_stack(scores[None], likelihood, np.ones(len(codes)), offsets=False)
    logits = blend.logits(scores[None])
    signal = _beats_chance(scores.argmax(axis=0), codes)
    rows = audit_rows(posterior(logits, likelihood), codes, np.full(len(codes), signal))
    conflicts = conflicting(np.unique(hashes, return_inverse=True)[1], codes)
    return Calibration(
        rows.named(np.array(names, dtype=object), conflicts),
        NetworkDetails(rows.top_classes, rows.top_probabilities, flips if signal else None),
        _mean_confidence(logits.T),
        signal,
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


def _beats_chance(predicted: Ints, codes: Ints) -> bool:
    size = max(predicted.max(), codes.max()) + 1
    chance = np.bincount(predicted, minlength=size) @ np.bincount(codes, minlength=size)
    hits, rows = np.count_nonzero(predicted == codes), len(codes)
    return bool(stats.binom.sf(hits - 1, rows, chance / rows**2) < _LUCK)
