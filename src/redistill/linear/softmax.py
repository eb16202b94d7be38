"""Softmax regression by preconditioned L-BFGS.

The objective, for rows x_i with weights w_i, is

    Σ_i w_i · loss_i(coef · x_i + intercept) / Σ_i w_i  +  penalty / 2 · ‖coef‖².

The penalty must be positive, and the intercept is not penalised. All arithmetic is in the
rows' own precision. One step reads each block of rows once, for both of its products.
"""

from functools import partial

from redistill.arrays import Matrix
from redistill.linear import devices
from redistill.linear.curvature import Spectrum
from redistill.linear.devices import host, is_tensor, like, namespace
from redistill.linear.lbfgs import SoftmaxSolution, minimise
from redistill.linear.losses import Loss, Sigmoids, brought
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.store import Sums

BLOCK = 1024


def fit_softmax(
    rows: Rows,
    loss: Loss,
    penalty: float,
    *,
    start: LinearModel | None = None,
    spectrum: Spectrum | None = None,
    intercept: bool = True,
    tolerance: float = 1e-6,
    most_passes: int = 500,
) -> SoftmaxSolution:
    """Minimise the objective until a further step promises less than `tolerance`.

    Args:
        start: A warm start.
        spectrum: `Spectrum.of` these or similar rows, to share between fits.
    """
    return minimise(
        partial(gradient_means, rows, brought(loss, rows.matrix)),
        rows,
        start or LinearModel.zeros(loss.classes, rows.width, rows.dtype),
        penalty,
        spectrum=spectrum or Spectrum.of(rows),
        intercept=intercept,
        rivals=not isinstance(loss, Sigmoids),
        tolerance=tolerance,
        most_passes=most_passes,
    )


def gradient_sums(rows: Rows, loss: Loss, model: LinearModel, *, beside: Matrix) -> Sums:
    """Sum the loss, and its gradient in `coef` and in `intercept`, on the device of `beside`."""
    model = LinearModel(like(model.coef, beside), like(model.intercept, beside))
    loss, weights, xp = brought(loss, beside), rows.weights, namespace(beside)
    weights = None if weights is None else like(weights, beside)
    total, slopes, offsets = 0.0, xp.zeros_like(model.coef), xp.zeros_like(model.intercept)
    for place, block in rows.blocks(devices.BLOCK if is_tensor(beside) else BLOCK):
        residuals = model.logits_beside(block)
        losses = loss(residuals, place)
        if weights is not None:
            losses *= weights[place]
            residuals *= weights[place]
        total += losses.sum(dtype=devices.widest_float(beside))
        slopes += residuals @ block
        offsets += residuals.sum(axis=1)
    return float(total), host(slopes), host(offsets)


def gradient_means(rows: Rows, loss: Loss, model: LinearModel) -> Sums:
    scale = 1 / rows.total_weight
    return tuple(scale * one for one in gradient_sums(rows, loss, model, beside=rows.matrix))
