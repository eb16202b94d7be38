"""Learn the kernel's shape, and a length scale for each column, by Gaussian-process evidence.

The kernel is a blend of a rough, a once-differentiable and a smooth function of the distance,
plus a linear part. Ridge on its lift is that process's mean.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Floats, Ints
from redistill.linear.nystroem import JITTER, Nystroem, squared_distances
from redistill.linear.triangular import inverse_root
from redistill.parallel import blocks, each

STEPS = 15
SHAPES = 3
# The variances of the three shapes, the linear part, a unit's shared offset and the noise.
FIRST_VARIANCES = (0.1, 0.4, 0.4, 0.1, 0.03, 0.2)
LOG_BOUNDS = (-13.0, 7.0)
VARIANCE_PRIOR = 4.0
FARTHEST = 20.0
CACHED_ROWS = 64  # Their kernels stay in the processor's cache from one step to the next.


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel on standardised columns, for targets of variance 1."""

    stretch: Floats  # (d,): each column's inverse length scale
    variances: Floats  # As in FIRST_VARIANCES.

    @classmethod
    def first_guess(cls, width: int) -> "Kernel":
        return cls(np.full(width, 1.5 / np.sqrt(width)), np.array(FIRST_VARIANCES))

    @property
    def blend(self) -> Floats:
        return self.variances[:SHAPES] / self.variances[:SHAPES].sum()

    @property
    def linear_scale(self) -> float:
        """The factor on the columns that puts them beside a lift of variance 1."""
        ratio = self.variances[SHAPES] / self.variances[:SHAPES].sum()
        return float(np.sqrt(ratio / len(self.stretch)))


@dataclass(frozen=True, eq=False)
class BlendedNystroem(Nystroem):
    """A `Nystroem` whose kernel is a blend of the three shapes."""

    blend: Floats

    def __call__(self, features: Floats) -> Floats:
        shapes = _shapes(_distances(features, self.landmarks, self.gamma))
        return np.tensordot(self.blend, shapes, 1)

    def whitening(self) -> Floats:
        """Return the M for which `lift(x) @ M` has this kernel's geometry, not the Gaussian's."""
        kernel = self(self.landmarks) + JITTER * np.eye(len(self.landmarks))
        return inverse_root(kernel)


class GaussianProcess:
    """Some rows on which to judge kernels."""

    def __init__(self, points: Floats, targets: Floats, weights: Floats, cv_groups: Ints) -> None:
        self.points, self.weights, self.cv_groups = points, weights / weights.mean(), cv_groups
        self.targets = (targets - targets.mean()) / (targets.std() or 1)

    def best_kernel(self, start: Kernel) -> Kernel:
        """Climb from `start` for a few steps."""
        logs = np.log(np.concatenate([start.stretch, start.variances]))
        found = scipy.optimize.minimize(
            self.loss,
            logs,
            jac=True,
            method="L-BFGS-B",
            bounds=[LOG_BOUNDS] * len(logs),
            options={"maxiter": STEPS, "maxfun": STEPS + 5, "ftol": 1e-4},
        )
        return Kernel(*np.split(np.exp(found.x), [len(start.stretch)]))

    def loss(self, logs: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior per row, and its gradient in the logs of a `Kernel`."""
        rows, width = self.points.shape
        stretch, variances = np.split(np.exp(logs), [width])
        stretched = self.points * stretch
        places, covariance = blocks(rows, CACHED_ROWS), np.zeros((rows, rows))

        def fill(place: slice) -> None:  # Cholesky reads only the upper triangle.
            parts = self._parts(stretched, place)[1]
            covariance[place, place.start :] = sum(map(np.multiply, variances, parts))

        list(each(fill, places))
        covariance[np.diag_indices(rows)] += variances[-1] / self.weights
        value, dual, inverse = _gaussian_loss(covariance, self.targets)

        def slopes(place: slice) -> Floats:
            """The gradient through these rows' pairs with later rows, which each count twice."""
            later, (distances, parts) = slice(place.start, None), self._parts(stretched, place)
            slope = np.triu(inverse[place, later] - np.outer(dual[place], dual[later]))
            np.fill_diagonal(slope, slope.diagonal() / 2)
            by_noise = slope.diagonal() @ (1 / self.weights[place])
            by_variance = np.append([np.vdot(slope, part) for part in parts], by_noise)
            # Each shape's derivative in the distance r, over −r.
            rough = np.divide(parts[0], distances, out=np.zeros_like(slope), where=distances > 1e-6)
            slope *= variances[0] * rough + variances[1] * parts[0] + variances[2] / 4 * parts[2]
            own, others = stretched[place], stretched[later]
            by_stretch = 2 * ((slope @ others) * own).sum(axis=0)
            by_stretch -= slope.sum(axis=1) @ own**2 + slope.sum(axis=0) @ others**2
            return np.concatenate([by_stretch, variances * by_variance])

        prior, prior_slope = _prior(logs, width)
        return (value + prior) / rows, sum(each(slopes, places), prior_slope) / rows

    def _parts(self, stretched: Floats, place: slice) -> tuple[Floats, list[Floats]]:
        """Return some rows' distances to themselves and the later rows, and each kernel there."""
        later, points = slice(place.start, None), self.points
        distances = _distances(stretched[place], stretched[later], 1.0)
        np.fill_diagonal(distances, 0)
        linear = points[place] @ points[later].T / points.shape[1]
        shared = self.cv_groups[place, None] == self.cv_groups[later]
        return distances, [*_shapes(distances), linear, shared]


def _distances(points: Floats, others: Floats, gamma: float) -> Floats:
    return np.sqrt(gamma * squared_distances(points, others)).clip(0, FARTHEST)


def _shapes(distances: Floats) -> list[Floats]:
    """Return the Matérn kernels of order 1/2 and 3/2, and the Gaussian one."""
    decay = np.exp(-distances)
    return [decay, (1 + distances) * decay, np.exp(distances**2 / -8)]


def _gaussian_loss(covariance: Floats, targets: Floats) -> tuple[float, Floats, Floats]:
    """Return the targets' negative log density, their product with the inverse, and the inverse.

    Both matrices are upper triangles, and the one overwrites the other.
    """
    factor = scipy.linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    dual = scipy.linalg.cho_solve((factor, True), targets, check_finite=False)
    value = targets @ dual / 2 + np.log(factor.diagonal()).sum()
    lower = scipy.linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    return float(value), dual, lower.T


def _prior(logs: Floats, width: int) -> tuple[float, Floats]:
    """Hold the length scales together, more firmly when they are many, and the variances sane."""
    spread = np.clip(10 / np.sqrt(width), 0.3, 2.0)
    deviations = np.repeat([spread, VARIANCE_PRIOR], [width, len(FIRST_VARIANCES)])
    centres = np.concatenate([np.full(width, logs[:width].mean()), np.log(FIRST_VARIANCES)])
    scores = (logs - centres) / deviations
    return float(scores @ scores / 2), scores / deviations
