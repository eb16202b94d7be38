"""Where the marks of each chart go, in percent of its width and from its top."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from redistill.report.axes import Axis

Point: TypeAlias = tuple[float, float]

MOST_NAMED_CLASSES = 26
LONGEST_LEVEL_NAME = 3
FULL_SHADE_AT_LEAST = 0.25  # So that slight flips look slight, even where they are the largest.
REACH = 1.0
SMALLEST_SPAN = 0.04  # Of a curve's height, so that a change too small to matter looks flat.


@dataclass(frozen=True)
class Interval:
    axis: Axis
    in_points: bool
    low: float
    middle: float
    high: float


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: dict[str, list[Any]]  # Of points, or of `Dot`s.


def interval_chart(verdict: Mapping[str, Any]) -> Interval | None:
    """Place a verdict's gain against zero: in points, or as the error that is saved."""
    ends = [verdict[name] for name in ("low", "gain", "high")]
    if None in ends or not verdict["signal"] or ends[0] == ends[2] or ends == [-1, 0, 1]:
        return None
    is_share = verdict["metric"].endswith(("accuracy", "precision", "AUC", "F1"))
    scale = 100 if is_share else 1
    values = sorted(scale * end for end in ends)
    axis = Axis.covering([0.0, *values])
    return Interval(axis, is_share, *map(axis.place, values))


def line_chart(curve: Mapping[str, Any]) -> Plot:
    scale, unit = (100, "%") if curve["percent"] else (1, "")
    series = {
        name: sorted((x, scale * y) for x, y in zip(curve["x"], line, strict=True) if y is not None)
        for name, line in curve["lines"].items()
    }
    points = [point for line in series.values() for point in line]
    x_axis = Axis.covering(x for x, _ in points)
    heights = [y for _, y in points]
    least = SMALLEST_SPAN * max(map(abs, heights))
    return _place(series, x_axis, Axis.covering(heights, unit=unit, least=least))


def coverage_chart(thresholds: list[Mapping[str, Any]]) -> Plot:
    """Place accuracy, and the lower end of its interval, against the share of rows accepted."""
    names = {"estimate": "value", "lower end of the 95% interval": "low"}
    series = {
        name: [(100 * at["coverage"], 100 * at["accuracy"][key]) for at in thresholds]
        for name, key in names.items()
    }
    heights = [100.0, *(y for line in series.values() for _, y in line)]
    return _place(series, Axis.covering([0.0, 100.0], unit="%"), Axis.covering(heights, unit="%"))


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    id: str
    given: float
    expected: float
    is_pinned: bool  # It lies beyond the edge at which it is drawn.


def scatter_chart(targets: Mapping[str, Any]) -> Plot:
    """Place given against expected targets on equal axes, so that agreement is the diagonal.

    The axes hold all that lie within `REACH` of the bulk, as a share of the bulk's own span.
    """
    rows = zip(*(targets[name] for name in ("id", "given", "expected", "flagged")), strict=True)
    known = [row for row in rows if row[2] is not None]
    values = np.array([row[1:3] for row in known] or [(0, 0)], float)
    low, high = np.quantile(values[:, 1], [0.02, 0.98])
    reach = REACH * ((high - low) or np.ptp(values))
    axis = Axis.covering(values[(values >= low - reach) & (values <= high + reach)].tolist())
    series: dict[str, list[Any]] = {"not flagged": [], "flagged": []}
    for name, given, expected, flagged in known:
        places = axis.place(expected), round(100 - axis.place(given), 2)
        x, y = (min(max(place, 0), 100) for place in places)
        dot = Dot(x, y, name, given, expected, (x, y) != places)
        series["flagged" if flagged else "not flagged"].append(dot)
    return Plot(axis, axis, {name: dots for name, dots in series.items() if dots})


def _place(series: Mapping[str, list[Point]], x_axis: Axis, y_axis: Axis) -> Plot:
    placed = {
        name: [(x_axis.place(x), round(100 - y_axis.place(y), 2)) for x, y in points]
        for name, points in series.items()
        if points
    }
    return Plot(x_axis, y_axis, placed)


@dataclass(frozen=True)
class Cell:
    share: float
    shade: float  # From 0 to 1.


@dataclass(frozen=True)
class ConfusionMap:
    names: list[str]
    cells: dict[tuple[int, int], Cell]  # By true class and given label.
    named: bool  # Few enough classes for a table with names and figures.
    upright: bool  # Column names too long to lie level.


def confusion_map(summary: Mapping[str, Any]) -> ConfusionMap:
    names = [entry["name"] for entry in summary["by_class"]]
    shares = {(true, given): share for true, given, share in summary["flips"]["cells"]}
    largest = max([FULL_SHADE_AT_LEAST, *(s for (t, g), s in shares.items() if t != g)])
    cells = {
        (true, given): Cell(share, round(share if true == given else (share / largest) ** 0.6, 2))
        for (true, given), share in shares.items()
    }
    longest = max(map(len, names))
    upright = longest > LONGEST_LEVEL_NAME and longest * len(names) > 48
    return ConfusionMap(names, cells, len(names) <= MOST_NAMED_CLASSES, upright)
