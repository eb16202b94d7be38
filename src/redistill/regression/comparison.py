"""Compare regressors on rows that they did not see."""

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.figures.verdict import NEGLIGIBLE_SHARE_OF_ERROR, Basis, Verdict, decide
from redistill.intervals import mean_and_error

# Folds share training rows, so chance alone passes the usual 2 standard errors too often.
SIGNAL_Z = 3.0


def compare_errors(
    targets: Floats,
    ours: Floats,
    plain: Floats,
    *,
    basis: Basis,
    weights: Floats | None = None,
    groups: Ints | None = None,
) -> Verdict:
    """Compare two regressors' predictions by RMSE, with a paired 95% interval."""
    squares = [(np.asarray(targets, dtype=float) - model) ** 2 for model in (ours, plain)]
    our_error, plain_error = (float(np.average(one, weights=weights)) ** 0.5 for one in squares)
    saved, error = mean_and_error(squares[1] - squares[0], weights=weights, groups=groups)
    draws = len(targets) if groups is None else len(np.unique(groups))
    # a − b = (a² − b²) / (a + b) turns a difference of mean squares into one of their roots.
    total = our_error + plain_error or 1.0
    gain = saved / total
    reach = float(scipy.special.stdtrit(max(draws - 1, 1), 0.975)) * error / total
    low, high = gain - reach, gain + reach
    negligible = NEGLIGIBLE_SHARE_OF_ERROR * plain_error
    outcome = decide(low, high, rows=len(targets) if draws > 1 else 0, negligible=negligible)
    return Verdict(outcome, basis, "RMSE", gain, low, high, len(targets))


def has_signal(
    targets: Floats, predicted: Floats, *, folds: Ints, weights: Floats, groups: Ints
) -> bool:
    """Whether held-out predictions rank the targets better than chance, within each fold."""
    agreement = np.empty(len(targets))
    for fold in np.unique(folds):
        rows = folds == fold
        agreement[rows] = _centred_ranks(targets[rows]) * _centred_ranks(predicted[rows])
    mean, error = mean_and_error(agreement, weights=weights, groups=groups)
    return mean > SIGNAL_Z * error


def _centred_ranks(values: Floats) -> Floats:
    return scipy.stats.rankdata(values) / (len(values) + 1) - 0.5
