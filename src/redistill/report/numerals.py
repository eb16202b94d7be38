"""Figures as people read them. An unknown one is a dash."""

from typing import Any

UNKNOWN = "–"


def count(value: int) -> str:
    return f"{value:,}"


def percent(share: float | None, decimals: int = 1) -> str:
    return UNKNOWN if share is None else f"{share:.{decimals}%}"


def chance(share: float) -> str:
    """Spell a probability without claiming certainty.

    >>> chance(0.9999), chance(0.62), chance(0.0)
    ('>99%', '62%', '<1%')
    """
    return ">99%" if share >= 0.995 else "<1%" if share <= 0.005 else percent(share, 0)


def number(value: Any, digits: int = 4) -> str:
    """Round to some significant digits, keeping all those before the decimal point.

    >>> number(1234567.8), number(0.0123456), number(2e-9), number("rbf")
    ('1,234,568', '0.01235', '2e-09', 'rbf')
    """
    if not isinstance(value, float):
        return UNKNOWN if value is None else str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"
