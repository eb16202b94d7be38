"""The summary and the example rows, put through the templates."""

import base64
import hashlib
import io
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redistill.errors import InputError, shell_word
from redistill.figures.verdict import FEWEST_ROWS
from redistill.inputs import open_picture
from redistill.report import charts, numerals
from redistill.report.examples import examples
from redistill.report.headline import about_checks, about_range, headline_figures
from redistill.report.problems import problem_examples
from redistill.runs.held_out import StoredPredictions
from redistill.runs.record import FittedRun

LONGEST_SIDE = 224
LONGEST_LOSSLESS_SIDE = 64
LONGEST_BLOCKY_SIDE = 16
_SCRIPT = files(__package__).joinpath("templates/search.js").read_text(encoding="utf-8")
# The one script that a content security policy lets the page run.
SCRIPT_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}'"
_BETWEEN_WORDS = re.compile(r"(?<=[_/|])|(?<=[a-z])(?=[A-Z])|(?<=[a-z][.:])(?=\w)")


@dataclass(frozen=True)
class Thumbnail:
    uri: str
    blocky: bool  # So few pixels that smoothing would only blur them.


def render(run: FittedRun, summary: Mapping[str, Any], folder: Path) -> str:
    """Return the report of a run that is to be written to `folder`."""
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
        interval=numerals.interval,
        shell_word=shell_word,
        breakable=_breakable,
    )
    environment.globals.update(
        confusion_map=charts.confusion_map,
        coverage_chart=charts.coverage_chart,
        interval_chart=charts.interval_chart,
        line_chart=charts.line_chart,
        scatter_chart=charts.scatter_chart,
        thumbnail=_thumbnail,
    )
    return environment.get_template("report.html").render(
        run=summary,
        about=_about(run, folder),
        about_checks=about_checks(summary),
        about_range=about_range(summary),
        figures=headline_figures(summary),
        fewest_checks=FEWEST_ROWS,
        examples=examples(run),
        problems=problem_examples(run),
        script=Markup(_SCRIPT),
        script_source=Markup(SCRIPT_SOURCE),
    )


def _about(run: FittedRun, folder: Path) -> dict[str, Any]:
    """What a reader needs who has only the page."""
    name, is_network = folder.resolve().name, run.model.kind == "network"
    plain = (
        "your own model, trusting every label"
        if isinstance(run.model, StoredPredictions)
        else run.view.plain
    )
    return {
        "folder": name,
        "argument": shlex.quote(name),
        "created": datetime.now(UTC).replace(second=0, microsecond=0),
        "version": version("redistill"),
        "digest": run.dataset.origin.digest,
        "has_file": run.dataset.origin.path is not None,
        "is_network": is_network,
        "plain": "the same network, trained to trust every label" if is_network else plain,
    }


def _breakable(name: str) -> Markup:
    """Let a name such as `card_not_working` wrap between its words, and not within one."""
    return Markup("<wbr>").join(_BETWEEN_WORDS.split(name))


def _thumbnail(source: Path | bytes) -> Thumbnail | None:
    """Return None for a picture that has gone since it was encoded: that must not cost the run."""
    try:
        picture = open_picture(source)
    except InputError:
        return None
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    side = max(picture.size)
    kind = "png" if side <= LONGEST_LOSSLESS_SIDE else "jpeg"
    picture.info.clear()  # A page that is forwarded should not carry a camera's notes.
    file = io.BytesIO()
    picture.save(file, kind, quality=75)
    content = base64.b64encode(file.getvalue()).decode()
    return Thumbnail(f"data:image/{kind};base64,{content}", side <= LONGEST_BLOCKY_SIDE)
