"""The summary, put through the templates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redistill.report import charts, numerals
from redistill.report.checking import about_checks, interval
from redistill.report.flip_map import flip_map
from redistill.report.headline import headline_figures
from redistill.report.thumbnails import thumbnail


def render(summary: Mapping[str, Any], pictures: Sequence[Path | bytes] = ()) -> str:
    """Return the page. `pictures` is empty, or has one for each of the summary's `errors`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        count=numerals.count,
        percent=numerals.percent,
        chance=numerals.chance,
        number=numerals.number,
        interval=interval,
        breakable=_breakable,
    )
    environment.globals.update(
        flip_map=flip_map,
        interval_chart=charts.interval_chart,
        line_chart=charts.line_chart,
        scatter_chart=charts.scatter_chart,
    )
    return environment.get_template("report.html").render(
        run=summary,
        about_checks=about_checks(summary),
        figures=headline_figures(summary),
        thumbnails=[thumbnail(picture) for picture in pictures],
    )


def _breakable(name: str) -> Markup:
    """Let a name such as `card_not_working` wrap after an underscore, and not within a word."""
    return Markup("_<wbr>").join(name.split("_"))
