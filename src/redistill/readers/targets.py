"""Reading a table's label column, and leaving out the rows that have no label."""

from collections.abc import Sequence

import numpy as np

from redistill.errors import InputError
from redistill.readers.assembly import Draft
from redistill.readers.labels import merge_spellings
from redistill.readers.names import quoted
from redistill.readers.table import Table
from redistill.readers.values import ValueReader


def take_labelled_rows(
    table: Table, draft: Draft, column: str, task: str, known: Sequence[str] = ()
) -> Table:
    """Put the labels in the draft, and return the table of the rows that have one."""
    cells = table.cells(column)
    is_kept = np.array([bool(cell.strip()) for cell in cells])
    if task == "regression":
        reader = ValueReader(table, draft.positions, {})
        targets = reader.read(column, "number")
        is_kept = ~np.isnan(targets)
        draft.labels = targets[is_kept]
        draft.warnings += reader.warnings
    else:
        draft.labels, merges = merge_spellings([c for c in cells if c.strip()], known)
        draft.notes += merges
    if not is_kept.any():
        raise InputError(f"{table.name}: the column {column!r} holds no labels. Check --label.")
    for row in np.flatnonzero(~is_kept).tolist():
        stray = f"the target {quoted([cells[row]])} is not a number"
        draft.reasons[row] = stray if cells[row].strip() else "no label"
    return table.take(draft.positions.tolist()) if draft.reasons else table
