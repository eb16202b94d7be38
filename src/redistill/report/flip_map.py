"""The flip matrix as shaded cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

MOST_NAMED_CLASSES = 26
LONGEST_LEVEL_NAME = 3
FULL_SHADE_AT_LEAST = 0.25  # So that slight flips look slight, even where they are the largest.


@dataclass(frozen=True)
class Cell:
    share: float
    shade: float  # From 0 to 1.


@dataclass(frozen=True)
class FlipMap:
    names: list[str]
    cells: dict[tuple[int, int], Cell]  # By true class and given label.
    named: bool  # Few enough classes for a table with names and figures.
    upright: bool  # Column names too long to lie level.


def flip_map(summary: Mapping[str, Any]) -> FlipMap:
    names = [entry["name"] for entry in summary["by_class"]]
    shares = {(true, given): share for true, given, share in summary["flips"]["cells"]}
    largest = max([FULL_SHADE_AT_LEAST, *(s for (t, g), s in shares.items() if t != g)])
    cells = {
        (true, given): Cell(share, round(share if true == given else (share / largest) ** 0.6, 2))
        for (true, given), share in shares.items()
    }
    longest = max(map(len, names))
    upright = longest > LONGEST_LEVEL_NAME and longest * len(names) > 48
    return FlipMap(names, cells, len(names) <= MOST_NAMED_CLASSES, upright)
