"""Two models' mean average precision, compared by a paired bootstrap of the rows."""

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.figures.verdict import NEGLIGIBLE_ACCURACY, Basis, Verdict, decide
from redistill.intervals import Z_95

METRIC = "mean average precision"
DRAWS = 100


def average_precisions(truth: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return (draws, labels), from (rows, labels) matrices and (draws, rows) weights.

    A label with no positive row is NaN.
    """
    found = np.full((len(weights), truth.shape[1]), np.nan)
    for label in range(truth.shape[1]):
        order = np.argsort(-scores[:, label], kind="stable")
        ranked, positive = -scores[order, label], np.flatnonzero(truth[order, label] == 1)
        # Tied rows are all retrieved together.
        last = np.searchsorted(ranked, ranked[positive], side="right") - 1
        sorted_weights = weights[:, order]
        hits = sorted_weights[:, positive]
        right = hits.cumsum(axis=1)[:, np.searchsorted(positive, last, side="right") - 1]
        precision = right / np.maximum(sorted_weights.cumsum(axis=1)[:, last], 1e-30)
        totals = hits.sum(axis=1)
        found[:, label] = (precision * hits).sum(axis=1) / np.where(totals > 0, totals, np.nan)
    return found


def compare_rankings(
    truth: Floats,
    ours: Floats,
    plain: Floats,
    *,
    basis: Basis,
    weights: Floats | None = None,
    groups: Ints | None = None,
) -> Verdict:
    """Compare two models' (rows, labels) scores. Rows of one group are drawn together."""
    truth, rows = np.asarray(truth), len(truth)
    if not (truth == 1).any():
        return Verdict("cannot tell", basis, METRIC, 0, 0, 0, rows)
    cv_groups = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    # Exponential weights never drop a rare label's only row, as resampling would.
    draws = np.random.default_rng(0).standard_exponential(
        (DRAWS + 1, cv_groups.max() + 1), np.float32
    )
    draws[0] = 1
    draws = draws[:, cv_groups] * (1 if weights is None else weights)
    leads = average_precisions(truth, ours, draws) - average_precisions(truth, plain, draws)
    gains = np.nanmean(leads, axis=1)
    gain, margin = float(gains[0]), Z_95 * float(gains[1:].std(ddof=1))
    outcome = decide(gain - margin, gain + margin, rows=rows, negligible=NEGLIGIBLE_ACCURACY)
    return Verdict(outcome, basis, METRIC, gain, gain - margin, gain + margin, rows)
