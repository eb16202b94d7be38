"""A model of how the labels go wrong, learned from the checked rows alone.

It predicts a row's true class from its features, its given label and the noisy model's opinion.
Its logits are a re-weighting of the default posterior's two factors plus a penalised
correction, so with little evidence it stays close to the default.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.linear.curvature import Spectrum
from redistill.linear.losses import Shifted, SoftTargets
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK, fit_softmax
from redistill.noise.evidence import NoiseModel
from redistill.noise.posterior import probabilities
from redistill.noise.stacking import Stack, fit_stack

# The features have a total variance of one. The label and the opinion count this much beside them.
SIDE_WEIGHT = 0.3
# Stretching the features' leading axes lets the unchecked rows' structure guide the correction.
STRETCH = 0.2
FLOOR = 1e-3  # The checks must be able to overturn whatever the default ruled out.

Fitted: TypeAlias = tuple[Stack, LinearModel]
Parts: TypeAlias = dict[int, tuple[Ints, Ints]]  # The checked rows outside and inside each fifth.


class SecondLevel:
    """`checked` lists the checked rows, and `truth` holds their class-major targets."""

    def __init__(
        self,
        features: Rows,
        spectrum: Spectrum,
        prior: Floats,
        noise: NoiseModel,
        given: Ints,
        checked: Ints,
        truth: Floats,
    ) -> None:
        self.features, self.given, self.checked, self.truth = features, given, checked, truth
        self.prior, self.floor = prior, FLOOR / len(prior)
        self.noise = noise
        sample, shares = features.sample(4 * BLOCK)
        self.centre = shares @ sample
        stretch = (spectrum.variances / spectrum.variances.mean() + 1) ** STRETCH
        stretch /= np.sqrt(spectrum.variances @ stretch**2)
        self.axes = spectrum.axes * stretch
        # The checked rows span fewer dimensions than they have inputs, as a rule.
        inputs = self._inputs(checked)
        _, singular, self.basis = np.linalg.svd(inputs, full_matrices=False)
        self.reduced = inputs @ self.basis.T
        self.spread = Spectrum(singular**2 / len(checked))

    def fit(self, among: Ints, penalty: float, start: LinearModel | None = None) -> Fitted:
        """Learn from the checked rows numbered in `among`."""
        factors, truth = self._factors(self.checked[among]), self.truth[:, among]
        stack = fit_stack(factors, truth, np.ones(len(among)), offsets=False)
        solution = fit_softmax(
            Rows.of(self.reduced[among]),
            Shifted(SoftTargets(truth), stack.logits(factors)),
            penalty / len(among),
            start=start,
            spectrum=self.spread,
            intercept=False,
            tolerance=2e-3,
            most_passes=30,
        )
        return stack, solution.model

    def tune(
        self, parts: Parts, penalties: Sequence[float]
    ) -> tuple[float, dict[int, Fitted], Floats]:
        """Weaken the penalty while the held-out checks grow likelier.

        Returns:
            The penalty, each part's fit, and the posterior of every checked row from the fit
            that left it out.
        """
        best: tuple[float, dict[int, Fitted], Floats] = penalties[0], {}, self.truth
        best_fit = -np.inf
        for penalty in penalties:
            fits, proba = {}, np.empty_like(self.truth)
            for part, (seen, held) in parts.items():
                start = best[1][part][1] if best[1] else None
                stack, correction = fits[part] = self.fit(seen, penalty, start)
                logits = stack.logits(self._factors(self.checked[held]))
                proba[:, held] = probabilities(logits + correction.logits(self.reduced[held]))
            fit = np.log((proba * self.truth).sum(axis=0) + FLOOR).sum()
            if fit <= best_fit:
                break
            best, best_fit = (penalty, fits, proba), fit
        return best

    def of_all(self, fitted: Fitted) -> Floats:
        stack, correction = fitted
        coef, width = correction.coef @ self.basis, self.axes.shape[1]
        on_kernel = coef[:, :width] @ self.axes.T
        on_features = LinearModel(on_kernel, -on_kernel @ self.centre)
        on_label, on_prior = np.hsplit(SIDE_WEIGHT * coef[:, width:], 2)
        on_label = np.pad(on_label, ((0, 0), (0, 1)))  # A blank reads this last column.
        proba = np.empty_like(self.prior)
        for place, block in self.features.blocks(BLOCK):
            logits = stack.logits(self._factors(place)) + on_features.logits(block)
            logits += on_label[:, self.given[place]] + on_prior @ self.prior[:, place]
            proba[:, place] = probabilities(logits)
        return proba

    def _factors(self, rows: Ints | slice) -> Floats:
        return np.log(np.stack([self.prior[:, rows], self.noise.likelihood(rows)]) + self.floor)

    def _inputs(self, rows: Ints) -> Floats:
        features = (self.features.matrix[rows] - self.centre) @ self.axes
        labels = self.given[rows, None] == np.arange(len(self.prior))
        side = SIDE_WEIGHT * np.hstack([labels, self.prior[:, rows].T])
        return np.hstack([features, side]).astype(np.float32)
