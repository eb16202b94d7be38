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
from redistill.noise.blend import Blend, fit_blend
from redistill.noise.evidence import Flips
from redistill.noise.posterior import probabilities

# The features have a total variance of one. The label and the opinion count this much beside them.
SIDE_WEIGHT = 0.3
# Stretching the features' leading axes lets the unchecked rows' structure guide the correction.
STRETCH = 0.2
FLOOR = 1e-3  # The checks must be able to overturn whatever the default ruled out.

Fitted: TypeAlias = tuple[Blend, LinearModel]
Parts: TypeAlias = dict[int, tuple[Ints, Ints]]  # The checked rows outside and inside each fifth.


class SecondLevel:
    """`checked` lists the checked rows, and `truth` holds their class-major targets."""

    def __init__(
        self,
        lifted: Rows,
        spectrum: Spectrum,
        opinion: Floats,
        flips: Flips,
        given: Ints,
        checked: Ints,
        truth: Floats,
    ) -> None:
        self.lifted, self.given, self.checked, self.truth = lifted, given, checked, truth
        self.opinion, self.floor = opinion, FLOOR / len(opinion)
        self.flips = flips
        sample, shares = lifted.sample(4 * BLOCK)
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
        blend = fit_blend(factors, truth, np.ones(len(among)), offsets=False)
        solution = fit_softmax(
            Rows.of(self.reduced[among]),
            Shifted(SoftTargets(truth), blend.logits(factors)),
            penalty / len(among),
            start=start,
            spectrum=self.spread,
            intercept=False,
            tolerance=2e-3,
            most_passes=30,
        )
        return blend, solution.model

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
            fits, chances = {}, np.empty_like(self.truth)
            for part, (seen, held) in parts.items():
                start = best[1][part][1] if best[1] else None
                blend, correction = fits[part] = self.fit(seen, penalty, start)
                logits = blend.logits(self._factors(self.checked[held]))
                chances[:, held] = probabilities(logits + correction.logits(self.reduced[held]))
            fit = np.log((chances * self.truth).sum(axis=0) + FLOOR).sum()
            if fit <= best_fit:
                break
            best, best_fit = (penalty, fits, chances), fit
        return best

    def of_all(self, fitted: Fitted) -> Floats:
        blend, correction = fitted
        coef, width = correction.coef @ self.basis, self.axes.shape[1]
        on_lift = coef[:, :width] @ self.axes.T
        on_features = LinearModel(on_lift, -on_lift @ self.centre)
        on_label, on_opinion = np.hsplit(SIDE_WEIGHT * coef[:, width:], 2)
        on_label = np.pad(on_label, ((0, 0), (0, 1)))  # A blank reads this last column.
        chances = np.empty_like(self.opinion)
        for place, block in self.lifted.blocks(BLOCK):
            logits = blend.logits(self._factors(place)) + on_features.logits(block)
            logits += on_label[:, self.given[place]] + on_opinion @ self.opinion[:, place]
            chances[:, place] = probabilities(logits)
        return chances

    def _factors(self, rows: Ints | slice) -> Floats:
        return np.log(np.stack([self.opinion[:, rows], self.flips.likelihood(rows)]) + self.floor)

    def _inputs(self, rows: Ints) -> Floats:
        features = (self.lifted.matrix[rows] - self.centre) @ self.axes
        labels = self.given[rows, None] == np.arange(len(self.opinion))
        side = SIDE_WEIGHT * np.hstack([labels, self.opinion[:, rows].T])
        return np.hstack([features, side]).astype(np.float32)
