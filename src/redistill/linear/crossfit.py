"""Ridge regression whose every score comes from a fit that left the row's fold out.

Each fold's Gram matrix is summed once. A fit without any folds is then one Cholesky
factorisation, whatever the targets are. The penalty is on the summed loss.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np

from redistill.arrays import Floats, host, is_tensor, like, namespace, zeros_beside
from redistill.linear import devices
from redistill.linear.curvature import Spectrum
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK
from redistill.linear.triangular import solve_positive
from redistill.parallel import Result, each


class FoldRidge:
    """Fits over dense `rows`, where fold f is the rows from `bounds[f]` to `bounds[f + 1]`."""

    def __init__(self, rows: Rows, bounds: Sequence[int]) -> None:
        self.rows = rows
        self.folds = [rows.within(start, stop) for start, stop in pairwise(bounds)]
        self.masses = np.array([fold.total_weight for fold in self.folds])
        self.centre = _weighted_sum(rows) / rows.dtype.type(rows.total_weight)
        self._centre = like(self.centre, rows.matrix)
        self._block = devices.BLOCK if is_tensor(rows.matrix) else BLOCK
        moments = list(self._each(self._moments, self.folds))
        self.sums = namespace(self._centre).stack([total for total, _ in moments])
        self.grams = [gram for _, gram in moments]

    def spectrum(self) -> Spectrum:
        """Return the covariance of all rows, for a softmax fit on the same features."""
        gram = host(self._gram(range(len(self.folds))))
        return Spectrum.of_covariance(gram / self.rows.total_weight)

    def fit(
        self, targets: Floats, penalty: float, folds: Sequence[int], scored: Sequence[int]
    ) -> tuple[LinearModel, Floats]:
        """Fit class-major `targets` on `folds`.

        Returns:
            The mean of the fits that each leave out one fold of `scored`, and the class-major
            scores that they give to the rows they left out. Other rows score zero. The scores are
            on a device if the targets were.
        """
        aims = like(targets, self._centre)
        crossed = dict(zip(folds, self._all_crossed(aims, folds), strict=True))
        gram, cross, scores = (
            self._gram(folds),
            sum(crossed.values()),
            zeros_beside(aims, *aims.shape),
        )

        def without(out: int) -> LinearModel:
            kept = [fold for fold in folds if fold != out]
            model = self._solve(gram - self.grams[out], cross - crossed[out], kept, penalty)
            for place, block in self.folds[out].blocks(self._block):
                scores[:, place] = model.logits_beside(block)
            return model * (1 / len(scored))

        model = reduce(add, self._each(without, scored)).on_host()
        return model, scores if is_tensor(targets) else host(scores)

    def fit_once(self, targets: Floats, penalty: float, folds: Sequence[int]) -> LinearModel:
        """Return one fit to all of `folds`."""
        cross = reduce(add, self._all_crossed(like(targets, self._centre), folds))
        return self._solve(self._gram(folds), cross, list(folds), penalty).on_host()

    def _each(self, work: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        return each(work, items, is_worth_it=not is_tensor(self.rows.matrix))

    def _all_crossed(self, targets: Floats, folds: Sequence[int]) -> Iterator[Floats]:
        return self._each(lambda fold: self._crossed(self.folds[fold], targets), folds)

    def _solve(self, gram: Any, cross: Floats, kept: list[int], penalty: float) -> LinearModel:
        mass, xp = float(self.masses[kept].sum()), namespace(gram)
        mean, target_mean = self.sums[kept].sum(axis=0) / mass, cross[:, -1] / mass
        gram -= xp.outer(mass * mean, mean)
        size = float(mean @ mean + gram.diagonal().sum() / mass)
        rounding = float(10 * np.finfo(self.rows.dtype).eps * mass * size)
        gram[np.diag_indices(len(gram))] += max(penalty, rounding)
        coef = solve_positive(gram, cross[:, :-1] - xp.outer(cross[:, -1], mean))
        return LinearModel(coef, target_mean - coef @ (self._centre + mean))

    def _gram(self, folds: Sequence[int]) -> Floats:
        total = zeros_beside(self._centre, *self.grams[0].shape)
        for fold in folds:
            total += self.grams[fold]
        return total

    def _moments(self, fold: Rows) -> tuple[Floats, Floats]:
        def of_block(place: slice) -> tuple[Floats, Floats]:
            centred = fold.block(place) - self._centre
            roots = like(np.sqrt(fold.weights_at(place)), centred)
            centred *= roots[:, None]
            return roots @ centred, centred.T @ centred

        total, gram = (zeros_beside(self._centre, *[fold.width] * axes) for axes in (1, 2))
        for sums, products in self._each(of_block, fold.places(2 * self._block)):
            total += sums
            gram += products
        return total, gram

    def _crossed(self, fold: Rows, targets: Floats) -> Floats:
        """Return the targets' products with the centred features, and last their sums."""
        products, xp = zeros_beside(self._centre, len(targets), fold.width), namespace(targets)
        totals = zeros_beside(self._centre, len(targets))
        for place, block in fold.blocks(self._block):
            weighted = targets[:, place] * like(fold.weights_at(place), block)
            products += weighted @ block
            totals += weighted.sum(axis=1)
        return xp.column_stack([products - xp.outer(totals, self._centre), totals])


def _weighted_sum(rows: Rows) -> Floats:
    sums = [like(rows.weights_at(place), block) @ block for place, block in rows.blocks(BLOCK)]
    return np.sum([host(one) for one in sums], axis=0)


def descend(cost: Callable[[float], float], start: float, factor: float, most: int) -> float:
    """Multiply or divide `start` by `factor`, at most `most` times, while `cost` falls."""
    at = cache(lambda step: cost(start * factor**step))
    step = 0
    direction = 1 if at(0) > at(1) else -1
    while abs(step) < most and at(step + direction) < at(step):
        step += direction
    return start * factor**step
