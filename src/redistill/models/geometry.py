"""Choosing the columns' scaling and the kernel, by a small pilot fit.

The pilot is scored by its held-out squared error on the given labels. Under flips that do
not depend on the input, whatever predicts the given label also predicts the true one.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix, host
from redistill.folds.problem import Problem
from redistill.linear.crossfit import FoldRidge, descend
from redistill.linear.features import Kernel, NystroemFeatures, Scaling
from redistill.linear.model import LinearModel
from redistill.linear.nystroem import Nystroem
from redistill.linear.rows import Rows

PILOT_ROWS = 4000
PILOT_LANDMARKS = 400
ROWS_PER_LANDMARK = 10
FEWEST_LANDMARKS = 1024
MOST_LANDMARKS = 1536
UNEVEN_COLUMNS = 3.0  # Standardising is tried when spreads differ by more than this.
ROWS_PER_COLUMN_OF_METRIC = 30
MOST_COLUMNS_OF_METRIC = 200


@dataclass(frozen=True, eq=False)
class Geometry:
    scaling: Scaling
    gamma: float = 0.5  # Scaled rows have a total variance of one.
    metric: Floats | None = None

    def kernel(self, features: Matrix, landmarks: Ints) -> Kernel:
        points = self.scaling(features[landmarks])
        points = points if self.metric is None else points @ self.metric
        return Kernel(self.metric, Nystroem(points, self.gamma))


def landmarks_of(problem: Problem[Any], count: int | None = None) -> Ints:
    """Pick distinct rows of the caller's matrix, evenly over the folds."""
    distinct = np.sort(np.unique(problem.identical, return_index=True)[1])
    if count is None:
        few = MOST_LANDMARKS if sparse.issparse(problem.features) else FEWEST_LANDMARKS
        count = min(max(len(distinct) // ROWS_PER_LANDMARK, few), MOST_LANDMARKS)
    return problem.order[_spread(distinct, count)]


def scalings_of(problem: Problem[Any]) -> list[Scaling]:
    """Return one scale for all columns and, if their spreads are uneven, one for each."""
    sample = problem.features[_spread(problem.order, PILOT_ROWS)].astype(float)
    mean = np.asarray(sample.mean(axis=0)).ravel()
    if sparse.issparse(sample):
        total = sample.multiply(sample).sum() / sample.shape[0] - mean @ mean
        return [Scaling(None, np.full(len(mean), total**-0.5 if total > 0 else 1.0))]
    spreads = sample.std(axis=0)
    varied = spreads > 1e-12 * np.abs(mean)
    if not varied.any():
        return [Scaling(mean, np.ones(len(mean)))]
    shared = Scaling(mean, np.full(len(mean), 1 / np.linalg.norm(spreads)))
    if spreads.max() < UNEVEN_COLUMNS * np.quantile(spreads[varied], 0.1):
        return [shared]
    return [shared, Scaling(mean, 1 / np.where(varied, spreads, np.inf) / np.sqrt(varied.sum()))]


def choose_geometry(problem: Problem[Any]) -> Geometry:
    if problem.is_tiny:
        return Geometry(scalings_of(problem)[-1])
    unheld = problem.splits()[-1].stop
    width = problem.features.shape[1]
    # A metric has many parameters, so it learns only from rows that the verdict never uses.
    learns_metric = (
        1 < width <= MOST_COLUMNS_OF_METRIC
        and not sparse.issparse(problem.features)
        and len(problem) - unheld >= max(1000, ROWS_PER_COLUMN_OF_METRIC * width)
    )
    middle = max(unheld, problem.bounds[len(problem.bounds) // 2])
    learns_metric = learns_metric and 2 <= problem.bounds.index(middle) < len(problem.bounds) - 2
    pilot = _Pilot(problem, 0, middle if learns_metric else len(problem))
    best = min((pilot.widened(Geometry(one)) for one in scalings_of(problem)), key=pilot.error)
    if learns_metric:
        learner = _Pilot(problem, middle, len(problem))
        for _ in range(3):
            learnt = pilot.widened(learner.learn_metric(best))
            if pilot.error(learnt) >= pilot.error(best):
                break
            best = learnt
    return best


class _Pilot:
    """Kernel ridge on a few rows of each fold between two fold bounds."""

    def __init__(self, problem: Problem[Any], start: int, stop: int) -> None:
        bounds = [bound for bound in problem.bounds if start <= bound <= stop]
        each = PILOT_ROWS // (len(bounds) - 1)
        folds = [np.arange(first, min(first + each, last)) for first, last in pairwise(bounds)]
        rows = np.concatenate(folds)
        self.bounds = [0, *np.cumsum([len(fold) for fold in folds])]
        if len(folds) == 10:
            self.bounds = self.bounds[::2]
        self.features, self.order = problem.features, problem.order[rows]
        self.targets, self.weights = problem.placed(problem.targets(rows)), problem.weights[rows]
        self.device = problem.device
        self.landmarks = landmarks_of(problem, PILOT_LANDMARKS)
        self.penalty = 0.3
        self.results: dict[Geometry, tuple[float, LinearModel]] = {}

    def error(self, geometry: Geometry) -> float:
        return self._fit(geometry)[0]

    def widened(self, geometry: Geometry) -> Geometry:
        """Return `geometry` with the best width for its kernel."""
        tried: dict[float, Geometry] = {}

        def error(gamma: float) -> float:
            return self.error(tried.setdefault(gamma, replace(geometry, gamma=gamma)))

        return tried[descend(error, geometry.gamma, 2.0, most=4)]

    def learn_metric(self, geometry: Geometry) -> Geometry:
        """Stretch the directions along which the fitted scores change, and shrink the others.

        The metric is the root of the mean outer product of the scores' gradients.
        """
        kernel, coef = geometry.kernel(self.features, self.landmarks), self._fit(geometry)[1].coef
        scaled = geometry.scaling(self.features[self.order])
        old = np.eye(scaled.shape[1], dtype=np.float32) if kernel.metric is None else kernel.metric
        # One random mix of the classes for each row has the same mean outer product as all.
        mixes = np.random.default_rng(0).standard_normal((len(scaled), len(coef)), np.float32)
        pulls = kernel(scaled) * (mixes @ coef)
        slopes = (
            pulls @ kernel.nystroem.landmarks - pulls.sum(axis=1)[:, None] * scaled @ old
        ) @ old.T
        strengths, axes = np.linalg.eigh((slopes.T @ slopes).astype(float))
        metric = axes * np.sqrt(strengths / max(strengths.mean(), 1e-30) + 0.02)
        metric /= np.sqrt((scaled @ metric).var(axis=0).sum())
        return replace(geometry, metric=metric.astype(np.float32))

    def _fit(self, geometry: Geometry) -> tuple[float, LinearModel]:
        if geometry not in self.results:
            kernel = geometry.kernel(self.features, self.landmarks)
            mapped = NystroemFeatures(
                kernel, geometry.scaling, self.features, self.order, self.device
            )
            ridge = FoldRidge(Rows.of(mapped[:], self.weights, self.device), self.bounds)
            folds, fits = range(len(self.bounds) - 1), {}

            def error(penalty: float) -> float:
                model, scores = ridge.fit(self.targets, penalty, folds, folds)
                fits[penalty] = (
                    float(host(((scores - self.targets) ** 2).sum(0)) @ self.weights),
                    model,
                )
                return fits[penalty][0]

            self.penalty = descend(error, self.penalty, 4.0, most=3)
            least, model = fits[self.penalty]
            self.results[geometry] = least, mapped.on_similarities(model)
        return self.results[geometry]


def _spread(rows: Ints, most: int) -> Ints:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
