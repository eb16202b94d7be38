"""A run's changes, as edits to the cells of its table."""

import json
from pathlib import Path

from redistill.arrays import Labels
from redistill.data import Dataset, Table
from redistill.data.label_sets import listed, names_in
from redistill.data.targets import merge_labels
from redistill.runs.export.changes import Change
from redistill.runs.fitting import labels_of
from redistill.runs.observer import Observer
from redistill.tables.copies import write_copy
from redistill.tables.edits import Edits, cells_or_blanks, decimal_mark


def copy_table(
    table: Table, dataset: Dataset, changes: list[Change], out: Path, observer: Observer
) -> None:
    assert table.path is not None
    write_copy(table, _edits(table, dataset, changes), out, observer)
    is_elsewhere = out.resolve().parent != table.path.resolve().parent
    if is_elsewhere and "image" in dataset.schema.kinds.values():
        observer.warn(
            "The pictures' paths are copied as they are: relative ones need the source's folder."
        )


def written_labels(table: Table, dataset: Dataset) -> Labels:
    """Return the label that the table itself has for each row of the dataset."""
    if dataset.votes is None:
        return labels_of(dataset)
    cells = cells_or_blanks(table, dataset.schema.label or "")
    return merge_labels([cells[at] for at in dataset.positions], dataset.schema.classes)[0]


def _edits(table: Table, dataset: Dataset, changes: list[Change]) -> Edits:
    column, positions = dataset.schema.label or "", dataset.positions.tolist()
    cells = cells_or_blanks(table, column)
    holders = {
        label: at
        for label, at in zip(labels_of(dataset), positions, strict=True)
        if label and cells[at] == label
    }
    mark = decimal_mark(table, column) if dataset.schema.task == "regression" else "."
    separator = dataset.schema.separator
    are_lists = separator is not None and any(listed(cell) is not None for cell in cells)

    def typed(label: str | float) -> str:
        if separator and are_lists:
            return json.dumps(names_in(str(label), separator), ensure_ascii=False)
        return str(label).replace(".", mark)

    after = {positions[change.row]: change.after for change in changes}
    return Edits(
        column,
        copied={at: holders[label] for at, label in after.items() if label in holders},
        typed={
            at: typed(label)
            for at, label in after.items()
            if label is not None and label not in holders
        },
        removed={at for at, label in after.items() if label is None},
        are_lists=are_lists,
    )
