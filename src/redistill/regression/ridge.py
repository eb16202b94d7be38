"""Choose ridge's penalty by its errors on rows that were left out with their cv group."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.folds.assignment import assign_folds
from redistill.linear.ridge import RidgeSpectrum
from redistill.linear.ridge_loo import held_out

FOLDS = 5
# Leaving a group out exactly costs the square of its size. Beyond this mean, folds are cheaper.
LARGE_GROUP = 12


@dataclass(frozen=True, eq=False)
class Tuned:
    """A ridge model at its best penalty, and how it does on rows that it has not seen."""

    coef: Floats
    intercept: float
    alpha: float
    predicted: Floats
    remoteness: Floats  # The variance of each prediction, over that of the noise.


def tuned_ridge(features: Matrix, targets: Floats, weights: Floats, cv_groups: Ints) -> Tuned:
    """The weights must be positive."""
    spectrum, column = RidgeSpectrum.of(features, weights), targets[:, None]
    alphas = spectrum.penalties()
    misses, remoteness = np.zeros((2, len(alphas), len(targets)))
    if np.bincount(cv_groups)[cv_groups].mean() <= LARGE_GROUP:
        for block in held_out(spectrum, column, alphas, rounds=0, units=cv_groups):
            misses[:, block.rows] = block.terms[0, ..., 0]
            remoteness[:, block.rows] = np.maximum(block.inflation - 1, 0) / weights[block.rows]
    else:
        folds = assign_folds(cv_groups, FOLDS, np.random.default_rng(0))
        for unseen in folds == np.unique(folds)[:, None]:
            part, rows = RidgeSpectrum.of(features[~unseen], weights[~unseen]), features[unseen]
            for place, alpha in enumerate(alphas):
                coef, intercept = part.solve(column[~unseen], alpha, [])
                misses[place, unseen] = (column[unseen] - rows @ coef - intercept)[:, 0]
    best = int(np.argmin(misses**2 @ weights))
    coef, intercept = spectrum.solve(column, alphas[best], [])
    held = targets - misses[best], remoteness[best].copy()
    return Tuned(coef[:, 0], float(intercept[0]), float(alphas[best]), *held)
