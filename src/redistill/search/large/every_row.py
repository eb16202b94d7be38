"""Softmax fits to every row of a store, started and steered by a sample of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from redistill.arrays import Bools, Floats
from redistill.evidence.labels import Observed
from redistill.folds.problem import Problem
from redistill.linear.curvature import Spectrum
from redistill.linear.features import Kernel, LinearScorer, NystroemFeatures, Scaling
from redistill.linear.lbfgs import SoftmaxSolution, minimise
from redistill.linear.losses import HardLabels, Likelihood
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.linear.store import Store, Sums
from redistill.search.large.passes import Gradient

TOLERANCE = 5e-5
START_TOLERANCE = 1e-3
MOST_PASSES = 40
FARTHEST_CENTRE = 10.0  # In units of the rows' spread.


@dataclass(frozen=True, eq=False)
class Family:
    """Models of one kind of features under one loss. `penalty` is on the summed loss."""

    problem: Problem[Observed]  # The sample.
    scaling: Scaling
    kernel: Kernel | None
    penalty: float
    table: Floats | None  # Of a `NoiseModel`. None takes the labels at their word.
    class_weight: Floats | None = None  # A factor on the weight of each class's rows.

    @cached_property
    def _rows(self) -> Rows:
        problem = self.problem
        factors = 1 if self.class_weight is None else self.class_weight[problem.labels]
        if self.kernel is None:
            matrix = self.scaling.take(problem.features, problem.order)
        else:
            matrix = self._lifted
        return Rows.of(matrix, problem.weights * factors, problem.device)

    @cached_property
    def _lifted(self) -> NystroemFeatures:
        assert self.kernel is not None
        features, order, device = self.problem.features, self.problem.order, self.problem.device
        return NystroemFeatures(self.kernel, self.scaling, features, order, device)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self._rows)

    def on_sample(self, among: Bools) -> LinearModel:
        """Fit to some of the problem's rows."""
        assert self._rows.weights is not None
        weights = np.zeros_like(self._rows.weights)
        weights[among] = self._rows.weights[among]
        labels, count = self.problem.labels, np.count_nonzero(weights)
        if not count:
            return LinearModel.zeros(self.problem.classes, self._rows.width, np.float32)
        return fit_softmax(
            replace(self._rows, weights=weights),
            HardLabels(labels, self.problem.classes)
            if self.table is None
            else Likelihood(self.table, labels),
            self.penalty / count,
            spectrum=self._spectrum,
            tolerance=START_TOLERANCE,
            most_passes=MOST_PASSES,
        ).model

    def sample_logits(self, model: LinearModel) -> Floats:
        return np.hstack([model.logits(block) for _, block in self._rows.blocks(BLOCK)])

    def on_store(
        self, store: Store, start: LinearModel, *, half: int | None, count: int
    ) -> SoftmaxSolution:
        """Fit to the `count` rows of one half, or of both."""

        shift, factors = self.scaling.shift, self.scaling.factors
        # Scaling the model is cheaper than scaling the rows, but rounds badly far from the origin.
        shift = np.zeros(len(factors)) if shift is None else shift
        as_they_are = self.kernel is None and np.linalg.norm(shift * factors) < FARTHEST_CENTRE

        def means(model: LinearModel) -> Sums:
            model, scaling = self._raw(model), None if as_they_are else self.scaling
            if as_they_are:
                coef = model.coef * factors
                model = LinearModel(
                    *(one.astype(np.float32) for one in (coef, model.intercept - coef @ shift))
                )
            job = Gradient(model, scaling, self.kernel, half, self.table, self.class_weight)
            total, slopes, offsets, mass = store.total(job)
            if as_they_are:
                slopes = (slopes - np.outer(offsets, shift)) * factors
            elif self.kernel is not None:
                slopes = slopes @ self._lifted.whitening
            slopes, offsets = slopes.astype(np.float32), offsets.astype(np.float32)
            return tuple(one / float(max(mass, 1e-30)) for one in (total, slopes, offsets))

        return minimise(
            means,
            self._rows,
            start,
            self.penalty / max(count, 1),
            spectrum=self._spectrum,
            tolerance=TOLERANCE,
            most_passes=MOST_PASSES,
        )

    def scorer(self, model: LinearModel, offsets: Floats | float = 0.0) -> LinearScorer:
        model = self._raw(model)
        model = LinearModel(model.coef, model.intercept + offsets)
        return LinearScorer(self.scaling, self.kernel, model)

    def _raw(self, model: LinearModel) -> LinearModel:
        """Whitening the model costs less than whitening every row."""
        return model if self.kernel is None else self._lifted.on_similarities(model)
