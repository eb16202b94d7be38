"""Scores on a test set, whose labels are taken as true and are used for nothing else."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, root_mean_squared_error

from redistill.arrays import Floats, Labels
from redistill.search.verdict import Verdict, compare_hits


def score_classes(labels: Labels, ours: Labels, plain: Labels | None = None) -> dict[str, Any]:
    """Return the accuracy and balanced accuracy of our predictions and the plain model's."""
    scores: dict[str, Any] = {"rows": len(labels)}
    weights = _balancing_weights(labels)
    for prefix, predicted in (("", ours), ("plain_", plain)):
        if predicted is not None:
            hits = labels == predicted
            scores[f"{prefix}accuracy"] = float(np.mean(hits))
            scores[f"{prefix}balanced_accuracy"] = float(np.average(hits, weights=weights))
    return scores


def judge_classes(
    labels: Labels, ours: Labels, plain: Labels, *, scoring: str = "accuracy"
) -> Verdict:
    """Compare our predictions with the plain model's, by the score that the search used."""
    return compare_hits(
        labels == ours,
        labels == plain,
        basis="test set",
        metric=scoring.replace("_", " "),
        weights=_balancing_weights(labels) if scoring == "balanced_accuracy" else None,
    )


def score_targets(targets: Floats, ours: Floats, plain: Floats) -> dict[str, Any]:
    """Return the RMSE of our predictions and the plain model's."""
    return {
        "rows": len(targets),
        "rmse": float(root_mean_squared_error(targets, ours)),
        "plain_rmse": float(root_mean_squared_error(targets, plain)),
    }


def score_label_sets(truth: Floats, ours: Floats, plain: Floats) -> dict[str, Any]:
    """Score (rows, labels) chances. A label that no test row has is left out of the mean."""
    scores: dict[str, Any] = {"rows": len(truth)}
    for prefix, chances in (("", ours), ("plain_", plain)):
        pairs = zip(truth.T, chances.T, strict=True)
        precisions = [average_precision_score(*pair) for pair in pairs if pair[0].any()]
        scores[f"{prefix}mean_average_precision"] = float(np.mean(precisions))
        scores[f"{prefix}f1"] = float(f1_score(truth.ravel() == 1, chances.ravel() > 0.5))
    return scores


def _balancing_weights(labels: Labels) -> Floats:
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return 1.0 / counts[classes]
