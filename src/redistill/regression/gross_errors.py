"""The chance that a target is a gross error, given what was predicted for its row.

A target is one of four kinds, whose shares are fitted by expectation-maximisation:

- sound: scattered about the prediction;
- misplaced: another row's target, which is drawn like the targets at large;
- outlying: drawn like those targets that lie far from the rest;
- wild: anything at all, such as a slipped decimal point.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy

from redistill.arrays import Floats
from redistill.parallel import each
from redistill.regression.cells import Cells
from redistill.regression.scatter import Scale, Scatter, scales_for

STEPS = 40
SHARED_ROWS = 5000  # With fewer, threads would mostly wait for the interpreter's lock.
SETTLED, SETTLED_PER_ROW = 0.1, 5e-5
MOST_ERRORS = 0.45
# Misplaced targets look like a weak model's misses. More than a few must earn this log likelihood.
FEW_MISPLACED = 0.005
PROOF = 3.0
# Imagined rows of each kind. They keep each possible, and errors rare where the rows cannot say.
PRIOR_ROWS = np.array([25.0, 0.05, 0.01, 0.02])
FIRST_SHARES = np.array([0.88, 0.1, 0.01, 0.01])
# In median distances from the median: about three standard deviations.
FAR = 4.5


@dataclass(frozen=True, eq=False)
class GrossErrors:
    p_wrong: Floats
    misfit: float  # The mean negative log chance of the targets: lower for better predictions.


def find_gross_errors(
    cells: Cells, predicted: Floats, weights: Floats, hints: Sequence[Floats] = ()
) -> GrossErrors:
    """Judge each target by a prediction that did not see it, on the scale that fits best.

    The log of a sound target's scatter may rise in line with each of the `hints`.
    """

    def fit(case: tuple[float, Scale]) -> GrossErrors:
        most_misplaced, scale = case
        scatter = Scatter(cells, scale, predicted, hints)
        return _fit(scatter, _erring(cells, scale), weights, most_misplaced)

    scales = list(scales_for(cells.values))
    # A rare amount among zeros looks just like a misplaced one.
    limits = [FEW_MISPLACED] if cells.dominated else [FEW_MISPLACED, MOST_ERRORS]
    fits = list(each(fit, product(limits, scales), is_worth_it=len(weights) >= SHARED_ROWS))
    trusting, wary = (
        min(some, key=lambda one: one.misfit)
        for some in (fits[: len(scales)], fits[-len(scales) :])
    )
    return wary if (trusting.misfit - wary.misfit) * weights.sum() > PROOF else trusting


def _erring(cells: Cells, scale: Scale) -> Floats:
    """Return the log of each cell's chance under each kind of error."""
    values = scale(cells.values)
    distances = abs(values - np.median(values))
    usual = np.median(distances[distances > 0]) if distances.any() else 1
    far = scipy.special.log_expit(2 * (distances / usual - FAR))
    outlying = cells.log_misplaced + far - np.log(max(np.exp(far).mean(), FIRST_SHARES[2]))
    return np.array([cells.log_misplaced, outlying, cells.log_wild])


def _fit(scatter: Scatter, erring: Floats, weights: Floats, most_misplaced: float) -> GrossErrors:
    shares, misfit = FIRST_SHARES.copy(), np.inf
    for _ in range(STEPS):
        shares[1] = min(shares[1], most_misplaced)
        shares[0] = 1 - shares[1:].sum()
        joint = np.vstack([scatter.log_chances(), erring]) + np.log(shares)[:, None]
        top = joint.max(axis=0)
        posterior = np.exp(joint - top)
        total = posterior.sum(axis=0)
        posterior, evidence = posterior / total, top + np.log(total)
        before, misfit = misfit, float(-(weights @ evidence) / weights.sum())
        if abs(before - misfit) < max(SETTLED_PER_ROW, SETTLED / len(weights)):
            break
        shares = _shares(posterior @ weights)
        scatter.improve(weights * posterior[0])
    return GrossErrors(posterior[1:].sum(axis=0).clip(max=1), misfit)


def _shares(counts: Floats) -> Floats:
    shares = (counts + PRIOR_ROWS) / (counts + PRIOR_ROWS).sum()
    errors = shares[1:] * min(1, MOST_ERRORS / shares[1:].sum())
    return np.array([1 - errors.sum(), *errors])
