"""Softmax regression by preconditioned L-BFGS.

The objective, for rows x_i with weights w_i, is

    Σ_i w_i · loss_i(coef · x_i + intercept) / Σ_i w_i  +  penalty / 2 · ‖coef‖².

The penalty must be positive, and the intercept is not penalised. All arithmetic is in the
rows' own precision. One step reads each block of rows once, for both of its products.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from redistill.arrays import Floats, Matrix
from redistill.linear.curvature import FEWEST_ROWS, ROWS_PER_CLASS, Curvature, Spectrum
from redistill.linear.losses import Loss, Sigmoids, softmax_in_place
from redistill.linear.rows import Rows

MEMORY = 6
BLOCK = 1024
# Far from the optimum a weak penalty invites steps that overshoot for many passes. Each step
# is planned as if the penalty were larger by this multiple of the gradient's size.
DAMPING = 0.1
REFRESH_AT = (0, 1, 3, 7, 15, 31, 63, 127, 255)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Scores that are linear in the features."""

    coef: Floats  # (classes, d)
    intercept: Floats  # (classes,)

    def logits(self, features: Matrix) -> Floats:
        """Return class-major scores, (classes, n)."""
        scores = np.ascontiguousarray(self.coef @ features.T)
        scores += self.intercept[:, None]
        return scores

    def probabilities(self, features: Matrix) -> Floats:
        """Return class-major probabilities, (classes, n)."""
        scores = self.logits(features)
        softmax_in_place(scores)
        return scores

    def then(self, after: "LinearModel") -> "LinearModel":
        """Return the model that feeds these scores to `after`."""
        return LinearModel(after.coef @ self.coef, after.coef @ self.intercept + after.intercept)

    def __add__(self, other: "LinearModel") -> "LinearModel":
        return LinearModel(self.coef + other.coef, self.intercept + other.intercept)

    def __mul__(self, factor: float) -> "LinearModel":
        return LinearModel(float(factor) * self.coef, float(factor) * self.intercept)


@dataclass(frozen=True, eq=False)
class SoftmaxSolution:
    """The last iterate of a fit, converged or not."""

    model: LinearModel
    objective: float
    converged: bool
    passes: int  # Over the rows.


def objective_and_gradient(
    rows: Rows, loss: Loss, penalty: float, weights: Floats
) -> tuple[float, Floats]:
    """Evaluate at `weights`: (classes, d + 1), with the intercept in the last column."""
    model = LinearModel(np.ascontiguousarray(weights[:, :-1]), weights[:, -1])
    total, slopes, offsets = 0.0, np.zeros_like(model.coef), np.zeros_like(model.intercept)
    for place, block in rows.blocks(BLOCK):
        residuals = model.logits(block)
        losses = loss(residuals, place)
        if rows.weights is not None:
            losses *= rows.weights[place]
            residuals *= rows.weights[place]
        total += losses.sum(dtype=float)
        slopes += residuals @ block
        offsets += residuals.sum(axis=1)
    scale = 1 / rows.total_weight
    gradient = np.column_stack([scale * slopes + penalty * model.coef, scale * offsets])
    size = np.einsum("kd,kd->k", model.coef, model.coef).sum(dtype=float)
    return float(scale * total + penalty / 2 * size), gradient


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
    penalty, rivals = float(penalty), not isinstance(loss, Sigmoids)
    spectrum = spectrum or Spectrum.of(rows)
    sample = rows.sample(max(FEWEST_ROWS, ROWS_PER_CLASS * loss.classes))
    weights = np.zeros((loss.classes, rows.width + 1), rows.dtype)
    if start is not None:
        weights[:, :-1], weights[:, -1] = start.coef, start.intercept
        weights -= rivals * weights.mean(axis=0)

    def evaluate(at: Floats) -> tuple[float, Floats]:
        value, gradient = objective_and_gradient(rows, loss, penalty, at)
        if not intercept:
            gradient[:, -1] = 0
        return value, gradient

    value, gradient = evaluate(weights)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    damping = DAMPING * float(np.sqrt(spectrum.variances.sum() / loss.classes))
    passes, steps, converged = 1, 0, False
    while passes < most_passes:
        if steps in REFRESH_AT:
            curvature = Curvature.at(weights, sample, spectrum, intercept=intercept, rivals=rivals)
        damped = penalty + damping * float(np.linalg.norm(gradient[:, :-1]))
        direction = _direction(gradient, history, partial(curvature.solve, penalty=damped))
        slope = float(np.vdot(gradient, direction))
        rounding = 0.25 * float(np.finfo(rows.dtype).eps) * abs(value)
        if -slope <= max(tolerance, rounding):
            converged = True
            break
        length = 1.0
        for _ in range(25):
            trial = weights + length * direction
            new_value, new_gradient = evaluate(trial)
            passes += 1
            if new_value <= value + 1e-4 * length * slope + 8 * rounding:
                break
            length = _shorter(length, slope, new_value - value)
        else:
            break
        moved, change = trial - weights, new_gradient - gradient
        bend = float(np.vdot(moved, change))
        if bend > 0:  # The flip-aware loss can bend the other way.
            history.append((moved, change, bend))
        weights, value, gradient = trial, new_value, new_gradient
        steps += 1
    model = LinearModel(np.ascontiguousarray(weights[:, :-1]), weights[:, -1].copy())
    return SoftmaxSolution(model, value, converged, passes)


def _direction(
    gradient: Floats,
    history: deque[tuple[Floats, Floats, float]],
    solve: Callable[[Floats], Floats],
) -> Floats:
    """L-BFGS's two-loop recursion."""
    direction = -gradient
    shares = []
    for moved, change, bend in reversed(history):
        shares.append(float(np.vdot(moved, direction)) / bend)
        direction -= shares[-1] * change
    direction = solve(direction)
    if history:
        _, change, bend = history[-1]
        direction *= bend / float(np.vdot(change, solve(change)))
    for moved, change, bend in history:
        direction += (shares.pop() - float(np.vdot(change, direction)) / bend) * moved
    return direction


def _shorter(length: float, slope: float, rise: float) -> float:
    """Backtrack to the least of the parabola through what is known, within safe bounds."""
    if not np.isfinite(rise):
        return 0.1 * length
    best = -slope * length**2 / (2 * (rise - slope * length))
    return min(max(best, 0.05 * length), 0.5 * length)
