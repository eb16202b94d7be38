"""Trusted examples: a table of inputs and labels with no ids, which need not be in the data.

Those from outside it teach the model and measure nothing, since nothing drew them from its rows.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from redistill.checks.checked_file import marks_in
from redistill.checks.decisions import EXAMPLES, LABEL, Decision
from redistill.checks.row_keys import RowFinder
from redistill.data import Dataset, ReadOptions, Schema, Table
from redistill.data.apply_schema import open_labelled
from redistill.errors import InputError
from redistill.figures.questions import RANDOM
from redistill.tables.names import quoted
from redistill.tables.table import cell_text
from redistill.tables.tools.export import export_of
from redistill.tasks import cells_for
from redistill.tasks.classes import Classes


def are_examples(table: Table, schema: Schema) -> bool:
    """Tagged sentences are found by their tokens, whatever ids they have."""
    if (export := export_of(table)) and export.tagged and schema.has_tokens:
        return True
    has_ids = any(table.match(name) for name in ("id", schema.id) if name)
    return not has_ids and schema.has_inputs and all(map(table.match, schema.kinds))


def read_examples(
    table: Table, finder: RowFinder, reviewer: str
) -> tuple[list[Decision], pd.DataFrame]:
    """Return a check for each example that is one of the data's rows, and the others' cells."""
    schema = finder.dataset.schema
    label = table.match(schema.label or "label") or table.match("label") or table.match("checked")
    names = {name: table.match(name) or name for name in schema.kinds}
    if (export := export_of(table)) and export.tagged:
        if export.refusal:
            raise InputError(f"{table.name} is {export.tool}. {export.refusal}")
        label = label if label in export.questions else export.usual or min(export.questions)
        names = dict.fromkeys(names, export.tagged)
    if label is None or schema.reads_files:
        raise InputError(
            f"{table.name} needs the columns 'id' and 'label' to be used as --checked, or else "
            f"texts or values with a 'label'. Its columns are {quoted(table.columns, most=20)}."
        )
    columns = {name: table.cells(column) for name, column in names.items()}
    cells = pd.DataFrame(columns | {schema.label or "label": table.cells(label)}, dtype=object)
    try:
        rows = as_dataset(cells, schema)
    except InputError as error:
        raise InputError(str(error).replace("The DataFrame", table.name)) from None
    reader, drawn = cells_for(schema), marks_in(table, "sampled")
    for label, position in zip(rows.labels, rows.positions.tolist(), strict=True):
        if why := reader.misfit(label, rows, position):
            raise InputError(f"{table.name}, data row {position + 1}: {quoted([label])} {why}")
    own = pd.Series(finder.dataset.positions, finder.dataset.hashes.keys)
    own = own[~own.index.duplicated()].reindex(rows.hashes.keys).to_numpy()
    decisions = [
        Decision(
            LABEL,
            finder.key(int(own[row])),
            cell_text(rows.labels[row]),
            RANDOM * drawn[rows.positions[row]],
            reviewer=reviewer,
        )
        for row in np.flatnonzero(~np.isnan(own))
    ]
    return decisions, cells.iloc[rows.positions[np.isnan(own)]]


def as_dataset(cells: pd.DataFrame, schema: Schema) -> Dataset:
    reader = cells_for(schema)
    reader = reader if reader.labels_in_table else Classes(schema.classes, {}, schema.merges)
    return open_labelled(cells.fillna(""), schema, reader, ReadOptions()).finish()


def with_kept(
    folder: Path | None, new: Sequence[pd.DataFrame], schema: Schema
) -> pd.DataFrame | None:
    """Join new examples to those that a run has kept. The later label of an input stands."""
    frames = list(new)
    if folder is not None and (folder / EXAMPLES).is_file():
        frames.insert(0, pd.read_parquet(folder / EXAMPLES).astype(object))
    if not any(map(len, frames)):
        return None
    joined = pd.concat(frames, ignore_index=True)
    inputs = [name for name in joined if name != (schema.label or "label")]
    return joined.drop_duplicates(inputs, keep="last", ignore_index=True)
