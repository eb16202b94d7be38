"""The classes' true shares, stated roughly, as evidence of the posterior's mean over the rows.

Real errors mostly shift those shares. The shares can only say that a class is too often missed,
and under which labels, so those are the only terms of the correction that they move.
"""

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints
from redistill.evidence.correction import corrected, fit_correction
from redistill.evidence.labels import BLANK
from redistill.evidence.posterior import probabilities

SHARE_SD = 0.07  # Of a stated share's logarithm.
OFFSET_SD = 1.0
SHARPNESS = 2.0  # A row is of one class, so the shares are nearer to a count than to a soft sum.
FALSE_ALARMS = 0.02


def with_shares(logits: Floats, given: Ints, weights: Floats, shares: Floats) -> Floats:
    """Correct a log-posterior. A class that stands well apart is not forced to its share."""
    weights, least = weights / weights.sum(), 0.01 / len(shares)
    rows = np.flatnonzero(given != BLANK)
    cells = sparse.csr_array((np.ones(len(rows)), (rows, given[rows])), logits.shape[::-1])
    basis = OFFSET_SD * sparse.hstack([np.ones((len(given), 1)), cells], "csr", np.float32)

    def misses(means: Floats) -> Floats:
        logs = np.log(means / (shares + least)).astype(np.float32)
        return logs - logs.mean()

    def loss(logits: Floats) -> tuple[float, Floats]:
        proba = probabilities(SHARPNESS * logits)
        means = proba @ weights + least
        errors = misses(means) / SHARE_SD
        pulls = SHARPNESS * errors / SHARE_SD / means
        return float(errors @ errors / 2), proba * (pulls[:, None] - pulls @ proba) * weights

    tied = [-OFFSET_SD * misses(probabilities(SHARPNESS * logits) @ weights + least)[:, None]]
    return corrected(logits, tied, basis, *fit_correction(logits, tied, basis, loss))


def disputed_class(proba: Floats, truth: Floats, shares: Floats) -> int | None:
    """Return a class of which the checks find clearly more or fewer rows than the shares foretold.

    Each check is held against its own row's posterior, so the rows need not be a random sample.
    """
    misses = truth - proba
    errors = np.sqrt((misses**2).sum(axis=1) + 1) / truth.shape[1]
    excess = (np.abs(misses.mean(axis=1)) - 2 * SHARE_SD * shares) / errors
    is_disputed = excess.max() > -scipy.special.ndtri(FALSE_ALARMS / len(shares))
    return int(excess.argmax()) if is_disputed else None
