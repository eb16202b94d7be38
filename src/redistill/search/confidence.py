"""The labeller's own confidence, as evidence of whether each label is right.

Only its order is used, so it need not be calibrated. Its normal scores are taken to have one mean
among right labels and a lower one among wrong labels. The gap is learnt from the audit, so a
confidence that says nothing changes nothing.
"""

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, logit, ndtri

from redistill.arrays import Bools, Floats, Ints
from redistill.figures.audit import CodedAudit

ROUNDS = 5
CLASS_PRIOR = 20  # In rows. A labeller may be surer of one class without being right more often.
HIDDEN_ERRORS = 1.5  # The errors that the audit misses narrow the gap, so it is widened by this.
SUREST = 1e-7


def with_confidence(
    audit: CodedAudit, confidence: Floats, checked: Bools, is_rich: bool
) -> CodedAudit:
    """Judge again the unchecked rows that have a confidence. The share of errors stays."""
    rows = np.flatnonzero((audit.judged | checked) & (audit.given >= 0) & ~np.isnan(confidence))
    if (is_open := ~checked[rows]).sum() < 2:
        return audit
    odds = logit(audit.p_wrong[rows].clip(SUREST, 1 - SUREST))
    evidence = log_likelihood_ratios(confidence[rows], audit.given[rows], odds)[is_open]
    rows, odds = rows[is_open], odds[is_open]
    if not evidence.any():
        return audit
    total = expit(odds).sum()
    evidence += scipy.optimize.brentq(lambda by: expit(odds + evidence + by).sum() - total, -99, 99)
    p_wrong, top, proba = audit.p_wrong.copy(), audit.top_classes, audit.top_probabilities.copy()
    p_wrong[rows] = expit(odds + evidence)
    right = expit(-odds - evidence)[:, None]
    others = proba[rows] * (p_wrong[rows] / expit(odds))[:, None]
    proba[rows] = np.where(top[rows] == audit.given[rows, None], right, others)
    order = np.argsort(-proba, axis=1, kind="stable")
    top, proba = np.take_along_axis(top, order, 1), np.take_along_axis(proba, order, 1)
    again = CodedAudit.of(audit.given, p_wrong, audit.judged, top, proba, is_rich)
    return audit.replaced(rows, CodedAudit(*(values[rows] for values in vars(again).values())))


def log_likelihood_ratios(confidence: Floats, given: Ints, odds: Floats) -> Floats:
    """Return what each confidence adds to the log-odds that its label is wrong, by EM."""
    scores = ndtri(pd.Series(confidence).rank().to_numpy() / (len(given) + 1))
    scores -= (np.bincount(given, scores) / (np.bincount(given) + CLASS_PRIOR))[given]
    ratios = np.zeros(len(given))
    for _ in range(ROUNDS):
        wrong = expit(odds + ratios)
        low, high = (scores @ share / (share.sum() + 1) for share in (wrong, 1 - wrong))
        variance = np.mean(wrong * (scores - low) ** 2 + (1 - wrong) * (scores - high) ** 2)
        ratios = max(high - low, 0) / (variance + 0.01) * ((low + high) / 2 - scores)
    return HIDDEN_ERRORS * ratios
