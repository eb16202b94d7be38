"""The exports of labelling tools. Each is shown as a table with one row for each item."""

from redistill.tables.table import Table
from redistill.tables.tools import (
    batches,
    doccano,
    label_studio,
    marked_spans,
    prodigy,
    token_tags,
    turk,
)

TOOLS = (
    label_studio.tasks,
    token_tags.sentences,
    marked_spans.documents,
    label_studio.lines,
    prodigy.examples,
    turk.assignments,
    doccano.documents,
    batches.results,
    batches.requests,
)


def as_items(stored: Table) -> Table:
    """Return the items of a tool's export, or any other table as it is."""
    if not (stored.dialect.rules.reads_tool_exports and len(stored)):
        return stored
    export = next(filter(None, (recognise(stored) for recognise in TOOLS)), None)
    return stored if export is None else export.items()
