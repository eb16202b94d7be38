"""The exports of labelling tools. Each is shown as a table with one row for each item."""

from collections.abc import Sequence

from redistill.tables.table import Table
from redistill.tables.tools import (
    batches,
    doccano,
    label_columns,
    label_studio,
    marked_spans,
    nested,
    prodigy,
    token_tags,
    toloka,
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
    toloka.assignments,
    nested.argilla,
    nested.chats,
    nested.records,
)


def as_items(stored: Table, expect: Sequence[str | None] = ()) -> Table:
    """Return the items of a tool's export, or any other table as it is."""
    if not (stored.dialect.rules.reads_tool_exports and len(stored)):
        return stored
    export = label_columns.indicators(stored, expect) or next(
        filter(None, (recognise(stored) for recognise in TOOLS)), None
    )
    return stored if export is None else export.items()
