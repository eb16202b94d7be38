"""A run as a notebook shows it."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from redistill.report.headline import findings, headline_figures
from redistill.runs.manifest import REPORT

MOST_ROWS, LONGEST_TEXT = 5, 160


def notebook_view(summary: Mapping[str, Any], folder: Path) -> str:
    """Return HTML with no style or script, which would leak into the notebook's."""
    figures = "".join(
        f"<li>{escape(one.name)}: <b>{escape(one.value)}</b> ({escape(one.detail)})</li>"
        for one in headline_figures(summary)
    )
    rows = [
        {name: row[name] for name in ("id", "given", "suggested", "p_wrong")}
        | {f"input {name}": text[:LONGEST_TEXT] for name, text in row["texts"].items()}
        for row in summary["errors"][:MOST_ROWS]
    ]
    parts = [
        f"<p><b>{escape(summary['title'])}</b>: {summary['rows']:,} rows</p>",
        *(f"<p>{escape(sentence)}</p>" for sentence in findings(summary)),
        f"<ul>{figures}</ul>",
        pd.DataFrame(rows).to_html(index=False, float_format="{:.3g}".format) if rows else "",
        f"<p>The report is <code>{escape(str(folder / REPORT))}</code>.</p>",
    ]
    return f"<div>{''.join(parts)}</div>"
