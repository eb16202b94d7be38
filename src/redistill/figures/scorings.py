"""ROC AUC and log-loss as means over rows, so that two models can be compared row by row.

Probabilities are class-major: (n_classes, n_samples).
"""

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.figures.verdict import Basis, Verdict, compare_hits

METRICS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "log_loss": "log-loss",
}
OF_PROBABILITIES = ("roc_auc", "log_loss")
LEAST_PROBABILITY = 1e-15
SUREST_UNDER_FLIPS = 1e-3  # Undoing flips multiplies the scatter of the losses beyond this.


def row_losses(proba: Floats, targets: Floats) -> Floats:
    return -(targets * np.log(np.maximum(proba, LEAST_PROBABILITY))).sum(axis=0)


def row_aucs(proba: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return DeLong's pseudo-values, whose mean is the AUC of each class against the rest.

    Classes count the same. One that no row has, or every row, is left out; with none left, NaN.
    """
    values = []
    for scores, inside in zip(proba, targets > 0, strict=True):
        if not 0 < inside.sum() < len(inside):
            continue
        ranks = np.unique(scores, return_inverse=True)[1]
        below = []
        for side in (inside, ~inside):
            masses = np.bincount(ranks, weights * side) / (weights @ side)
            below.append((masses.cumsum() - masses / 2)[ranks])
        placed, share = np.where(inside, below[1], 1 - below[0]), weights @ inside / weights.sum()
        auc = np.average(placed[inside], weights=weights[inside])
        values.append(auc + (placed - auc) / np.where(inside, share, 1 - share))
    return np.mean(values, axis=0) if values else np.full(len(weights), np.nan)


def probability_scores(proba: Floats, targets: Floats) -> dict[str, float]:
    """Return both figures, over the rows of a known class. One that is undefined is left out."""
    proba, targets = (one[:, targets.any(axis=0)] for one in (proba, targets))
    if not targets.size:
        return {}
    aucs, losses = row_aucs(proba, targets, np.ones(targets.shape[1])), row_losses(proba, targets)
    scores = {"roc_auc": float(aucs.mean()), "log_loss": float(losses.mean())}
    return {name: score for name, score in scores.items() if np.isfinite(score)}


def compare_probabilities(
    scoring: str,
    ours: Floats,
    plain: Floats,
    targets: Floats,
    *,
    basis: Basis,
    weights: Floats | None = None,
    groups: Ints | None = None,
) -> Verdict:
    """`targets` are one-hot. For log-loss, any unbiased estimate of that will do."""
    weights = np.ones(targets.shape[1]) if weights is None else weights.astype(float)
    if scoring == "log_loss" and basis == "given labels":
        ours, plain = (np.maximum(one, SUREST_UNDER_FLIPS) for one in (ours, plain))
    first, second = (
        np.nan_to_num(row_aucs(one, targets, weights))
        if scoring == "roc_auc"
        else -row_losses(one, targets)
        for one in (ours, plain)
    )
    metric = METRICS[scoring]
    return compare_hits(first, second, basis=basis, metric=metric, weights=weights, groups=groups)
