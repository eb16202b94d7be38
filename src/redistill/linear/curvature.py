"""A cheap stand-in for the softmax Hessian, from which L-BFGS starts.

The Hessian is the mean of (diag(p) − ppᵀ) ⊗ xxᵀ. It is taken as the product of the two means,

    mean(diag(p) − ppᵀ) ⊗ covariance + penalty,

in coordinates where each class's weights are centred on the rows that are unsure of that
class. One eigendecomposition of the covariance serves every penalty, fold and round.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from redistill.arrays import Floats, Matrix, copied, host, is_tensor, like, namespace
from redistill.linear.losses import softmax_in_place
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows

# These only steer the steps, so a sample is enough.
ROWS_PER_FEATURE = 4
ROWS_PER_CLASS = 15
FEWEST_ROWS = 1500
MOST_AXES = 2048
MOST_MIXED_CLASSES = 300


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The covariance of the features, as principal axes or, failing those, its diagonal."""

    variances: Floats
    axes: Floats | None = None  # (d, len(variances))

    @classmethod
    def of(cls, rows: Rows) -> "Spectrum":
        if rows.is_sparse:
            sample, shares = rows.sample(len(rows))
            mean = shares @ sample
            return cls(np.maximum(shares @ sample.multiply(sample) - mean**2, 0))
        wanted = max(FEWEST_ROWS, ROWS_PER_FEATURE * rows.width)
        sample, shares = map(host, rows.sample(wanted if rows.width <= MOST_AXES else MOST_AXES))
        sample -= shares @ sample
        sample *= np.sqrt(shares)[:, None]
        if len(sample) < rows.width:
            _, singular, axes = scipy.linalg.svd(sample, full_matrices=False, check_finite=False)
            return cls(singular**2, axes.T)
        return cls.of_covariance(sample.T @ sample)

    @classmethod
    def of_covariance(cls, covariance: Floats) -> "Spectrum":
        variances, axes = scipy.linalg.eigh(covariance, driver="evd", check_finite=False)
        # Smaller eigenvalues than this are rounding error.
        return cls(np.maximum(variances, variances[-1] * np.finfo(axes.dtype).eps), axes)

    def scaled(self, vectors: Floats, scales: Floats) -> Floats:
        """Multiply each vector's component along each axis by its entry in `scales`."""
        if self.axes is None:
            return vectors * scales
        along = vectors @ self.axes
        if self.axes.shape[0] == self.axes.shape[1]:
            return (along * scales) @ self.axes.T
        # Directions that the sample missed are treated like its median axis.
        rest = scales[:, [scales.shape[1] // 2]]
        return (along * (scales - rest)) @ self.axes.T + vectors * rest


@dataclass(frozen=True, eq=False)
class Curvature:
    """The approximate Hessian at one point."""

    spectrum: Spectrum
    mass: Floats  # (classes,): the eigenvalues of the class side
    mixes: Floats | None  # Its eigenvectors; None when there are so many that it is diagonal.
    centres: Floats | None  # (classes, d); None without an intercept
    rivals: bool  # Whether the classes share one softmax.

    @classmethod
    def at(
        cls,
        weights: Floats,
        sample: tuple[Matrix, Floats],
        spectrum: Spectrum,
        *,
        intercept: bool,
        rivals: bool,
    ) -> "Curvature":
        rows, shares = sample
        proba: Any = LinearModel(weights[:, :-1], weights[:, -1]).logits_beside(rows)
        if rivals:
            softmax_in_place(proba)
        else:
            proba = proba.sigmoid() if is_tensor(proba) else scipy.special.expit(proba, out=proba)
        proba = proba.clip(min=1e-12)
        weighted = proba * shares
        spread = weighted * (1 - proba)
        # The sample may miss a rare class, whose steps would then be unbounded.
        floor = max(0.02 * float(spread.sum()) / len(spread), 1e-12)
        spread += floor * shares
        mass, mixes = spread.sum(axis=1), None
        centres = (spread / mass[:, None]) @ rows if intercept else None
        if rivals and len(mass) <= MOST_MIXED_CLASSES:
            side = np.diag(host(weighted.sum(axis=1))) - host(weighted @ proba.T)
            mass, mixes = (like(one, weights) for one in np.linalg.eigh(side))
            mass = mass.clip(min=0) + floor
        return cls(spectrum, mass, mixes, centres, rivals)

    def solve(self, gradient: Floats, penalty: float) -> Floats:
        """Multiply (classes, d + 1) values, the intercept's last, by the inverse."""
        step = copied(gradient)
        if self.centres is not None:
            step[:, :-1] -= gradient[:, -1:] * self.centres
        if self.mixes is not None:
            step = self.mixes.T @ step
        scales = 1 / (self.mass[:, None] * self.spectrum.variances + penalty)
        step[:, :-1] = self.spectrum.scaled(step[:, :-1], scales)
        step[:, -1] /= self.mass
        if self.mixes is not None:
            step = self.mixes @ step
        if self.centres is not None:
            step[:, -1] -= namespace(step).einsum("kd,kd->k", step[:, :-1], self.centres)
        if self.rivals:  # Adding one vector to every class changes nothing, so never move that way.
            step -= step.mean(axis=0)
        return step
