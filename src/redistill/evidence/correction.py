"""Errors that follow the input, which neither the labels nor a model of them can show.

They are one more term of the log-posterior, linear in what is known of a row:

    log q(z) = base(z) + Σ_t u_t · tied_t(z) + W[z] · basis + const.

Every weight has a standard normal prior, so a term is scaled by its prior standard deviation. Only
evidence from outside the labels can move the weights from zero. Arrays are class-major.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy

from redistill.arrays import Floats, Matrix

# From some rows' logits: the negative log-likelihood of the evidence, and its gradient in them.
Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]


def fit_correction(
    base: Floats, tied: list[Floats], basis: Matrix, loss: Loss
) -> tuple[Floats, Floats]:
    """Return the likeliest u and W. `basis` is (n_samples, n_terms)."""
    axes = None
    if isinstance(basis, np.ndarray) and len(basis) < basis.shape[1]:
        axes, factor = np.linalg.qr(basis.T)  # W lies in the span of the few rows.
        basis = factor.T

    def unpacked(weights: Floats) -> tuple[Floats, Floats]:
        scales, coef = np.split(weights.astype(base.dtype), [len(tied)])
        return scales, coef.reshape(len(base), -1)

    def objective(weights: Floats) -> tuple[float, Floats]:
        value, slopes = loss(corrected(base, tied, basis, *unpacked(weights)))
        gradient = np.r_[[(slopes * term).sum() for term in tied], (slopes @ basis).ravel()]
        return value + float(weights @ weights) / 2, gradient + weights

    start = np.zeros(len(tied) + len(base) * basis.shape[1])
    options = {"maxiter": 60, "ftol": 1e-6}
    found = scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    scales, coef = unpacked(found.x)
    return scales, coef if axes is None else coef @ axes.T


def corrected(
    base: Floats, tied: list[Floats], basis: Matrix, scales: Floats, coef: Floats
) -> Floats:
    logits = base + (basis @ coef.T).T
    for scale, term in zip(scales, tied, strict=True):
        logits += scale * term
    return logits
