"""Self-distilled linear regression in closed form: Section 3 of Das and Sanghavi.

Targets are ⟨θ*, x⟩ plus independent noise of deviation γ, and an error is E‖θ̂ − θ*‖².
`alpha` is the paper's λ. It and `xi` may be arrays, which broadcast.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from redistill.arrays import Floats
from redistill.errors import InputError

GRID_POINTS = 2_000
GRID_MARGIN = 1e4


@dataclass(frozen=True)
class Minimum:
    """The least error, and the settings that reach it."""

    alpha: float
    xi: float
    error: float


class RidgeProblem:
    """A design and a true parameter, seen along the design's singular vectors.

    Args:
        singular_values: σ_j, in any order. Give zero for a direction that the rows do not span.
        projections: ⟨θ*, u_j⟩ for each of them. The paper's θ*_j is its square.
        noise: γ, the standard deviation of the targets' noise.

    >>> problem = RidgeProblem([1.0, 0.5], [0.8, 0.1], noise=1.0)
    >>> round(float(problem.best_xi(0.5)), 2)
    1.42
    """

    def __init__(self, singular_values: ArrayLike, projections: ArrayLike, *, noise: float) -> None:
        singular = _finite("singular_values", singular_values)
        signal = _finite("projections", projections) ** 2
        if singular.ndim != 1 or singular.shape != signal.shape:
            raise InputError("singular_values and projections must be lists of one length.")
        if (singular < 0).any() or not singular.any():
            raise InputError("singular_values must be 0 or more, and not all 0.")
        if _finite("noise", noise) < 0:
            raise InputError(f"noise must be 0 or more; got {noise!r}.")
        order = np.argsort(-singular, kind="stable")[: np.count_nonzero(singular)]
        self._eigenvalues, self._signal = singular[order] ** 2, signal[order]
        self._unreachable = float(signal[singular == 0].sum())
        self._noise_variance = float(noise) ** 2

    @classmethod
    def from_design(cls, X: ArrayLike, theta: ArrayLike, *, noise: float) -> "RidgeProblem":
        """Describe the rows `X`, (n, d), with the true parameter `theta`, (d,)."""
        rows, truth = _finite("X", X), _finite("theta", theta)
        if rows.ndim != 2 or truth.shape != rows.shape[1:]:
            raise InputError(f"X has shape {rows.shape}, which theta's {truth.shape} does not fit.")
        _, singular, axes = np.linalg.svd(rows, full_matrices=False)
        singular[singular < singular[0] * max(rows.shape) * np.finfo(float).eps] = 0
        outside = np.linalg.norm(truth - axes.T @ (axes @ truth))
        return cls(np.append(singular, 0), np.append(axes @ truth, outside), noise=noise)

    def squared_bias(self, alpha: ArrayLike, xi: ArrayLike) -> Floats:
        """Theorem 1, equation 11."""
        kept, lost = self._shares(alpha)
        missed = lost * (1 + _finite("xi", xi)[..., None] * kept)
        return missed**2 @ self._signal + self._unreachable

    def variance(self, alpha: ArrayLike, xi: ArrayLike) -> Floats:
        """Theorem 1, equation 12."""
        kept, lost = self._shares(alpha)
        passed = kept * (1 - _finite("xi", xi)[..., None] * lost)
        return passed**2 @ (self._noise_variance / self._eigenvalues)

    def error(self, alpha: ArrayLike, xi: ArrayLike) -> Floats:
        """The squared bias plus the variance: equation 10."""
        return self.squared_bias(alpha, xi) + self.variance(alpha, xi)

    def best_xi(self, alpha: ArrayLike) -> Floats:
        """The xi of the least error: equation 13."""
        pull, resistance, noise_bend, signal_bend = self._xi_terms(alpha)
        bend = self._noise_variance * noise_bend + signal_bend
        return (self._noise_variance * pull - resistance) / bend

    def best_xi_slope(self, alpha: ArrayLike) -> Floats:
        """The rise of `best_xi` with γ², which Proposition 1 shows is positive: equation 35."""
        pull, resistance, noise_bend, signal_bend = self._xi_terms(alpha)
        bend = self._noise_variance * noise_bend + signal_bend
        return (pull * signal_bend + noise_bend * resistance) / bend**2

    def best_xi_limit(self, alpha: ArrayLike) -> Floats:
        """What `best_xi` tends to as the noise grows, which is above 1: Remark 2."""
        pull, _, noise_bend, _ = self._xi_terms(alpha)
        return pull / noise_bend

    def e_reg(self, alpha: ArrayLike) -> Floats:
        """The error of plain ridge."""
        return self.error(alpha, 0.0)

    def e_sd(self, alpha: ArrayLike) -> Floats:
        """The error of the student with the best xi."""
        return self.error(alpha, self.best_xi(alpha))

    def best_ridge(self) -> Minimum:
        """The minimum of `e_reg`."""
        alpha = self._least(self.e_reg)
        return Minimum(alpha, 0.0, float(self.e_reg(alpha)))

    def best_student(self) -> Minimum:
        """The least of `e_sd`'s minima. If it falls for ever, a very large alpha is returned."""
        alpha = self._least(self.e_sd)
        return Minimum(alpha, float(self.best_xi(alpha)), float(self.e_sd(alpha)))

    def equation_14(self) -> float:
        """The sum in Theorem 2. If it is negative, the best student beats the best ridge.

        That is sufficient and not necessary. It is zero in the case of Theorem 4.
        """
        weights = self._eigenvalues / (self.best_ridge().alpha + self._eigenvalues) ** 4
        # The sum over pairs is a covariance, which needs neither r² terms nor their cancelling.
        spread = self._eigenvalues - np.average(self._eigenvalues, weights=weights)
        return -float(weights.sum() * (weights * spread) @ (self._signal - self._signal[0])) + 0.0

    def meets_theorem_3(self, leading: int) -> bool:
        """Whether Theorem 3's premises hold, with `leading` as its q and Theorem 7's constants.

        They ask that θ*_j fall along the leading singular values, that the others be small,
        and that the noise be large. The problem is first rescaled to ‖θ*‖ = σ_1 = 1.
        Those constants are too lax at a high rank, so let `equation_14` have the last word.
        """
        rank = len(self._eigenvalues)
        if not 2 <= leading <= rank:
            raise InputError(f"leading must be from 2 to the rank, {rank}; got {leading!r}.")
        if (np.diff(self._signal[:leading]) >= 0).any():
            return False
        eigenvalues = self._eigenvalues / self._eigenvalues[0]
        signal = self._signal / (self._signal.sum() + self._unreachable)
        margin = (eigenvalues * (1 - eigenvalues) * (signal[0] - signal))[1:leading].min()
        small = margin > 0 and (eigenvalues[leading:] <= margin / (2 * rank**2)).all()
        noisy = self._noise_variance / self._eigenvalues[0] >= self._signal.max() / (rank - 1)
        return bool(small and noisy)

    def _shares(self, alpha: ArrayLike) -> tuple[Floats, Floats]:
        """Return 1 / (1 + c_j) and c_j / (1 + c_j), with j as the last axis."""
        penalty = _finite("alpha", alpha)[..., None]
        if (penalty <= 0).any():
            raise InputError(f"alpha must be above 0; got {alpha!r}.")
        total = self._eigenvalues + penalty
        return self._eigenvalues / total, penalty / total

    def _xi_terms(self, alpha: ArrayLike) -> tuple[Floats, Floats, Floats, Floats]:
        """Return a, b, c and d, for which equation 13 is (γ² a − b) / (γ² c + d)."""
        kept, lost = self._shares(alpha)
        both, inverse = kept * lost, 1 / self._eigenvalues
        return (
            (both * kept) @ inverse,
            (both * lost) @ self._signal,
            both**2 @ inverse,
            both**2 @ self._signal,
        )

    def _least(self, error: Callable[[ArrayLike], Floats]) -> float:
        """Search a wide grid of penalties, then refine its best point."""
        scales = [self._eigenvalues[0], self._eigenvalues[-1]]
        if self._noise_variance and self._signal.any():
            scales += [self._noise_variance / size(self._signal) for size in (np.max, np.mean)]
        grid = np.geomspace(min(scales) / GRID_MARGIN, max(scales) * GRID_MARGIN, GRID_POINTS)
        best = int(error(grid).argmin())
        bounds = np.log(grid[[max(best - 1, 0), min(best + 1, GRID_POINTS - 1)]])
        found = minimize_scalar(
            lambda at: error(np.exp(at)), bounds=bounds, options={"xatol": 1e-9}
        )
        return float(np.exp(found.x))


def theorem_4_problem(noise: float) -> RidgeProblem:
    """Return the case in which no student beats the best ridge, at alpha = 2γ², for any noise."""
    return RidgeProblem([1.0, 0.5], [0.5**0.5] * 2, noise=noise)


def _finite(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite; got {values!r}.")
    return array
