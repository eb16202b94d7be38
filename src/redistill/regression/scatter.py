"""How sound targets scatter about their predictions.

The scatter is logistic. Its middle and its width follow the size of the prediction, and any
hints of how hard the row is, so that honest tails are not taken for errors.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import scipy

from redistill.arrays import Floats
from redistill.regression.cells import Cells

Scale: TypeAlias = Callable[[Floats], Floats]

KNOTS = 5
SKEWED = 0.1
BENDS = (1.0, 0.2)
LEAST_WIDTH = 1e-5
# The Fisher information of a logistic variable's location and of the log of its scale.
LOCATION_INFORMATION, SCALE_INFORMATION = 1 / 3, 1.43


def scales_for(values: Floats) -> Iterator[Scale]:
    """Yield the identity and, for skewed targets, maps that draw the long tail in."""
    yield np.asarray
    least, low, middle, high, most = np.quantile(values, [0.01, 0.05, 0.5, 0.95, 0.99])
    skew = (high - middle) - (middle - low)
    if abs(skew) > SKEWED * (high - low):
        for bend in BENDS:
            yield partial(_bent, anchor=least if skew > 0 else most, bend=bend)


class Scatter:
    """The sound targets' part of a mixture. Call `log_chances` and `improve` in turn."""

    def __init__(
        self, cells: Cells, scale: Scale, predicted: Floats, hints: Sequence[Floats]
    ) -> None:
        predicted = (predicted - cells.centre) / cells.spread
        knots = np.quantile(predicted, np.linspace(0.01, 0.99, KNOTS))
        hats = np.column_stack([np.interp(predicted, knots, peak) for peak in np.eye(KNOTS)])
        centred = (hint - np.median(hint) for hint in hints)
        self.design = np.column_stack([np.ones(len(hats)), hats, *centred])
        misses = scale(cells.values) - scale(predicted)
        unit = max(float(np.quantile(abs(misses), 0.7)) / 1.7, LEAST_WIDTH)
        self.ends = (scale(cells.ends) - scale(predicted)) / unit
        self.spans = np.maximum(np.diff(scale(cells.ends), axis=0)[0] / unit, 1e-30)
        self.shift, self.stretch = np.zeros((2, self.design.shape[1]))

    def log_chances(self) -> Floats:
        """Return the log of each cell's chance."""
        self.width = np.exp((self.design @ self.stretch).clip(-8, 8))
        self.low, self.high = (self.ends - self.design @ self.shift) / self.width
        self.inside = -np.expm1(-self.spans / self.width)
        return _log_expit(self.high) + _log_expit(-self.low) + np.log(self.inside)

    def improve(self, weights: Floats) -> None:
        """Take one step towards the best fit to rows with these weights."""
        below, above = scipy.special.expit(self.low), scipy.special.expit(-self.high)
        slope = self.low * below - self.high * above
        slope -= self.spans / self.width * (1 - self.inside) / self.inside
        step = self._step(self.stretch, weights * slope, weights * SCALE_INFORMATION, 2.0)
        self.stretch += step.clip(-1, 1)
        pull, firmness = (below - above) / self.width, LOCATION_INFORMATION / self.width**2
        self.shift += self._step(self.shift, weights * pull, weights * firmness, 0.05)

    def _step(self, coef: Floats, slopes: Floats, bends: Floats, penalty: float) -> Floats:
        """Return one step of Fisher scoring, with a penalty on all coefficients but the first."""
        prior = np.full(len(coef), penalty)
        prior[0] = 1e-3
        information = (self.design.T * bends) @ self.design + np.diag(prior)
        return np.linalg.solve(information, slopes @ self.design - prior * coef)


def _log_expit(x: Floats) -> Floats:
    """NumPy's vector instructions make this several times as fast as SciPy's."""
    return x.clip(-np.inf, 0) - np.log1p(np.exp(-abs(x).clip(0, 700)))


def _bent(values: Floats, *, anchor: float, bend: float) -> Floats:
    return np.arcsinh((values - anchor) / bend)
