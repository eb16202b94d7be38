"""A search along one setting that tries as few values as it can."""

from collections.abc import Callable
from functools import cache


def descend(cost: Callable[[float], float], start: float, factor: float, most: int) -> float:
    """Multiply or divide `start` by `factor`, at most `most` times, while `cost` falls."""
    at = cache(lambda step: cost(start * factor**step))
    step = 0
    direction = 1 if at(0) > at(1) else -1
    while abs(step) < most and at(step + direction) < at(step):
        step += direction
    return start * factor**step
