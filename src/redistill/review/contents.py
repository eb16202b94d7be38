"""What a person needs to see of a row to judge its label."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from redistill.data import Dataset, Table
from redistill.inputs import (
    CATEGORY,
    PICTURE,
    UNUSED,
    InputKind,
    ValueReader,
    infer_kind,
    kind_named,
)
from redistill.report.examples import shorten
from redistill.runs.reopening import Reopened


class Contents:
    """The rows' inputs or, as embeddings tell a person nothing, their table's cells."""

    def __init__(
        self, dataset: Dataset, kinds: Mapping[str, InputKind], table: Table | None = None
    ) -> None:
        self._columns = {
            name: (kind, dataset.inputs[name])
            if table is None
            else _cells(table, name, kind, dataset)
            for name, kind in kinds.items()
        }

    @classmethod
    def of(
        cls,
        run: Reopened,
        dataset: Dataset,
        kinds: Mapping[str, InputKind] | None = None,
        table: Table | None = None,
    ) -> "Contents":
        """A caller may have the `shown_kinds` at hand, and a `table` of these rows' cells."""
        kinds = shown_kinds(run) if kinds is None else kinds
        are_inputs = kinds.keys() <= dataset.schema.kinds.keys()
        if table is None and not are_inputs and run.draft.source is not None:
            table = run.draft.source.take(dataset.positions, list(kinds))
        contents = cls(dataset, kinds, table)
        if run.pictures is not None:
            contents._columns["picture"] = PICTURE, [run.pictures[at] for at in dataset.positions]
        return contents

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


def shown_kinds(run: Reopened) -> dict[str, InputKind]:
    """Return the columns that a person sees."""
    schema, source = run.finder.dataset.schema, run.draft.source
    kinds = {name: kind for name, kind in schema.input_kinds.items() if kind.shown_as}
    if kinds or source is None or run.pictures is not None:
        return kinds
    table = source.sample
    hidden = {schema.label, *map(table.match, run.options.ignore)}
    for name in (name for name in table.columns if name not in hidden):
        kind = CATEGORY if (found := infer_kind(table, name)) in UNUSED else kind_named(found)
        if name != schema.id or kind.in_files:
            kinds[name] = kind
    return kinds


def _cells(table: Table, name: str, kind: InputKind, dataset: Dataset) -> tuple[InputKind, Any]:
    if kind.shown_as == "value":
        return CATEGORY, table.cells(name)
    return kind, ValueReader(table, dataset.positions, {}).read(name, kind.name)
