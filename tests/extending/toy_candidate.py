"""A toy candidate: each row's distance to the nearest row of each class."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from redistill.models.base import Candidate


@dataclass(frozen=True, eq=False)
class Distances:
    points: np.ndarray
    classes: np.ndarray  # (n_classes, n_points), true where the point is of the class.

    def logits(self, features):
        distances = cdist(self.points, features)
        return -np.array([distances[own].min(axis=0, initial=1e3) for own in self.classes])


class NearestRow(Candidate):
    name = "nearest row"
    records = {"distances": Distances}  # noqa: RUF012

    def fit(self, teacher, split):
        problem, rows = teacher.problem, teacher.problem.indices(split)
        posterior = teacher.targets(split)[:, rows]
        return Distances(problem.features[problem.order[rows]], posterior > 0.5)
