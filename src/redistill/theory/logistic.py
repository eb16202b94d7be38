"""Self-distilled logistic regression under flipped labels: Section 4 of Das and Sanghavi.

Each of two classes has `n` rows of unit length, of which a share `p` have the wrong label.
Rows of one class have the inner product `c`, and rows of different classes 0. `lambda_hat` is
2n times the weight decay, and r = (1 − c) / (4 · lambda_hat). The student has xi = 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.optimize import brentq
from scipy.special import expit

from redistill.errors import InputError

PRECISION = 1e-14
LARGEST_LOGIT = 100.0


@dataclass(frozen=True)
class Predictions:
    """What one model says of the training rows.

    Attributes:
        bad: The probability that it gives the true class of a wrongly labelled row.
        good: The same for a rightly labelled row.
        dual_bad: The paper's α̂ for the teacher, and β̂ for the student.
        dual_good: Its α or β.
        accuracy: The share of rows whose true class it prefers.
    """

    bad: float
    good: float
    dual_bad: float
    dual_good: float
    accuracy: float

    @property
    def variability(self) -> float:
        """Corollary 5.1's Δ: the widest gap between two rows of one true class."""
        return abs(self.good - self.bad)


@dataclass(frozen=True)
class FixedPoints:
    """The solutions of equations 19 to 21, and of 22 to 24."""

    teacher: Predictions
    student: Predictions


def logistic_fixed_points(
    p: float, *, c: float, lambda_hat: float, n: float = math.inf, linearised: bool = False
) -> FixedPoints:
    """Solve for the teacher's and the student's predictions.

    Args:
        linearised: Put 1/2 + z/4 for the sigmoid, as the limits in Tables 3 and 4 do.

    >>> points = logistic_fixed_points(0.45, c=0.25, lambda_hat=0.75)
    >>> points.teacher.accuracy, points.student.accuracy
    (0.55, 1.0)
    """
    _require_between("p", p, 0, 0.5)
    _require_between("c", c, 0, 1)
    _require_between("lambda_hat", lambda_hat, 0, math.inf)
    if not n >= 1:
        raise InputError(f"n must be 1 or more; got {n!r}.")
    sigmoid = _linear_sigmoid if linearised else expit

    def dual(shared: float, target: float) -> float:
        """A row's dual coordinate is its residual over the penalty."""

        def excess(at: float) -> float:
            return sigmoid(shared + (1 - c) * at) + lambda_hat * at - target

        return _root(excess, -2 / lambda_hat, 2 / lambda_hat)

    def fit(bad_target: float, good_target: float) -> Predictions:
        """Find the part of the logit that a class's rows share: c·n times their mean dual."""

        def excess(shared: float) -> float:
            mean = p * dual(shared, bad_target) + (1 - p) * dual(shared, good_target)
            return shared / (c * n) - mean

        reach = LARGEST_LOGIT + 1 / lambda_hat
        shared = _root(excess, -reach, reach)
        on_bad, on_good = dual(shared, bad_target), dual(shared, good_target)
        bad, good = bad_target - lambda_hat * on_bad, good_target - lambda_hat * on_good
        return Predictions(bad, good, -on_bad, on_good, p * (bad > 0.5) + (1 - p) * (good > 0.5))

    teacher = fit(0.0, 1.0)
    return FixedPoints(teacher, fit(teacher.bad, teacher.good))


def theorem_5_range(r: float) -> tuple[float, float]:
    """Return the p between which Theorem 5 proves that only the student is always right.

    >>> [round(end, 3) for end in theorem_5_range(0.3)]
    [0.375, 0.461]
    """
    if not 0.10 <= r <= 0.54:
        raise InputError(f"r must be from 0.10 to 0.54 for Theorem 5; got {r!r}.")
    return max((1.08 - r) / 2.08, (1 + r) / 3.7), 1 - 0.51 * (1 + r) ** 2 / (1 + 2 * r)


def winning_range(r: float, *, c: float, n: float = math.inf) -> tuple[float, float]:
    """Return the p between which only the student is always right, by the exact equations."""
    _require_between("r", r, 0, math.inf)
    lowest, highest = 1e-6, 0.5 - 1e-9

    def breaking_point(model: Callable[[FixedPoints], Predictions]) -> float:
        def margin(p: float) -> float:
            return model(logistic_fixed_points(p, c=c, lambda_hat=(1 - c) / (4 * r), n=n)).bad - 0.5

        return 0.0 if margin(lowest) <= 0 else brentq(margin, lowest, highest)

    return breaking_point(lambda both: both.teacher), breaking_point(lambda both: both.student)


def _linear_sigmoid(logit: float) -> float:
    return min(max(0.5 + logit / 4, 0.0), 1.0)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    return brentq(rising, low, high, xtol=PRECISION, maxiter=500)


def _require_between(name: str, value: float, low: float, high: float) -> None:
    if not low < value < high:
        raise InputError(f"{name} must be above {low} and below {high}; got {value!r}.")
