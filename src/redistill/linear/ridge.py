"""Ridge regression and its students, at every penalty from one decomposition.

The teacher minimises Σ_i w_i · ‖y_i − x_i · coef − intercept‖² + alpha · ‖coef‖². Along a
principal axis with eigenvalue s it gives up the share q = alpha / (s + alpha) of the
least-squares fit. A student is its teacher times a polynomial in q: 1 − xi · q after one round.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.polynomial import polynomial
from scipy import sparse

from redistill.arrays import Floats, Matrix
from redistill.parallel import blocks, each

EPSILON = float(np.finfo(float).eps)
BLOCK = 2048
PENALTIES_PER_DECADE = 4
# Below this share of a Gram matrix's largest eigenvalue, rounding swamps 1 − leverage, and
# held-out errors can look far smaller than they are.
LEAST_GRAM_PENALTY = 1e-12


def student_polynomial(xis: Iterable[float]) -> Floats:
    """Return the coefficients, lowest power of q first, after a round with each xi.

    Each round is fitted to xi · (the last round's predictions) + (1 − xi) · y.

    >>> student_polynomial([1.0, 1.0]).tolist()
    [1.0, -2.0, 1.0]
    """
    coefficients = np.ones(1)
    for xi in xis:
        coefficients = xi * np.convolve(coefficients, [1, -1])
        coefficients[0] = 1
    return coefficients


@dataclass(frozen=True, eq=False)
class RidgeSpectrum:
    """The singular value decomposition of the centred rows, each times its weight's root."""

    features: Matrix  # (n, d), as given
    roots: Floats  # (n,)
    intercept: bool
    mean: Floats  # (d,)
    eigenvalues: Floats  # (rank,), the squared singular values
    left: Floats  # (n, rank)
    right: Floats | None  # (d, rank); None for wide rows, where it could dwarf the input
    least_penalty: float  # As a share of the largest eigenvalue.

    @classmethod
    def of(
        cls, features: Matrix, weights: Floats, *, intercept: bool = True, careful: bool = False
    ) -> "RidgeSpectrum":
        """Decompose rows with positive weights.

        Args:
            careful: Use an SVD on dense rows. It is slower than the Gram matrix, but keeps
                columns whose scale is many orders of magnitude below the others'.
        """
        roots = np.sqrt(weights)
        mean = weights @ features / weights.sum() if intercept else np.zeros(features.shape[1])
        if sparse.issparse(features):
            rows = sparse.diags_array(roots) @ features
            parts = _by_gram(rows, roots, mean, intercept)
        else:
            rows = features - mean
            if intercept:  # Rounding in the mean must not turn a constant column into a feature.
                rows[:, np.ptp(features, axis=0) == 0] = 0
            rows *= roots[:, None]
            parts = _by_svd(rows) if careful else _by_gram(rows, roots, 0 * mean, intercept)
        least = 0.0 if careful and not sparse.issparse(features) else LEAST_GRAM_PENALTY
        return cls(features, roots, intercept, mean, *parts, least)

    def penalties(self) -> Floats:
        """Return a grid that runs from almost no shrinkage to almost nothing but shrinkage."""
        if not self.eigenvalues.size:
            return np.ones(1)
        smallest, largest = self.eigenvalues.min(), self.eigenvalues.max()
        ends = max(smallest / 1e3, self.least_penalty * largest), largest * 1e2
        steps = np.round(PENALTIES_PER_DECADE * np.log10(ends))
        return 10 ** (np.arange(steps[0], steps[1] + 1) / PENALTIES_PER_DECADE)

    def centred(self, targets: Floats) -> tuple[Floats, Floats]:
        """Return targets (n, t) centred and weighted like the rows, and their mean."""
        mean = np.average(targets, axis=0, weights=self.roots**2) * self.intercept
        return self.roots[:, None] * (targets - mean), mean

    def solve(self, targets: Floats, alpha: float, xis: Iterable[float]) -> tuple[Floats, Floats]:
        """Return the last student's coefficients (d, t) and intercepts (t,)."""
        centred, mean = self.centred(targets)
        shrunk = self.eigenvalues + alpha
        gains = polynomial.polyval(alpha / shrunk, student_polynomial(xis)) / shrunk
        dual = gains[:, None] * (self.left.T @ centred)
        if self.right is None:
            loads = self.roots[:, None] * (self.left @ dual)
            coef = self.features.T @ loads - np.outer(self.mean, loads.sum(axis=0))
        else:
            coef = self.right @ (np.sqrt(self.eigenvalues)[:, None] * dual)
        return coef, mean - self.mean @ coef


def _by_svd(rows: Floats) -> tuple[Floats, Floats, Floats]:
    left, singular, right = scipy.linalg.svd(rows, full_matrices=False, check_finite=False)
    kept = singular > singular[0] * EPSILON * min(rows.shape)
    return singular[kept] ** 2, left[:, kept], right[kept].T


def _by_gram(
    rows: Matrix, roots: Floats, mean: Floats, centred: bool
) -> tuple[Floats, Floats, Floats | None]:
    """Decompose `rows − outer(roots, mean)` through its shorter side, without forming it."""
    tall = rows.shape[0] > rows.shape[1]
    # Each block's own Gram matrix must be small beside it.
    size = rows.shape[0] if sparse.issparse(rows) else max(BLOCK, 4 * rows.shape[1])
    places = blocks(rows.shape[0], size)
    gram: Matrix = sum(each(lambda at: rows[at].T @ rows[at], places)) if tall else rows @ rows.T
    gram = gram.toarray() if sparse.issparse(gram) else gram
    rounding = 16 * EPSILON * np.trace(gram)
    if mean.any() and tall:
        gram -= (roots @ roots) * np.outer(mean, mean)
    elif mean.any():
        cross = np.outer(rows @ mean - (mean @ mean) / 2 * roots, roots)
        gram -= cross + cross.T
    if centred and not tall:
        # Move the intercept's direction well below zero, or it would mix with the least axes.
        gram -= np.trace(gram) / (roots @ roots) * np.outer(roots, roots)
    eigenvalues, axes = scipy.linalg.eigh(gram, driver="evd", overwrite_a=True, check_finite=False)
    kept = eigenvalues > rounding
    eigenvalues, axes = eigenvalues[kept], axes[:, kept]
    if not tall:
        return eigenvalues, axes, None
    scaled = axes / np.sqrt(eigenvalues)
    left = np.empty((rows.shape[0], len(eigenvalues)))

    def project(place: slice) -> None:
        left[place] = rows[place] @ scaled

    list(each(project, places))
    if mean.any():
        left -= np.outer(roots, mean @ scaled)
    return eigenvalues, left, axes
