"""Ghosh and Motani's bounds in terms of Kolmogorov growth, for two classes.

The growth function of a network cannot be computed, so each bound takes that term from its caller.
"""

import math
from collections.abc import Sequence

from redistill.errors import InputError


def generalization_bound(
    training_error: float, growth: float, *, rows: int, delta: float = 0.05
) -> float:
    """Bound the true error by Theorem 1, which holds with probability 1 − `delta`.

    `growth` is the Kolmogorov growth KG_m(f), in nats for each row.

    >>> round(generalization_bound(0.1, 0.02, rows=5000, delta=math.exp(-1)), 6)
    0.31
    """
    floor = _error_and_growth(training_error, growth, rows, delta)
    return floor + math.sqrt(math.log(1 / delta) / (2 * rows))


def empirical_generalization_bound(
    training_error: float, growth: float, *, rows: int, delta: float = 0.05
) -> float:
    """Bound the true error by Corollary 1.1, from the growth on the training rows themselves."""
    floor = _error_and_growth(training_error, growth, rows, delta)
    return floor + 4 * math.sqrt(2 * math.log(4 / delta) / rows)


def growth_bound(undecided: float | Sequence[float], *, log_growth: float, rows: int) -> float:
    """Bound a network's empirical Kolmogorov growth through smaller networks that imitate it.

    Args:
        undecided: The share of rows on which a network and its imitator may disagree. One share
            gives Theorem 2; one for each link of a chain gives Corollary 2.1.
        log_growth: The log of the number of labellings that the smallest network's family can give
            to the rows.
        rows: The number of training rows.
    """
    shares = list(undecided) if hasattr(undecided, "__iter__") else [undecided]
    _require(all(0 <= share <= 1 for share in shares), "Each share must lie between 0 and 1.")
    _require(log_growth >= 0, "log_growth must be 0 or more.")
    _require(rows > 0, "rows must be 1 or more.")
    return float(sum(shares) * math.log(2) + log_growth / rows)


def _error_and_growth(training_error: float, growth: float, rows: int, delta: float) -> float:
    _require(0 <= training_error <= 1, "training_error must lie between 0 and 1.")
    _require(growth >= 0, "growth must be 0 or more.")
    _require(rows > 0, "rows must be 1 or more.")
    _require(0 < delta < 1, "delta must lie strictly between 0 and 1.")
    return training_error + math.sqrt(2 * growth)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)
