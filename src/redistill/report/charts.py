"""Where the marks of each chart go, in percent of its width and from its top."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from redistill.report.axes import Axis

Point: TypeAlias = tuple[float, float]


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
    series: dict[str, list[Point]]


def interval_chart(verdict: Mapping[str, Any]) -> Interval | None:
    """Place a verdict's gain against zero: in points, or as the change in an error."""
    ends = [verdict[name] for name in ("low", "gain", "high")]
    if None in ends or not verdict["signal"] or ends[0] == ends[2]:
        return None
    is_share = verdict["metric"].endswith(("accuracy", "precision"))
    scale = 100 if is_share else -1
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
    return _place(series, x_axis, Axis.covering((y for _, y in points), unit=unit))


def scatter_chart(targets: Mapping[str, Any]) -> Plot:
    """Place given against expected targets on equal axes, so that agreement is the diagonal."""
    series: dict[str, list[Point]] = {"not flagged": [], "flagged": []}
    rows = zip(targets["expected"], targets["given"], targets["flagged"], strict=True)
    for expected, given, flagged in rows:
        if expected is not None:
            series["flagged" if flagged else "not flagged"].append((expected, given))
    axis = Axis.covering(v for v in targets["expected"] + targets["given"] if v is not None)
    return _place(series, axis, axis)


def _place(series: Mapping[str, list[Point]], x_axis: Axis, y_axis: Axis) -> Plot:
    placed = {
        name: [(x_axis.place(x), round(100 - y_axis.place(y), 2)) for x, y in points]
        for name, points in series.items()
        if points
    }
    return Plot(x_axis, y_axis, placed)
