"""A cheap stand-in for the softmax Hessian, from which L-BFGS starts.

Class k's block of the Hessian is the second moment of the rows under the weights
p_k (1 − p_k). Those weights gather around the class, so the block is taken as

    mass_k · covariance + penalty,

in coordinates where the class's weights are centred on its own weighted mean. One
eigendecomposition of the covariance then serves every class, penalty, fold and round.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from redistill.arrays import Floats, Matrix
from redistill.linear.losses import softmax_in_place
from redistill.linear.rows import Rows

# These only steer the steps, so a sample is enough.
ROWS_PER_FEATURE = 4
ROWS_PER_CLASS = 25
FEWEST_ROWS = 1500
MOST_AXES = 2048


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The covariance of the features, as principal axes or, failing those, its diagonal."""

    variances: Floats
    axes: Floats | None = None  # (d, len(variances)); other directions count as flat

    @classmethod
    def of(cls, rows: Rows) -> "Spectrum":
        if rows.is_sparse:
            sample, shares = rows.sample(len(rows))
            mean = shares @ sample
            return cls(np.maximum(shares @ sample.multiply(sample) - mean**2, 0))
        wanted = max(FEWEST_ROWS, ROWS_PER_FEATURE * rows.width)
        sample, shares = rows.sample(wanted if rows.width <= MOST_AXES else MOST_AXES)
        sample -= shares @ sample
        sample *= np.sqrt(shares)[:, None]
        if len(sample) < rows.width:
            _, singular, axes = linalg.svd(sample, full_matrices=False, check_finite=False)
            return cls(singular**2, axes.T)
        variances, axes = linalg.eigh(sample.T @ sample, driver="evd", check_finite=False)
        # Smaller eigenvalues than this are rounding error.
        return cls(np.maximum(variances, variances[-1] * np.finfo(rows.dtype).eps), axes)


@dataclass(frozen=True, eq=False)
class Curvature:
    """The approximate Hessian at one point."""

    spectrum: Spectrum
    penalty: float
    mass: Floats  # (classes,)
    centres: Floats | None  # (classes, d); None without an intercept

    @classmethod
    def at(
        cls,
        weights: Floats,
        sample: tuple[Matrix, Floats],
        spectrum: Spectrum,
        penalty: float,
        intercept: bool,
    ) -> "Curvature":
        rows, shares = sample
        spread = np.ascontiguousarray(weights[:, :-1] @ rows.T) + weights[:, -1:]
        softmax_in_place(spread)
        spread *= 1 - spread
        # The sample may miss a rare class, whose steps would then be unbounded.
        spread += max(0.02 * float(spread.mean()), 1e-12)
        spread *= shares
        mass = spread.sum(axis=1)
        centres = (spread / mass[:, None]) @ rows if intercept else None
        return cls(spectrum, penalty, mass, centres)

    def solve(self, gradient: Floats) -> Floats:
        """Multiply (classes, d + 1) values, the intercept's last, by the inverse."""
        slopes, axes = gradient[:, :-1], self.spectrum.axes
        if self.centres is not None:
            slopes = slopes - gradient[:, -1:] * self.centres
        scales = 1 / (self.mass[:, None] * self.spectrum.variances + self.penalty)
        step = np.zeros_like(gradient)
        if axes is None:
            step[:, :-1] = slopes * scales
        elif axes.shape[0] == axes.shape[1]:
            step[:, :-1] = ((slopes @ axes) * scales) @ axes.T
        else:
            flat = scales[:, -2:].min(axis=1, keepdims=True)
            step[:, :-1] = ((slopes @ axes) * (scales - flat)) @ axes.T + slopes * flat
        if self.centres is not None:
            moved = np.einsum("kd,kd->k", step[:, :-1], self.centres)
            step[:, -1] = gradient[:, -1] / self.mass - moved
        # Adding one vector to every class changes no probability, so never move that way.
        step -= step.mean(axis=0)
        return step
