"""Figures as people read them. An unknown one is a dash."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

UNKNOWN = "–"


def count(value: int) -> str:
    return f"{value:,}"


def percent(share: float | None, decimals: int = 1) -> str:
    return UNKNOWN if share is None else f"{share:.{decimals}%}"


def interval(estimate: Mapping[str, float]) -> str:
    return f"{percent(estimate['low'], 0)} to {percent(estimate['high'], 0)}"


def chance(share: float) -> str:
    """Spell a probability without claiming certainty.

    >>> chance(0.9999), chance(0.62), chance(0.0)
    ('>99%', '62%', '<1%')
    """
    return ">99%" if share >= 0.995 else "<1%" if share <= 0.005 else percent(share, 0)


def number(value: Any, digits: int = 4) -> str:
    """Round to some significant digits, keeping all those before the decimal point.

    >>> number(1234567.8), number(1.25e-5), number(2e-9), number("rbf")
    ('1,234,568', '0.0000125', '2×10⁻⁹', 'rbf')
    """
    if not isinstance(value, float):
        return UNKNOWN if value is None else str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    rounded = Decimal(f"{value:.{digits}g}")
    if not rounded.is_finite() or -7 < (power := rounded.adjusted()) < 15:
        return f"{rounded:,f}"
    return f"{rounded.scaleb(-power).normalize():f}{power_of_ten(power)}"


def power_of_ten(power: int) -> str:
    return "×10" + str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
