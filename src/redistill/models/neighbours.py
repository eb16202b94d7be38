"""What rows without a label can teach: classes spread along the graph of nearest neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints
from redistill.folds.problem import Problem, Split
from redistill.linear.model import LinearModel
from redistill.linear.nystroem import squared_distances, squared_norms
from redistill.linear.rows import Rows
from redistill.linear.softmax import BLOCK
from redistill.models.geometry import Geometry

FEWEST_SHARE = 0.1  # Of the labelled rows. Fewer unlabelled ones are not worth a fit.
MOST_ROWS = 30_000  # In the graph, which compares every pair.
NEIGHBOURS = 10
STEPS = 10
OWN_SHARE = 0.2  # Of an unlabelled row's class at each step. Its neighbours give the rest.
SHARPNESS = 3.0
BALANCINGS = 5


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    order: Ints  # The problem's rows and then unlabelled ones, as places in the features.
    links: sparse.csr_array

    @classmethod
    def of(cls, problem: Problem[Any], geometry: Geometry) -> "Neighbourhood | None":
        spare = problem.unlabelled[: max(MOST_ROWS - len(problem), 0)]
        if len(spare) < max(FEWEST_SHARE * len(problem), NEIGHBOURS):
            return None
        order = np.concatenate([problem.order, spare])
        points = geometry.scaling.take(problem.features, order)
        points = points if geometry.metric is None else points @ geometry.metric
        norms, nearest = squared_norms(points), []
        for first in range(0, len(order), BLOCK):
            distances = squared_distances(points[first : first + BLOCK], points, norms)
            np.fill_diagonal(distances[:, first:], np.inf)
            nearest.append(np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS].copy())
        ends = np.arange(len(order)).repeat(NEIGHBOURS), np.vstack(nearest).ravel()
        links = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), (len(order),) * 2)
        return cls(order, links + links.T)

    def targets(self, rows: Rows, split: Split, known: Floats, model: LinearModel) -> Floats:
        """Extend the labelled rows' class-major targets, `known`, to all `rows`.

        The split's held rows take no part, since new rows will not be in the graph either.
        """
        count = known.shape[1]
        blocks = rows.within(count, len(self.order)).blocks(BLOCK)
        oof_proba = np.hstack([model.probabilities(block) for _, block in blocks]).T
        present = np.ones(len(self.order), np.float32)
        present[split.held] = 0
        links = self.links[count:]
        degrees = np.maximum(links @ present, 1)[:, None]
        known = known * present[:count]
        beliefs = np.vstack([known.T, oof_proba])
        for _ in range(STEPS):
            beliefs[count:] = OWN_SHARE * oof_proba + (1 - OWN_SHARE) * (links @ beliefs) / degrees
        sharp, shares = beliefs[count:] ** SHARPNESS + 1e-12, known.sum(axis=1)
        # Spreading favours the classes of dense regions, so restore the labelled rows' mix.
        for _ in range(BALANCINGS):
            sharp /= sharp.sum(axis=1, keepdims=True)
            sharp *= (shares + 0.1) / sharp.sum(axis=0)
        beliefs[count:] = sharp / sharp.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(beliefs.T)
