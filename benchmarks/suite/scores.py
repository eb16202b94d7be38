"""How well wrong labels were found."""

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from redistill.arrays import Bools, Floats


def finding_scores(wrong: Bools, suspicion: Floats, flagged: Bools) -> dict[str, float]:
    scores = {"flagged": float(flagged.mean())}
    if wrong.any():
        scores |= {"auroc": roc_auc_score(wrong, suspicion), "f1": f1_score(wrong, flagged)}
    return scores


def calibration_error(wrong: Bools, p_wrong: Floats) -> float:
    """Return the mean gap between stated and actual error rates, over ten equal-width bins."""
    bins = np.minimum((10 * p_wrong).astype(int), 9)
    return float(np.abs(np.bincount(bins, p_wrong - wrong)).sum() / len(wrong))
