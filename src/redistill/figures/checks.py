"""What checked rows measure: the labels, and each model's accuracy.

Arrays are class-major and of the caller's rows, and none has seen its own row's check.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import probabilities
from redistill.figures.promise import thresholds_of
from redistill.figures.scorings import METRICS, OF_PROBABILITIES, compare_probabilities
from redistill.figures.summary import Checks
from redistill.figures.verdict import FEWEST_ROWS, Verdict, compare_hits, verdict_of
from redistill.intervals import Estimate, Sample


def measure_labels(sample: Sample, given: Ints, trusted: Ints, proba: Floats) -> Checks:
    """Count the checks, and estimate from them. `proba` is the held-out class-major posterior."""
    is_checked, labelled = trusted != BLANK, given != BLANK
    changed, likeliest = labelled & (trusted != given), proba.argmax(axis=0)
    rate = shares = None
    if len(among := sample.within(labelled)) >= FEWEST_ROWS:
        rate = among.share(changed, 1 - _hits(given, trusted, proba)[1])
    if len(sample) >= FEWEST_ROWS:
        shares = [sample.share(trusted == label, own) for label, own in enumerate(proba)]
        values = np.array([share.value for share in shares])
        shares = [
            Estimate(value, min(share.low, value), max(share.high, value))
            for share, value in zip(shares, (values / values.sum()).tolist(), strict=True)
        ]
    # Rows that a person chose, as in a list of corrections, would flatter the model's changes.
    rows = sample.within(likeliest != given).rows
    trials = proba[likeliest[rows], rows].tolist(), (likeliest == trusted)[rows].tolist()
    return Checks(
        int(is_checked.sum()),
        len(sample),
        int((changed & is_checked).sum()),
        rate,
        class_shares=shares,
        proposals=sorted(zip(*trials, strict=True), reverse=True),
        unmeasured=sample.unmeasured,
    )


def measure_models(
    checks: Checks,
    sample: Sample,
    given: Ints,
    trusted: Ints,
    proba: Floats,
    ours: Floats,
    **others: Floats,
) -> Checks:
    """Add the accuracy of our logits, and of `others`, which are named as fields of `Checks`."""
    if len(sample) < FEWEST_ROWS:
        return checks
    # A model's accuracy is on rows to come, so it is not known even once every row is checked.
    sample, hits = replace(sample, is_finite=False), _hits(ours.argmax(axis=0), trusted, proba)
    accuracies: dict[str, Any] = {
        name: sample.share(*_hits(logits.argmax(axis=0), trusted, proba))
        for name, logits in others.items()
    }
    labeller = _hits(given, trusted, proba) if np.mean(given == BLANK) < 0.05 else None
    thresholds = thresholds_of(sample, probabilities(ours).max(axis=0), *hits, labeller)
    return replace(checks, accuracy=sample.share(*hits), thresholds=thresholds, **accuracies)


def _hits(predicted: Ints, trusted: Ints, proba: Floats) -> tuple[Floats, Floats]:
    """Return whether each prediction is right, where that is known, and its chance of being so."""
    return 1.0 * (predicted == trusted), proba[predicted, np.arange(len(predicted))]


def compare_on_checks(
    scoring: str, sample: Sample, trusted: Ints, proba: Floats, ours: Floats, plain: Floats
) -> Verdict:
    """Compare two models' held-out logits on the drawn rows."""
    sample = replace(sample, is_finite=False)
    rows, weights, truth = sample.rows, sample.weights, trusted[sample.rows]
    if scoring in OF_PROBABILITIES:
        first, second = probabilities(ours[:, rows]), probabilities(plain[:, rows])
        targets = 1.0 * (truth == np.arange(len(ours))[:, None])
        return compare_probabilities(
            scoring, first, second, targets, basis="checked rows", weights=weights
        )
    hits, rival = (_hits(logits.argmax(axis=0), trusted, proba) for logits in (ours, plain))
    if scoring == "accuracy":
        gain, error = sample.mean(hits[0] - rival[0], hits[1] - rival[1])
        return verdict_of(gain, error, basis="checked rows", rows=len(rows))
    weights = weights / np.bincount(truth, weights)[truth]
    return compare_hits(
        hits[0][rows],
        rival[0][rows],
        basis="checked rows",
        metric=METRICS[scoring],
        weights=weights,
    )
