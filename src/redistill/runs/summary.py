"""Every figure and row that the report shows, computed apart from the page."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.noise.audit import CHECKED
from redistill.runs.checks.outlook import outlook
from redistill.runs.manifest import to_plain
from redistill.runs.model import EncodedModel
from redistill.runs.record import FittedRun
from redistill.search.verdict import Verdict
from redistill.storage.codec import FORMAT
from redistill.tasks.task import Curve

FEWEST_EXAMPLES, MOST_EXAMPLES = 12, 96
MOST_COLUMNS, LONGEST_TEXT = 20, 600
# Every summary and example has these keys, which are null unless its task fills them in.
_TASK_FIGURES = (
    "classes",
    "separator",
    "by_class",
    "class_shares",
    "flips",
    "by_label",
    "annotators",
    "targets",
)
_TASK_REMARKS = ("votes", "labels")


def summarise(run: FittedRun) -> dict[str, Any]:
    """Return the content of `summary.json`."""
    dataset, audit, details, task = run.dataset, run.audit, run.result.details, run.task
    figures, checks = task.figures(run), getattr(details, "checks", None)
    awaits_checks = task.takes_checks and isinstance(run.model, EncodedModel) and checks is None
    curves = [*figures.pop("curves", ()), *run.curves]
    summary = {
        "format": FORMAT,
        "title": run.title or _title(dataset.origin.path),
        "task": task.option,
        "rows": len(dataset),
        "flagged": np.count_nonzero(audit.flagged),
        "unlabelled": np.count_nonzero(~dataset.is_labelled & (audit.status != CHECKED)),
        "skipped": len(dataset.skipped),
        "cut_short": run.cut_short,
        "statuses": dict(sorted(Counter(audit.status).items())),
        "noise_rate": details.noise_rate,
        "noise_range": getattr(details, "noise_range", None),
        "cautious": getattr(details, "is_cautious", False),
        "checks": checks and {k: v for k, v in asdict(checks).items() if k != "class_shares"},
        "outlook": outlook(dataset.is_labelled) if awaits_checks else None,
        "verdict": _verdict(run.verdict),
        "held_out_verdict": _verdict(run.result.verdict) if run.test else None,
        "test": run.test and run.test.scores,
        "truth": _truth(run),
        "method": details.method,
        "settings": details.settings,
        "label": dataset.schema.label,
        "inputs": dataset.schema.kinds,
        "encoders": run.model.encoders(),
        "notes": dataset.notes,
        "warnings": dataset.warnings,
        "errors": _likeliest_errors(run),
        **dict.fromkeys(_TASK_FIGURES) | figures,
        "curves": [asdict(curve) for curve in curves if _has_points(curve)],
    }
    return dict(to_plain(summary))


def example_pictures(run: FittedRun) -> list[Path | bytes]:
    """Return a picture for each of the summary's `errors`, or none if the rows have none."""
    rows, shown, places = _examples(run)
    for name, pictures in shown.shown_as("picture").items():
        preview = shown.schema.input_kinds[name].preview
        return [preview(pictures[at]) for at in places]  # type: ignore[misc]
    return [] if run.pictures is None else [run.pictures[row] for row in rows]


def shorten(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT].rstrip() + "…"


def _examples(run: FittedRun) -> tuple[Ints, Dataset, Ints]:
    """Return the flagged rows or at least a few, those as a dataset, and their places in it."""
    audit, count = run.audit, min(max(run.audit.flagged.sum(), FEWEST_EXAMPLES), MOST_EXAMPLES)
    order = np.argsort(-audit.p_wrong, kind="stable")
    ranked = order[((audit.status != CHECKED) & run.dataset.is_labelled)[order]]
    has_signal = run.verdict is None or run.verdict.signal
    rows = run.task.in_order_shown(audit, ranked)[: count * has_signal]
    ascending, places = np.unique(rows, return_inverse=True)
    return rows, run.dataset.take(ascending), places


def _likeliest_errors(run: FittedRun) -> list[dict[str, Any]]:
    (rows, shown, places), audit, task = _examples(run), run.audit, run.task
    texts, values, kinds = (
        shown.texts,
        list(shown.shown_as("value").items()),
        shown.schema.input_kinds,
    )
    return [
        {
            "id": shown.ids[at],
            "given": audit.given[row],
            "suggested": audit.suggested[row],
            "true": None if run.truth is None else run.truth[row],
            "p_wrong": audit.p_wrong[row],
            "flagged": audit.flagged[row],
            "status": audit.status[row],
            **dict.fromkeys(_TASK_REMARKS) | task.example(run, row),
            "texts": {name: shorten(cells[at]) for name, cells in texts.items()},
            "columns": {
                name: shorten(str(kinds[name].preview(cells[at])))
                for name, cells in values[:MOST_COLUMNS]
            },
            "more_columns": len(values[MOST_COLUMNS:]),
        }
        for row, at in zip(rows, places, strict=True)
    ]


def _title(path: str | None) -> str:
    """Name the source with its folder, since so many are called train.csv."""
    return "A table in memory" if path is None else Path(*Path(path).parts[-2:]).as_posix()


def _verdict(verdict: Verdict | None) -> dict[str, Any] | None:
    if verdict is None:
        return None
    return {**asdict(verdict), "finding": verdict.finding, "caveat": verdict.caveat}


def _truth(run: FittedRun) -> dict[str, Any] | None:
    if run.truth is None:
        return None
    wrong = run.audit.given != run.truth
    return {"wrong": wrong.sum(), "flagged_wrong": (wrong & run.audit.flagged).sum()}


def _has_points(curve: Curve) -> bool:
    return any(np.isfinite(np.asarray(line, dtype=float)).any() for line in curve.lines.values())
