"""Softmax regression by preconditioned L-BFGS.

The objective, for rows x_i with weights w_i, is

    Σ_i w_i · loss_i(coef · x_i + intercept) / Σ_i w_i  +  penalty / 2 · ‖coef‖².

The penalty must be positive, and the intercept is not penalised. All arithmetic is in the
rows' own precision. One step reads each block of rows once, for both of its products.
"""

from functools import partial
from typing import Any

from redistill.arrays import Floats, Matrix, host, is_tensor, like, namespace
from redistill.linear import devices
from redistill.linear.curvature import Spectrum
from redistill.linear.lbfgs import SoftmaxSolution, minimise
from redistill.linear.losses import Loss, Sigmoids, brought
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.store import Sums
from redistill.parallel import each

BLOCK = 1024
CELL, BLOCK_WORK = 16, 16_000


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

    def sums(place: slice) -> tuple[Any, Floats, Floats]:
        block = rows.block(place)
        residuals = model.logits_beside(block)
        losses = loss(residuals, place)
        if weights is not None:
            losses *= weights[place]
            residuals *= weights[place]
        total = losses.sum(dtype=devices.widest_float(beside))
        return total, residuals @ block, residuals @ xp.ones_like(residuals[0])

    total, slopes, offsets = 0.0, xp.zeros_like(model.coef), xp.zeros_like(model.intercept)
    # Few columns and classes leave so little to do that a block's overhead would be most of it.
    work = (rows.width + CELL) * (loss.classes + CELL)
    size = devices.BLOCK if is_tensor(beside) else BLOCK * min(max(BLOCK_WORK // work, 1), 4)
    for own in each(sums, rows.places(size), is_worth_it=not is_tensor(beside)):
        total, slopes, offsets = total + own[0], slopes + own[1], offsets + own[2]
    return float(total), host(slopes), host(offsets)


def gradient_means(rows: Rows, loss: Loss, model: LinearModel) -> Sums:
    scale = 1 / rows.total_weight
    return tuple(scale * one for one in gradient_sums(rows, loss, model, beside=rows.matrix))
