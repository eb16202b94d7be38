"""What checked rows add to a finished search: a correction, estimates and a firmer verdict.

Arrays are of the caller's rows, and no checked row is judged by a fit that saw its check.
"""

from dataclasses import replace

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import probabilities
from redistill.figures.promise import thresholds_of
from redistill.figures.scorings import METRICS, OF_PROBABILITIES, compare_probabilities
from redistill.figures.summary import Checks
from redistill.figures.verdict import FEWEST_ROWS, Verdict, compare_hits, verdict_of
from redistill.intervals import Estimate, Sample
from redistill.search.classes import ClassSearch
from redistill.search.correction import Corrected


def with_checks(
    found: ClassSearch, corrected: Corrected, trusted: Ints, sample: Sample
) -> ClassSearch:
    """`trusted` holds the checked class of each of the caller's rows, or −1."""
    audit, origin = corrected.audit.settled(trusted), found.teacher.problem.origin
    is_new = corrected.model is not found.model
    logits = corrected.oof_logits
    first: Floats = found.oof_logits + found.balance[:, None]
    if is_new and found.echo is not None:  # Otherwise the model may be a later one, of more rows.
        logits, first = found.echo.removed_from(logits), found.echo.removed_from(first)
    logits, proba = logits[:, origin], corrected.oof_proba[:, origin]
    plain_logits, before = found.plain_logits[:, origin], first.argmax(axis=0)[origin]
    if len(unseen := np.flatnonzero(origin < 0)):
        inputs = found.teacher.inputs(unseen)
        logits[:, unseen] = corrected.model.logits(inputs)
        proba[:, unseen] = probabilities(logits[:, unseen] - found.balance[:, None])
        plain_logits[:, unseen] = found.plain.logits(inputs)
        before[unseen] = found.model.logits(inputs).argmax(axis=0)

    checks = measure_labels(sample, audit.given, trusted, proba)
    verdict = found.verdict
    if len(sample) >= FEWEST_ROWS:
        # A model's accuracy is on rows to come, so it is not known even once every row is checked.
        sample = replace(sample, is_finite=False)
        ours, plain, unchecked = (
            _hits(predicted, trusted, proba)
            for predicted in (logits.argmax(axis=0), plain_logits.argmax(axis=0), before)
        )
        checks = replace(
            checks,
            accuracy=sample.share(*ours),
            plain_accuracy=sample.share(*plain),
            unchecked_accuracy=sample.share(*unchecked),
            thresholds=thresholds_of(sample, probabilities(logits).max(axis=0), *ours),
        )
        if is_new or not verdict.plain_kept:
            firmer = _verdict(found.scoring, sample, trusted, proba, logits, plain_logits)
            verdict = replace(firmer, plain=verdict.plain)
    method = found.summary.method + ", corrected by the checked rows" * is_new
    return replace(
        found,
        model=corrected.model,
        audit=audit,
        verdict=verdict,
        summary=replace(found.summary, method=method, checks=checks),
    )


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
    )


def _hits(predicted: Ints, trusted: Ints, proba: Floats) -> tuple[Floats, Floats]:
    """Return whether each prediction is right, where that is known, and its chance of being so."""
    return 1.0 * (predicted == trusted), proba[predicted, np.arange(len(predicted))]


def _verdict(
    scoring: str, sample: Sample, trusted: Ints, proba: Floats, ours: Floats, plain: Floats
) -> Verdict:
    """Compare two models' held-out logits on the drawn rows."""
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
