"""Preconditioned L-BFGS, which sees the rows only through the mean loss and its gradient."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, host, like, namespace
from redistill.linear.curvature import FEWEST_ROWS, ROWS_PER_CLASS, Curvature, Spectrum
from redistill.linear.model import LinearModel
from redistill.linear.rows import Rows
from redistill.linear.store import Sums

MEMORY = 6
# Far from the optimum a weak penalty invites steps that overshoot for many passes. Each step
# is planned as if the penalty were larger by this multiple of the gradient's size.
DAMPING = 0.1
REFRESH_AT = (0, 1, 3, 7, 15, 31, 63, 127, 255)


@dataclass(frozen=True, eq=False)
class SoftmaxSolution:
    """The last iterate of a fit, converged or not."""

    model: LinearModel
    objective: float
    converged: bool
    passes: int  # Over the rows.


def objective_and_gradient(
    means: Callable[[LinearModel], Sums], penalty: float, weights: Floats
) -> tuple[float, Floats]:
    """Evaluate at `weights`: (classes, d + 1), with the intercept in the last column."""
    model = _model_of(weights)
    loss, slopes, offsets = means(model)
    slopes = like(slopes, weights) + penalty * weights[:, :-1]
    gradient = namespace(weights).column_stack([slopes, like(offsets, weights)])
    size = np.einsum("kd,kd->k", model.coef, model.coef).sum(dtype=float)
    return float(loss + penalty / 2 * size), gradient


def minimise(
    means: Callable[[LinearModel], Sums],
    rows: Rows,
    start: LinearModel,
    penalty: float,
    *,
    spectrum: Spectrum,
    intercept: bool = True,
    rivals: bool = True,
    tolerance: float,
    most_passes: int,
) -> SoftmaxSolution:
    """Minimise a loss that is known only by `means`, as `gradient_means` gives them.

    Args:
        rows: Like those that the means are over. They only steer the steps, which are
            planned on their device.
        rivals: Whether the classes share one softmax.
    """
    penalty, classes = float(penalty), len(start.coef)
    sample = rows.sample(max(FEWEST_ROWS, ROWS_PER_CLASS * classes))
    weights = np.column_stack([start.coef, start.intercept]).astype(rows.dtype, order="C")
    weights = like(weights - rivals * weights.mean(axis=0), rows.matrix)

    def evaluate(at: Floats) -> tuple[float, Floats]:
        value, gradient = objective_and_gradient(means, penalty, at)
        if not intercept:
            gradient[:, -1] = 0
        return value, gradient

    value, gradient = evaluate(weights)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    damping = DAMPING * float(np.sqrt(spectrum.variances.sum() / classes))
    spectrum = Spectrum(like(spectrum.variances, weights), like(spectrum.axes, weights))
    passes, steps, converged = 1, 0, False
    while passes < most_passes:
        if steps in REFRESH_AT:
            curvature = Curvature.at(weights, sample, spectrum, intercept=intercept, rivals=rivals)
        damped = penalty + damping * float(namespace(weights).linalg.norm(gradient[:, :-1]))
        direction = _direction(gradient, history, curvature, damped)
        slope = _dot(gradient, direction)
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
        bend = _dot(moved, change)
        if bend > 0:  # The flip-aware loss can bend the other way.
            history.append((moved, change, bend))
        weights, value, gradient = trial, new_value, new_gradient
        steps += 1
    return SoftmaxSolution(_model_of(weights), value, converged, passes)


def _model_of(weights: Floats) -> LinearModel:
    return LinearModel(
        *(np.ascontiguousarray(host(at)) for at in (weights[:, :-1], weights[:, -1]))
    )


def _dot(one: Floats, other: Floats) -> float:
    return float(one.ravel() @ other.ravel())


def _direction(
    gradient: Floats,
    history: deque[tuple[Floats, Floats, float]],
    curvature: Curvature,
    penalty: float,
) -> Floats:
    """L-BFGS's two-loop recursion."""
    direction = -gradient
    shares = []
    for moved, change, bend in reversed(history):
        shares.append(_dot(moved, direction) / bend)
        direction -= shares[-1] * change
    direction = curvature.solve(direction, penalty)
    if history:
        _, change, bend = history[-1]
        direction *= bend / _dot(change, curvature.solve(change, penalty))
    for moved, change, bend in history:
        direction += (shares.pop() - _dot(change, direction) / bend) * moved
    return direction


def _shorter(length: float, slope: float, rise: float) -> float:
    """Backtrack to the least of the parabola through what is known, within safe bounds."""
    if not np.isfinite(rise):
        return 0.1 * length
    best = -slope * length**2 / (2 * (rise - slope * length))
    return min(max(best, 0.05 * length), 0.5 * length)
