"""The rows as the kernel sees them, which its teacher and students all learn from."""

from functools import cached_property
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints, host
from redistill.folds.problem import Problem, Split
from redistill.linear.crossfit import FoldRidge, descend
from redistill.linear.curvature import Spectrum
from redistill.linear.features import LinearScorer, NystroemFeatures
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK
from redistill.models.base import Fit
from redistill.models.geometry import Geometry, landmarks_of


class Lift:
    """The problem's Nyström features and each fold's Gram matrix.

    `order` begins with the problem's `rows`. `everyone` has any unlabelled ones that follow too.
    """

    def __init__(self, problem: Problem[Any], geometry: Geometry, order: Ints) -> None:
        self.problem, self.scaling = problem, geometry.scaling
        self.kernel = geometry.kernel(problem.features, landmarks_of(problem))
        self.features = NystroemFeatures(
            self.kernel, self.scaling, problem.features, order, problem.device
        )
        weights = np.pad(problem.weights, (0, len(order) - len(problem)), constant_values=1)
        self.everyone = Rows.of(self.features, weights, problem.device)
        self.rows = self.everyone.within(0, len(problem))
        self.ridge = FoldRidge(self.rows, problem.bounds)
        self.settings = {"landmarks": self.features.shape[1], "gamma": geometry.gamma}

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.ridge.spectrum()

    @cached_property
    def penalty(self) -> float:
        """Ridge's, chosen by held-out squared error on the given labels."""
        problem = self.problem
        targets, stop = problem.placed(problem.targets()), problem.splits()[-1].stop
        scored = range(problem.bounds.index(stop))

        def error(penalty: float) -> float:
            scores = self.ridge.fit(targets, penalty, problem.whole.folds, scored)[1][:, :stop]
            misses = host(((scores - targets[:, :stop]) ** 2).sum(axis=0))
            return float(misses @ problem.weights[:stop])

        return descend(error, 0.3, 3.0, most=5)

    def regress(self, targets: Floats, penalty: float, split: Split) -> tuple[LinearModel, Floats]:
        """Fit ridge to the split's rows. Score every row without its fold, on the rows' device."""
        targets = self.problem.placed(targets)
        model, scores = self.ridge.fit(targets, penalty, split.folds, split.folds)
        scores[:, split.held] = self.problem.placed(self.held_out(model, split))
        return model, scores

    def standard(self, rows: Ints) -> Floats:
        """Return some of the problem's rows, centred, and scaled to a total variance of one."""
        return (self.features[rows] - self.ridge.centre) * self._standard_scale

    @cached_property
    def _standard_scale(self) -> float:
        scatter = sum(host(gram.diagonal()).sum() for gram in self.ridge.grams)
        return max(float(scatter / self.rows.total_weight), 1e-12) ** -0.5

    def held_out(self, model: LinearModel, split: Split) -> Floats:
        blocks = self.rows.within(split.start, split.stop).blocks(BLOCK)
        nothing = np.zeros((len(model.coef), 0), np.float32)
        return np.hstack([nothing, *(model.logits(block) for _, block in blocks)])

    def scorer(self, model: LinearModel) -> LinearScorer:
        return LinearScorer(self.scaling, self.kernel, self.features.on_similarities(model))

    def fit_of(self, model: LinearModel, split: Split) -> Fit:
        return Fit(self.scorer(model), self.held_out(model, split))
