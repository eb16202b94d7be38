"""The rows likeliest to be wrong, with enough of their content to judge them by."""

import math
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Ints
from redistill.data.label_sets import lacking, names_in
from redistill.data.votes import in_words
from redistill.runs.findings import Findings
from redistill.runs.tables import ranking

MOST_EXAMPLES = 96
FEWEST_EXAMPLES = 12
NEAR_CERTAIN = 0.995
MOST_COLUMNS = 20
LONGEST_TEXT = 600
EPOCH = datetime(1970, 1, 1)


def example_rows(findings: Findings) -> Ints:
    """Return the top of the ranking: the flagged rows, or a few where hardly any is flagged."""
    audit = findings.audit
    rows = ranking(findings)
    if findings.verdict is not None and not findings.verdict.signal:
        return rows[:0]
    if findings.classes is not None:
        # Otherwise the clearest class fills the page with a dozen copies of one mistake.
        certain = rows[audit.p_wrong[rows] >= NEAR_CERTAIN]
        turns = pd.Series(certain).groupby(audit.given[certain]).cumcount().to_numpy()
        rows[: len(certain)] = certain[np.argsort(turns, kind="stable")]
    return rows[: min(max(int(audit.flagged.sum()), FEWEST_EXAMPLES), MOST_EXAMPLES)]


def likeliest_errors(findings: Findings) -> list[dict[str, Any]]:
    """Return the audit and the shown inputs of each example row."""
    audit, dataset = findings.audit, findings.dataset
    kinds = dataset.schema.kinds
    columns = [name for name, kind in kinds.items() if kind in ("category", "number", "date")]
    return [
        {
            "id": dataset.ids[row],
            "given": audit.given[row],
            "suggested": audit.suggested[row],
            "true": None if findings.truth is None else findings.truth[row],
            "p_wrong": audit.p_wrong[row],
            "flagged": audit.flagged[row],
            "status": audit.status[row],
            "votes": dataset.votes and in_words(dataset.votes[row]),
            "labels": _label_changes(findings, row),
            "texts": {name: _shorten(texts[row]) for name, texts in dataset.texts.items()},
            "columns": {
                name: spell(dataset.inputs[name][row], kinds[name])
                for name in columns[:MOST_COLUMNS]
            },
            "more_columns": len(columns[MOST_COLUMNS:]),
        }
        for row in example_rows(findings)
    ]


def example_pictures(findings: Findings) -> list[Path | bytes]:
    """Return a picture for each example row, or none if the rows have no pictures."""
    dataset = findings.dataset
    own = (dataset.inputs[name] for name, kind in dataset.schema.kinds.items() if kind == "image")
    pictures = next(own, findings.pictures)
    return [] if pictures is None else [pictures[row] for row in example_rows(findings)]


def spell(value: Any, kind: str) -> str:
    """Write a category, number or date for a person."""
    if kind == "category":
        return _shorten(value)
    if math.isnan(value):
        return ""
    if kind == "number":
        return f"{value:.10g}"
    moment = EPOCH + timedelta(seconds=round(value * 86_400))
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def _label_changes(findings: Findings, row: int) -> dict[str, list[str]] | None:
    if (separator := findings.dataset.schema.separator) is None:
        return None
    given, ours = findings.audit.given[row], findings.audit.suggested[row]
    return {
        "given": names_in(given, separator),
        "add": lacking(given, ours, separator),
        "remove": lacking(ours, given, separator),
    }


def _shorten(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT].rstrip() + "…"
