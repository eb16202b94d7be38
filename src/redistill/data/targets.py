"""Reading a table's label column."""

import re
from collections.abc import Sequence

import numpy as np

from redistill.arrays import Labels
from redistill.data.assembly import Draft
from redistill.data.dataset import has_label
from redistill.data.label_sets import merge_sets
from redistill.data.labels import merge_spellings
from redistill.errors import InputError
from redistill.inputs.values import ValueReader
from redistill.tables.names import quoted
from redistill.tables.numbers import is_missing, possible_marks
from redistill.tables.table import Table

_FOOTER_ROWS = 3
_TOTAL = re.compile(r"\s*((grand )?totale?s?|sum(me|a)?|gesamt|average|mean):?\s*", re.IGNORECASE)


def take_labels(
    table: Table,
    draft: Draft,
    column: str,
    task: str,
    *,
    separator: str | None = None,
    known: Sequence[str] = (),
    keep_unlabelled: bool,
) -> Table:
    """Put the labels in the draft, and return the table of the rows that are kept."""
    cells = table.cells(column)
    if task == "regression":
        reader = ValueReader(table, draft.positions, {})
        labels: Labels = reader.read(column, "number")
        draft.warnings += reader.warnings
    else:
        labels, merges = (
            merge_sets(cells, separator, known) if separator else merge_labels(cells, known)
        )
        draft.notes += merges
    if not has_label(labels).any():
        raise InputError(f"{table.name}: the column {column!r} holds no labels. Check --label.")
    for row in np.flatnonzero(~has_label(labels)).tolist():
        if task == "regression" and not is_missing(cells[row]):
            draft.reasons[row] = f"the target {quoted([cells[row]])} is not a number"
        elif not (keep_unlabelled or separator):
            draft.reasons[row] = "no label"
        elif row >= len(table) - _FOOTER_ROWS and _is_total(table, row):
            draft.reasons[row] = "a row of totals"
    draft.labels = labels[draft.positions]
    return table.take(draft.positions.tolist()) if draft.reasons else table


def _is_total(table: Table, row: int) -> bool:
    """Whether a row sums up the numbers above it, as a sheet's last often does."""
    last = table.take([row])
    cells = [last.cells(column)[0] for column in last.columns]
    return any(map(_TOTAL.fullmatch, cells)) and any(map(possible_marks, cells))


def merge_labels(cells: Sequence[str], known: Sequence[str] = ()) -> tuple[Labels, list[str]]:
    """Merge the spellings of each class, and leave an empty cell as no label."""
    is_filled = np.array([bool(cell.strip()) for cell in cells], dtype=bool)
    labels = np.full(len(cells), "", dtype=object)
    labels[is_filled], merges = merge_spellings([cell for cell in cells if cell.strip()], known)
    return labels, merges
