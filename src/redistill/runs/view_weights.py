"""Weighing the views of a text by how well they predict the given labels of held-out rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from redistill.arrays import Floats, Ints, Labels
from redistill.inputs.protocol import WeighViews
from redistill.tasks import LabelCells

_PENALTIES = (0.3, 1.0, 3.0, 9.0)
_STEP, _MOST_ROUNDS = 3.0, 2
_STANDARD_ERRORS = 2.0
_FEWEST_ROWS = 50


def weigher(labels: Labels, task: LabelCells) -> WeighViews:
    """Bind the given label of each row that the encoder is fitted to. Some may have none."""

    def weigh_views(grams: Sequence[Floats], rows: Ints, usual: Floats) -> Floats:
        known = np.flatnonzero(task.is_labelled(labels[rows]))
        if len(known) < _FEWEST_ROWS:
            return usual
        if task.classes:
            sets = [task.classes_in([label]) for label in labels[rows[known]]]
            classes = sorted(set().union(*sets))
            targets = np.array([[name in one for name in classes] for one in sets], float)
        else:  # Ranks, so that a gross error counts no more than another row.
            targets = pd.DataFrame(labels[rows[known]], dtype=float).rank(pct=True).to_numpy()
        if len(known) < len(rows):
            grams = [gram[np.ix_(known, known)] for gram in grams]
        return weigh(grams, targets, usual)

    return weigh_views


def weigh(grams: Sequence[Floats], targets: Floats, usual: Floats) -> Floats:
    """Return weights that sum to one, for Gram matrices (n, n) and targets (n, n_outputs).

    Each weight in turn is tripled or cut to a third, if that clearly lowers kernel ridge's
    leave-one-out error. Only half of that move is made, on a log scale: the view that predicts
    the given labels best is often the one that learns their errors best.
    """
    targets = (targets - targets.mean(axis=0)).astype(np.float32)
    tried = {penalty: loo_errors(grams, usual, targets, penalty) for penalty in _PENALTIES}
    penalty = min(tried, key=lambda penalty: tried[penalty].mean())
    weights, errors = usual, tried[penalty]
    for _ in range(_MOST_ROUNDS):
        before = weights
        for view in range(len(grams)):
            for factor in (_STEP, 1 / _STEP):
                moved = weights * np.where(np.arange(len(grams)) == view, factor, 1)
                moved /= moved.sum()
                gains = errors - loo_errors(grams, moved, targets, penalty)
                if gains.sum() > _STANDARD_ERRORS * gains.std() * len(gains) ** 0.5:
                    weights, errors = moved, errors - gains
                if gains.sum() > 0:
                    break
        if weights is before:
            break
    halfway = np.sqrt(weights * usual)
    return halfway / halfway.sum()


def loo_errors(grams: Sequence[Floats], weights: Floats, targets: Floats, penalty: float) -> Floats:
    """Return each row's squared error, from the inverse of the penalised kernel."""
    kernel = np.ones_like(grams[0])  # The intercept.
    for gram, weight in zip(grams, weights, strict=True):
        kernel += np.float32(weight) * gram
    kernel[np.diag_indices_from(kernel)] += penalty
    factor = scipy.linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    root = scipy.linalg.lapack.strtri(factor, lower=True, overwrite_c=True)[0]
    residuals = root.T @ (root @ targets) / np.einsum("ij,ij->j", root, root)[:, None]
    return np.square(residuals).sum(axis=1)
