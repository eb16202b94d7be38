"""Bayes' rule for a row's true class. Arrays are class-major: (classes, rows)."""

from redistill.arrays import Floats, like, namespace


def probabilities(logits: Floats) -> Floats:
    xp = namespace(logits)
    proba = logits - xp.amax(logits, axis=0)
    xp.exp(xp.clip(proba, -40.0, 0.0, out=proba), out=proba)
    proba /= proba.sum(axis=0)
    return proba


def posterior(logits: Floats, likelihood: Floats) -> Floats:
    """Combine out-of-fold logits with the chance of what was observed under each class.

    With uniform flips this is the self-distillation target ξ·p + (1 − ξ)·onehot, with its
    own ξ for each row.
    """
    joint = probabilities(logits)
    joint *= like(likelihood, joint)
    joint /= joint.sum(axis=0)
    return joint
