"""Ways to read ridge scores as logits of the true class. Each is a linear map of the scores.

A ridge score estimates the share of a row's neighbourhood that carries each label.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from redistill.arrays import Floats
from redistill.linear.model import LinearModel

COVARIANCE_SHRINKAGE = 0.1


def as_votes(flips: Floats) -> LinearModel:
    """Take the shares as the votes of neighbours, each cast through the flip matrix.

    Under pair flips a class is known by the two labels it is given, not by the commoner one.
    """
    classes = len(flips)
    return LinearModel(np.log(flips + 0.1 * classes**-0.5), np.zeros(classes, flips.dtype))


def as_clusters(
    scores: Floats, members: Floats, bounds: Sequence[int]
) -> tuple[LinearModel, Floats]:
    """Take each true class as a Gaussian cloud of scores, with one shared covariance.

    This finds a class that the labellers often miss, whose own score is never the highest.

    Args:
        members: Each row's weight in each class, class-major like `scores`.
        bounds: Where the folds start and stop.

    Returns:
        The map, and its logits with each fold's rows left out of the class means.
    """
    folds = [slice(start, stop) for start, stop in pairwise(bounds)]
    sums, sizes = members @ scores.T, members.sum(axis=1)
    weights = members.sum(axis=0)
    overall = (scores @ weights) / weights.sum()
    means = sums / (sizes[:, None] + 1e-6)
    scatter = sum((scores[:, f] * weights[f]) @ scores[:, f].T for f in folds) - means.T @ sums
    scatter = scatter.astype(float) / weights.sum()
    floor = COVARIANCE_SHRINKAGE * max(scatter.trace() / len(scatter), 1e-6)
    precision = np.linalg.inv(scatter + floor * np.eye(len(scatter))).astype(scores.dtype)

    def discriminant(sums: Floats, sizes: Floats) -> LinearModel:
        means = (sums + 0.1 * overall) / (np.maximum(sizes, 0)[:, None] + 0.1)
        coef = means @ precision
        return LinearModel(coef, -0.5 * np.einsum("kj,kj->k", coef, means))

    logits = np.empty_like(scores)
    for fold in folds:
        own = members[:, fold]
        others = discriminant(sums - own @ scores[:, fold].T, sizes - own.sum(axis=1))
        logits[:, fold] = others.logits(scores[:, fold].T)
    return discriminant(sums, sizes), logits
