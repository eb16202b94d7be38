"""The labeller's own confidence, as evidence of whether each label is right.

Only its order is used, so it need not be calibrated. Its normal scores are taken to have one mean
among right labels and a lower one among wrong labels. The gap is learnt from the other evidence, so
a confidence that says nothing changes nothing.
"""

import numpy as np
import pandas as pd
import scipy

from redistill.arrays import Floats, Ints
from redistill.evidence.labels import BLANK

ROUNDS = 5
CLASS_PRIOR = 20  # In rows. A labeller may be surer of one class without being right more often.


def label_weights(p_wrong: Floats, confidence: Floats, given: Ints, weights: Floats) -> Floats:
    """Return each row's factor on the chance of its given label. The share of errors stays.

    A row whose `confidence` is NaN gets one.
    """
    factors, special = np.ones(len(given), np.float32), scipy.special
    rows = np.flatnonzero((given != BLANK) & ~np.isnan(confidence))
    given, weights = given[rows], weights[rows]
    if np.count_nonzero(weights) < 2:
        return factors
    odds = special.logit(p_wrong[rows].astype(float).clip(1e-7, 1 - 1e-7))
    scores = special.ndtri(pd.Series(confidence[rows]).rank().to_numpy() / (len(rows) + 1))
    scores -= (np.bincount(given, scores) / (np.bincount(given) + CLASS_PRIOR))[given]
    ratios = np.zeros(len(rows))
    for _ in range(ROUNDS):
        wrong = special.expit(odds + ratios)
        low, high = (
            scores @ (share * weights) / (share @ weights + 1) for share in (wrong, 1 - wrong)
        )
        squares = wrong * (scores - low) ** 2 + (1 - wrong) * (scores - high) ** 2
        variance = np.average(squares, weights=weights)
        ratios = max(high - low, 0) / (variance + 0.01) * ((low + high) / 2 - scores)

    def excess(shift: float) -> float:
        return (special.expit(odds + ratios + shift) - special.expit(odds)) @ weights

    factors[rows] = np.exp(-(ratios + scipy.optimize.brentq(excess, -99, 99)).clip(-30, 30))
    return factors


def reweighed(proba: Floats, given: Ints, factors: Floats) -> Floats:
    """Apply `label_weights` to a class-major posterior, in place."""
    proba[given, np.arange(len(given))] *= factors
    proba /= proba.sum(axis=0)
    return proba
