"""Choose ridge's penalty and xi by their errors on rows that were left out with their unit."""

from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints, Matrix
from redistill.folds.assignment import assign_folds
from redistill.intervals import mean_and_error
from redistill.linear.ridge import RidgeSpectrum
from redistill.linear.ridge_loo import held_out

XI_GRID = np.linspace(0, 4, 17)
MOST_PENALTIES = 40
FOLDS = 5
# Leaving a unit out exactly costs the square of its size. Beyond these, folds are cheaper.
LARGEST_UNIT = 64
LARGEST_MEAN_UNIT = 12


@dataclass(frozen=True, eq=False)
class Tuned:
    """A ridge model at its best settings, and how it does on rows that it has not seen."""

    coef: Floats
    intercept: float
    alpha: float
    xi: float
    xi_errors: Floats  # The weighted RMSE at `alpha`, for each of XI_GRID.
    predicted: Floats  # For each row, by a teacher and student that did not see its unit.
    remoteness: Floats  # The variance of that prediction, over that of the noise.


class RidgePath:
    """The held-out errors of the teacher and the student at every penalty."""

    def __init__(self, features: Matrix, targets: Floats, weights: Floats, cv_groups: Ints) -> None:
        self.targets, self.weights, self.cv_groups = targets, weights, cv_groups
        self.spectrum = RidgeSpectrum.of(features, weights)
        grid = self.spectrum.penalties()
        self.alphas = np.geomspace(grid[0], grid[-1], min(len(grid), MOST_PENALTIES))
        self.terms = np.empty((2, len(self.alphas), len(targets)))
        self.remoteness = np.zeros(self.terms.shape[1:])
        sizes = np.bincount(cv_groups)[cv_groups]
        if sizes.max() <= LARGEST_UNIT and sizes.mean() <= LARGEST_MEAN_UNIT:
            self._leave_units_out(cv_groups)
        else:
            self._leave_folds_out(assign_folds(cv_groups, FOLDS, np.random.default_rng(0)))

    def best(self, *, distilled: bool) -> Tuned:
        """Fit the best teacher or, if `distilled`, any student that is clearly better."""
        moments = np.einsum("jan,kan->jka", self.terms * self.weights, self.terms)
        xis = XI_GRID[:, None]
        squares = moments[0, 0] - 2 * xis * moments[0, 1] + xis**2 * moments[1, 1]
        errors = np.sqrt(np.maximum(squares, 0) / self.weights.sum())
        row, best = 0, int(errors[0].argmin())
        student = divmod(int(errors.argmin()), len(self.alphas))
        if distilled and self._clearly_better(student, (row, best)):
            row, best = student
        alpha, xi = float(self.alphas[best]), float(XI_GRID[row])
        coef, intercept = self.spectrum.solve(self.targets[:, None], alpha, [xi])
        predicted = self.targets - self._misses(row, best)
        remoteness = self.remoteness[best].copy()
        return Tuned(
            coef[:, 0], float(intercept[0]), alpha, xi, errors[:, best], predicted, remoteness
        )

    def _misses(self, xi_place: int, alpha_place: int) -> Floats:
        return self.terms[0, alpha_place] - XI_GRID[xi_place] * self.terms[1, alpha_place]

    def _clearly_better(self, student: tuple[int, int], teacher: tuple[int, int]) -> bool:
        """The best of many students always looks a little better, so ask for a standard error."""
        gains = self._misses(*teacher) ** 2 - self._misses(*student) ** 2
        gain, error = mean_and_error(gains, weights=self.weights, groups=self.cv_groups)
        return gain > error

    def _leave_units_out(self, cv_groups: Ints) -> None:
        for block in held_out(self.spectrum, self.targets[:, None], self.alphas, units=cv_groups):
            self.terms[:, :, block.rows] = block.terms[..., 0]
            excess = np.maximum(block.inflation - 1, 0)
            self.remoteness[:, block.rows] = excess / self.weights[block.rows]

    def _leave_folds_out(self, folds: Ints) -> None:
        features = self.spectrum.features
        for fold in range(folds.max() + 1):
            seen = folds != fold
            spectrum = RidgeSpectrum.of(features[seen], self.weights[seen])
            unseen, targets = features[~seen], self.targets[seen, None]
            for place, alpha in enumerate(self.alphas):
                fits = (spectrum.solve(targets, alpha, [xi]) for xi in (0, 1))
                teacher, student = ((unseen @ coef + intercept)[:, 0] for coef, intercept in fits)
                self.terms[:, place, ~seen] = self.targets[~seen] - teacher, student - teacher
