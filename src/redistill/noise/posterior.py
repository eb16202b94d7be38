"""Bayes' rule for a row's true class. Arrays are class-major: (classes, rows)."""

import numpy as np

from redistill.arrays import Floats


def probabilities(logits: Floats) -> Floats:
    proba = logits - logits.max(axis=0)
    np.exp(np.maximum(proba, -40, out=proba), out=proba)
    proba /= proba.sum(axis=0)
    return proba


def posterior(logits: Floats, likelihood: Floats) -> Floats:
    """Combine out-of-fold logits with the chance of what was observed under each class.

    With uniform flips this is the self-distillation target ξ·p + (1 − ξ)·onehot, with its
    own ξ for each row.
    """
    joint = probabilities(logits)
    joint *= likelihood
    joint /= joint.sum(axis=0)
    return joint
