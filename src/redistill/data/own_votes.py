"""Votes that lie in the data's own file."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from redistill.data.label_cells import plain_column
from redistill.data.schema import Schema, SchemaOptions
from redistill.data.sources import Files, Source
from redistill.data.vote_layouts import VoteLayout, VoteTable
from redistill.errors import InputError
from redistill.tables.formats import as_path
from redistill.tables.names import quoted
from redistill.tables.numbers import evident_mark, parse_number
from redistill.tables.table import Table, text_array
from redistill.tables.tools.export import Export, Items, plain_question, varying_columns

_CELLS_FOR_ADVICE = 200_000


def is_same_data(votes: Any, data: Any) -> bool:
    one, other = as_path(votes), as_path(data)
    return votes is data or bool(one and other and one.samefile(other))


def with_own_votes(source: Source, options: SchemaOptions) -> tuple[Source, VoteLayout | None]:
    """Return a source with one row for each item, and its layout unless it is an `Export`."""
    table = source.sample
    if isinstance(table, Items):
        return source, None
    layout = VoteTable(table, options, None).layout(None)
    if not (layout.is_long and layout.annotator and layout.item):
        return source, layout
    if isinstance(source, Files):
        raise InputError(
            f"{table.name} has a line for each vote, which is read only from one file. Join its "
            "shards, or save the votes apart from the data."
        )
    keys, annotators = (
        [c.strip() for c in table.cells(n)] for n in (layout.item, layout.annotator)
    )
    export = Export(
        "a table with a line for each vote",
        table,
        {layout.votes[0]: plain_question(table, layout.votes[0], annotators)},
        {layout.annotator, *varying_columns(table, keys)} - {layout.item, *layout.votes},
        keys=keys,
        annotators=annotators,
        notes=[str(layout)],
    )
    return replace(source, sample=export.items()), None


def advice_on_votes(table: Table, options: SchemaOptions) -> list[str]:
    """Say how a table would be read if it were its own --votes."""
    if not isinstance(table, Items) and options.votes is None and 0 < len(table.columns) <= 200:
        with suppress(InputError):
            start = table.take(range(min(len(table), _CELLS_FOR_ADVICE // len(table.columns))))
            layout = VoteTable(start, options, None).layout(None)
            form = f"the labels of several annotators are in {quoted(layout.votes, 3)}"
            if layout.is_long:
                form = f"{layout.annotator!r} names who gave each line's label"
            return [f"If {form}, pass this file as --votes too."]
    return []


def with_mean_votes(table: Items, column: str, schema: Schema) -> Table:
    """Give each item of a tool's export the mean of the numbers that its annotators gave."""
    votes = table.export.votes(column)
    if all(len(own) < 2 for own in votes):
        return table
    given = Table(
        table.name, {column: text_array(v for own in votes for _, v in own)}, table.dialect
    )
    cells = plain_column(given, column, schema)[0].cells(column)
    mark = evident_mark(cells) or "."
    values = np.array([parse_number(cell, mark) for cell in cells])
    rows = np.repeat(np.arange(len(votes)), list(map(len, votes)))[np.isfinite(values)]
    sums, counts = (np.bincount(rows, w, len(votes)) for w in (values[np.isfinite(values)], None))
    means = pa.array(sums / np.maximum(counts, 1), mask=counts == 0)
    return replace(table, columns=table.columns | {column: means})
