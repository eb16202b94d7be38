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

from redistill.arrays import Floats
from redistill.linear.curvature import Spectrum
from redistill.linear.devices import host, is_tensor, like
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
        moments = list(self._each(self._moments, self.folds))
        self.sums = np.array([total for total, _ in moments])
        self.grams = [gram for _, gram in moments]

    def spectrum(self) -> Spectrum:
        """Return the covariance of all rows, for a softmax fit on the same features."""
        return Spectrum.of_covariance(self._gram(range(len(self.folds))) / self.rows.total_weight)

    def fit(
        self, targets: Floats, penalty: float, folds: Sequence[int], scored: Sequence[int]
    ) -> tuple[LinearModel, Floats]:
        """Fit class-major `targets` on `folds`.

        Returns:
            The mean of the fits that each leave out one fold of `scored`, and the class-major
            scores that they give to the rows they left out. Other rows score zero.
        """
        crossed = dict(zip(folds, self._all_crossed(targets, folds), strict=True))
        gram, cross, scores = self._gram(folds), sum(crossed.values()), np.zeros_like(targets)

        def without(out: int) -> LinearModel:
            kept = [fold for fold in folds if fold != out]
            model = self._solve(gram - self.grams[out], cross - crossed[out], kept, penalty)
            for place, block in self.folds[out].blocks(BLOCK):
                scores[:, place] = model.logits(block)
            return model * (1 / len(scored))

        return reduce(add, self._each(without, scored)), scores

    def fit_once(self, targets: Floats, penalty: float, folds: Sequence[int]) -> LinearModel:
        """Return one fit to all of `folds`."""
        cross = sum(self._all_crossed(targets, folds))
        return self._solve(self._gram(folds), np.asarray(cross), list(folds), penalty)

    def _each(self, work: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        return each(work, items, is_worth_it=not is_tensor(self.rows.matrix))

    def _all_crossed(self, targets: Floats, folds: Sequence[int]) -> Iterator[Floats]:
        return self._each(lambda fold: self._crossed(self.folds[fold], targets), folds)

    def _solve(self, gram: Floats, cross: Floats, kept: list[int], penalty: float) -> LinearModel:
        mass = float(self.masses[kept].sum())
        mean, target_mean = self.sums[kept].sum(axis=0) / mass, cross[:, -1] / mass
        gram -= np.outer(np.asarray(mass, gram.dtype) * mean, mean)
        rounding = 10 * np.finfo(gram.dtype).eps * mass * float(mean @ mean + gram.trace() / mass)
        gram[np.diag_indices_from(gram)] += max(penalty, float(rounding))
        coef = solve_positive(gram, cross[:, :-1] - np.outer(cross[:, -1], mean))
        return LinearModel(coef, target_mean - coef @ (self.centre + mean))

    def _gram(self, folds: Sequence[int]) -> Floats:
        total = np.zeros_like(self.grams[0])
        for fold in folds:
            total += self.grams[fold]
        return total

    def _moments(self, fold: Rows) -> tuple[Floats, Floats]:
        total, gram = np.zeros(fold.width, fold.dtype), np.zeros((fold.width,) * 2, fold.dtype)
        for place, block in fold.blocks(2 * BLOCK):
            roots = like(np.sqrt(fold.weights_at(place)), block)
            centred = (block - like(self.centre, block)) * roots[:, None]
            total += host(roots @ centred)
            gram += host(centred.T @ centred)
        return total, gram

    def _crossed(self, fold: Rows, targets: Floats) -> Floats:
        """Return the targets' products with the centred features, and last their sums."""
        products = np.zeros((len(targets), fold.width), fold.dtype)
        totals = np.zeros(len(targets), fold.dtype)
        for place, block in fold.blocks(BLOCK):
            weighted = targets[:, place] * fold.weights_at(place)
            products += host(like(weighted, block) @ block)
            totals += weighted.sum(axis=1)
        return np.column_stack([products - np.outer(totals, self.centre), totals])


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
