"""What a person needs to see of a row to judge its label."""

from pathlib import Path
from typing import Any

from redistill.data import Dataset, Source
from redistill.inputs import (
    CATEGORY,
    PICTURE,
    UNUSED,
    InputKind,
    ValueReader,
    infer_kind,
    kind_named,
)
from redistill.runs.examples import shorten
from redistill.runs.reopening import Reopened


class Contents:
    """The rows' inputs or, as embeddings tell a person nothing, their table's cells."""

    def __init__(self, run: Reopened, dataset: Dataset) -> None:
        kinds = dataset.schema.input_kinds
        self._columns = {n: (kind, dataset.inputs[n]) for n, kind in kinds.items() if kind.shown_as}
        if run.pictures is not None:
            self._columns["picture"] = (PICTURE, [run.pictures[at] for at in dataset.positions])
        elif not self._columns and run.draft.source is not None:
            self._columns = _table_columns(run, run.draft.source, dataset)

    def texts(self, row: int) -> dict[str, str]:
        return self._of(row, "text")

    def pictures(self, row: int) -> dict[str, Path | bytes]:
        return self._of(row, "picture")

    def values(self, row: int) -> dict[str, str]:
        return {name: shorten(value) for name, value in self._of(row, "value").items()}

    def cells(self, row: int) -> dict[str, str]:
        """Return all that fits in a spreadsheet, with each picture as its path."""
        paths = {
            name: str(path) for name, path in self.pictures(row).items() if isinstance(path, Path)
        }
        return self.texts(row) | paths | self.values(row)

    def _of(self, row: int, form: str) -> dict[str, Any]:
        return {
            name: kind.preview(values[row])
            for name, (kind, values) in self._columns.items()
            if kind.shown_as == form
        }


def _table_columns(
    run: Reopened, source: Source, dataset: Dataset
) -> dict[str, tuple[InputKind, Any]]:
    table, columns = source.take(dataset.positions), dict[str, tuple[InputKind, Any]]()
    hidden = {dataset.schema.label, *map(table.match, run.options.ignore)}
    reader = ValueReader(table, dataset.positions, {})
    for name in (name for name in table.columns if name not in hidden):
        kind = CATEGORY if (found := infer_kind(table, name)) in UNUSED else kind_named(found)
        if name != dataset.schema.id or kind.in_files:
            is_plain = kind.shown_as == "value"
            columns[name] = (
                (CATEGORY, table.cells(name)) if is_plain else (kind, reader.read(name, found))
            )
    return columns
