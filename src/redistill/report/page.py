"""The summary and the example rows, put through the templates."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redistill.errors import shell_word
from redistill.figures.verdict import FEWEST_ROWS
from redistill.report import charts
from redistill.report.examples import examples, problem_examples
from redistill.report.headline import UNRELIABLE, about_checks, about_range, headline_figures
from redistill.report.numerals import chance, count, interval, number, percent
from redistill.report.pictures import SmallPicture
from redistill.runs.held_out import StoredPredictions
from redistill.runs.record import FittedRun
from redistill.tables.copies import copy_suffix
from redistill.tasks.task import Curve

LONGEST_SIDE, LOSSLESS_SIDE = 224, 64
_SCRIPT = files(__package__).joinpath("templates/search.js").read_text(encoding="utf-8")
# The one script that a content security policy lets the page run.
SCRIPT_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}'"
_BETWEEN_WORDS = re.compile(r"(?<=[_/|])|(?<=[a-z])(?=[A-Z])|(?<=[a-z][.:])(?=\w)")


def render(
    run: FittedRun, summary: Mapping[str, Any], folder: Path, history: Sequence[dict[str, Any]] = ()
) -> str:
    """Return the report of a run that is to be written to `folder`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count=count, percent=percent, chance=chance, number=number)
    environment.filters.update(interval=interval, shell_word=shell_word, breakable=_breakable)
    thumbnail = partial(SmallPicture.of, side=LONGEST_SIDE, lossless_side=LOSSLESS_SIDE, quality=75)
    environment.globals.update(layout=charts, thumbnail=thumbnail)
    history = [one for one in history if one.get("label") == summary["label"]]
    return environment.get_template("report.html").render(
        run=summary,
        about=_about(run, folder),
        about_checks=about_checks(summary),
        history=history,
        history_curves=_history_curves(history),
        unreliable=UNRELIABLE,
        about_range=about_range(summary),
        figures=headline_figures(summary),
        fewest_checks=FEWEST_ROWS,
        examples=examples(run),
        problems=problem_examples(run),
        script=Markup(_SCRIPT),
        script_source=Markup(SCRIPT_SOURCE),
    )


def _history_curves(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Plot each figure that two fits have, between the ends of its interval."""
    rates = [
        (
            one["noise_range"][1],
            one["noise_rate"] if one["is_measured"] else None,
            one["noise_range"][0],
        )
        for one in history
    ]
    accuracies = [
        [(one["accuracy"] or {}).get(end) for end in ("high", "value", "low")] for one in history
    ]
    return [
        asdict(
            Curve(
                title,
                "Fit",
                title,
                range(1, len(history) + 1),
                dict(
                    zip(("at most", "measured", "at least"), zip(*points, strict=True), strict=True)
                ),
                True,
            )
        )
        for title, points in (("Wrong labels", rates), ("Accuracy", accuracies))
        if sum(own[0] is not None for own in points) > 1
    ]


def _about(run: FittedRun, folder: Path) -> dict[str, Any]:
    """What a reader needs who has only the page."""
    name, is_network = folder.resolve().name, run.model.kind == "network"
    place, here = folder.resolve(), Path.cwd().resolve()
    plain = (
        "your own model, trusting every label"
        if isinstance(run.model, StoredPredictions)
        else run.view.plain
    )
    return {
        "folder": name,
        "argument": shell_word(
            str(place.relative_to(here) if place.is_relative_to(here) else folder)
        ),
        "corrected": shell_word(f"corrected{copy_suffix(Path(run.dataset.origin.path or ''))}"),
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
