"""What a person needs to see of a row to judge its label."""

from pathlib import Path
from typing import Any

import numpy as np

from redistill.data import Dataset
from redistill.inputs.kinds import infer_kind
from redistill.inputs.values import ValueReader
from redistill.runs.examples import spell
from redistill.runs.reopening import Reopened

_SHOWN_AS_THEY_ARE = ("text", "image")


class Contents:
    """The rows' inputs or, as embeddings tell a person nothing, their table's cells."""

    def __init__(self, run: Reopened, dataset: Dataset) -> None:
        self._columns = {
            name: (kind, dataset.inputs[name])
            for name, kind in dataset.schema.kinds.items()
            if kind != "embedding"
        }
        if run.pictures is not None:
            self._columns["picture"] = ("image", [run.pictures[at] for at in dataset.positions])
        elif not self._columns and dataset.source.kind == "table":
            self._columns = _table_columns(run, dataset)

    def texts(self, row: int) -> dict[str, str]:
        return self._of(row, "text")

    def pictures(self, row: int) -> dict[str, Path | bytes]:
        return self._of(row, "image")

    def values(self, row: int) -> dict[str, str]:
        return {
            name: spell(values[row], kind)
            for name, (kind, values) in self._columns.items()
            if kind not in _SHOWN_AS_THEY_ARE
        }

    def cells(self, row: int) -> dict[str, str]:
        """Return all that fits in a spreadsheet, with each picture as its path."""
        paths = {
            name: str(path) for name, path in self.pictures(row).items() if isinstance(path, Path)
        }
        return self.texts(row) | paths | self.values(row)

    def _of(self, row: int, wanted: str) -> dict[str, Any]:
        return {
            name: values[row] for name, (kind, values) in self._columns.items() if kind == wanted
        }


def _table_columns(run: Reopened, dataset: Dataset) -> dict[str, tuple[str, Any]]:
    table = run.table_of(dataset)
    hidden = {dataset.schema.label, *map(table.match, run.options.ignore)}
    reader = ValueReader(table, np.asarray(dataset.positions), {})
    kinds = {name: infer_kind(table, name) for name in table.columns if name not in hidden}
    return {
        name: (kind, reader.read(name, kind))
        if kind in _SHOWN_AS_THEY_ARE
        else ("category", table.cells(name))
        for name, kind in kinds.items()
        if name != dataset.schema.id or kind == "image"
    }
