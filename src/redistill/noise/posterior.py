"""Bayes' rule for a row's true class. Arrays are class-major: (classes, rows)."""

import numpy as np

from redistill.arrays import Floats


def probabilities(logits: Floats) -> Floats:
    chances = logits - logits.max(axis=0)
    np.exp(np.maximum(chances, -40, out=chances), out=chances)
    chances /= chances.sum(axis=0)
    return chances


def posterior(logits: Floats, likelihood: Floats) -> Floats:
    """Combine a held-out opinion with the chance of what was observed under each class.

    With uniform flips this is the self-distillation target ξ·p + (1 − ξ)·onehot, with its
    own ξ for each row.
    """
    joint = probabilities(logits)
    joint *= likelihood
    joint /= joint.sum(axis=0)
    return joint
