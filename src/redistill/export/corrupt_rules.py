"""The files that say which class may flip to which: a hierarchy, or a matrix of chances."""

from pathlib import Path

import numpy as np

from redistill.arrays import Floats
from redistill.data import read_table
from redistill.data.labels import merge_spellings
from redistill.errors import InputError
from redistill.inputs import ValueReader
from redistill.tables.names import quoted


def read_hierarchy(path: Path, classes: list[str], encoding: str | None) -> dict[str, str]:
    """Read the columns `class` and `group`, or else the first two."""
    table = read_table(path, expect=["class", "group"], encoding=encoding)
    if len(table.columns) < 2:
        raise InputError(f"{path} needs two columns, with the header class,group.")
    member, group = table.match("class"), table.match("group")
    if member is None or group is None:
        member, group = list(table.columns)[:2]
    groups: dict[str, str] = {}
    names = merge_spellings(table.cells(member), classes)[0]
    for row, (name, cell) in enumerate(zip(names, table.cells(group), strict=True), start=1):
        if cell.strip() and groups.setdefault(name, cell.strip()) != cell.strip():
            raise InputError(f"{path}, data row {row}: {name!r} has a second group. Keep one.")
    if missing := [name for name in classes if name not in groups]:
        raise InputError(
            f"{path} has no group for {quoted(missing)}. Give it the header class,group and a "
            "row for each class."
        )
    return groups


def read_matrix(path: Path, classes: list[str], encoding: str | None) -> Floats:
    """Read a row for each true class, named in the first column, and a column for each label."""
    table = read_table(path, expect=["class"], encoding=encoding, header=True)
    first, *others = table.columns
    rows = _places(table.cells(first), classes, f"{path} needs one row")
    columns = _places(others, classes, f"{path} needs, after the rows' names, one column")
    reader = ValueReader(table, np.arange(len(table)), {})
    return np.column_stack([reader.read(others[column], "number") for column in columns])[rows]


def _places(cells: list[str], classes: list[str], need: str) -> list[int]:
    names = merge_spellings(cells, classes)[0].tolist()
    if odd := [name for name in {*names, *classes} if names.count(name) != classes.count(name)]:
        raise InputError(
            f"{need} for each class of the data, and no other. Check {quoted(sorted(odd))}."
        )
    return [names.index(name) for name in classes]
