"""Stacking: the mix of several models' out-of-fold scores that best explains the given labels."""

from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Floats, host, like, namespace
from redistill.evidence.posterior import probabilities

OFFSET_PENALTY = 3.0  # On the summed loss, like the one below.
SHARE_PENALTY = 0.02  # Keeps the mix finite when the labels are fitted perfectly.
STACK_CELLS = 600_000  # Enough scores to fit a stack on.
DISTILLED_CLASSES = 3  # The likeliest of each row.
MOST_STEPS = 12
TOLERANCE = 2e-4


@dataclass(frozen=True, eq=False)
class Stack:
    """Logits of the true class: `Σ_j shares[j] · members[j] + offsets`."""

    shares: Floats  # (members,), none negative
    offsets: Floats  # (classes,)
    loss: float

    def logits(self, members: Floats) -> Floats:
        shares, offsets = like(self.shares, members), like(self.offsets, members)
        return namespace(members).tensordot(shares, members, 1) + offsets[:, None]


def some_rows(scores: Floats) -> slice:
    """Pick enough rows of class-major `scores` to fit a stack on."""
    return slice(None, None, max(1, len(scores) * scores.shape[1] // STACK_CELLS))


def fit_stack(members: Floats, likelihood: Floats, weights: Floats, *, offsets: bool) -> Stack:
    """Minimise the flip-aware loss of (members, classes, rows) scores.

    Shares may not be negative: the difference of two related members would single out what
    one of them has memorised. Steps are Newton's, with the outer product of the rows'
    gradients for a Hessian.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    per_row = float(weights @ weights)
    xp, likelihood, beside = namespace(members), like(likelihood, members), like(weights, members)
    means = host(members @ beside) if offsets else np.zeros(members.shape[:2], np.float32)
    centred = members - like(means, members)[:, :, None]
    centred -= centred.mean(axis=1, keepdims=True)
    scales = np.maximum(host(xp.amax(centred, axis=1)) @ weights, 1e-6)
    centred /= like(scales, members)[:, None, None]

    def evaluate(shares: Floats, shifts: Floats) -> tuple[float, Floats]:
        proba = probabilities(Stack(shares, shifts, 0).logits(centred))
        joint = proba * likelihood
        evidence = joint.sum(axis=0)
        proba -= joint / evidence
        away = shifts - prior_shifts
        penalty = SHARE_PENALTY * shares @ shares + OFFSET_PENALTY * away @ away
        return float(per_row * penalty / 2 - weights @ np.log(host(evidence))), proba

    shares: Floats = np.full(
        len(members), (1 + np.log(members.shape[1])) / len(members), np.float32
    )
    prior_shifts = _log_priors(likelihood, weights) * np.float32(offsets)
    shifts = prior_shifts
    loss, residuals = evaluate(shares, shifts)
    for _ in range(MOST_STEPS):
        slopes = host(xp.einsum("jkn,kn->jn", centred, residuals)).astype(float)
        step = _bounded_step(shares, slopes, weights, per_row * SHARE_PENALTY)
        pull = per_row * OFFSET_PENALTY
        gradient = host(residuals @ beside) + pull * (shifts - prior_shifts)
        shift = -gradient / (host(residuals**2 @ beside) + pull) * np.float32(offsets)
        for length in (1, 0.4, 0.1, 0.02):
            trial = shares + length * step, shifts + length * shift
            new_loss, new_residuals = evaluate(*trial)
            if new_loss < loss:
                break
        else:
            break
        gain, loss, residuals, (shares, shifts) = loss - new_loss, new_loss, new_residuals, trial
        if gain < TOLERANCE:
            break
    shares = np.maximum(shares, 0) / scales
    return Stack(shares, shifts - shares @ means, loss)


def distil_stack(members: Floats, targets: Floats, weights: Floats) -> Stack:
    """Minimise the cross-entropy with soft `targets`, as weighted copies of some of the rows."""
    some = slice(None, None, max(1, DISTILLED_CLASSES * targets.size // STACK_CELLS))
    members, targets, weights = members[..., some], targets[:, some], weights[some]
    classes = np.argsort(-targets, axis=0, kind="stable")[:DISTILLED_CLASSES]
    shares = np.take_along_axis(targets, classes, axis=0) * weights
    likelihood = (classes.ravel() == np.arange(len(targets))[:, None]) + np.float32(1e-12)
    return fit_stack(np.tile(members, len(classes)), likelihood, shares.ravel(), offsets=True)


def _log_priors(likelihood: Floats, weights: Floats) -> Floats:
    shares = host((likelihood / likelihood.sum(axis=0)) @ like(weights, likelihood))
    logs = np.log(shares + weights @ weights)
    return logs - logs.mean()


def _bounded_step(shares: Floats, slopes: Floats, weights: Floats, penalty: float) -> Floats:
    hessian = (slopes * weights) @ slopes.T
    hessian += (penalty + 1e-4 * hessian.trace()) * np.eye(len(shares))
    gradient = slopes @ weights + penalty * shares
    root = scipy.linalg.cholesky(hessian)
    aim = root @ shares - scipy.linalg.solve_triangular(root, gradient, trans="T")
    return (scipy.optimize.nnls(root, aim)[0] - shares).astype(np.float32)
