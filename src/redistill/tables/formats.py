"""Opening a table, whose format is told by its content and not by its extension."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from redistill.errors import InputError
from redistill.tables.delimited import DELIMITED, lines_of
from redistill.tables.files import File
from redistill.tables.frames import is_frame, read_frame
from redistill.tables.limits import MAX_CELL_CHARACTERS, cell_too_long
from redistill.tables.names import FAMILIAR_NAMES, name_key
from redistill.tables.objects import JSON, table_from_objects
from redistill.tables.parquet import PARQUET
from redistill.tables.table import Dialect, Table, is_numeric
from redistill.tables.workbooks import WORKBOOK

FORMATS = (WORKBOOK, PARQUET, JSON, DELIMITED)  # The first that knows a file reads it.


def read_table(
    data: Any, *, sheet: str | None = None, expect: Iterable[str] = (), encoding: str | None = None
) -> Table:
    """Read a file, a DataFrame or a list of dictionaries, with every cell as it was typed.

    `expect` names columns that the caller will look for, which helps to find the header's row
    and sheet. The `encoding` of a text file is detected unless it is given.
    """
    if is_frame(data):
        table = read_frame(data)
    elif (path := as_path(data)) is not None:
        familiar = FAMILIAR_NAMES | {name_key(str(name)) for name in expect}
        table = _read_file(path, sheet, familiar, encoding)
    elif isinstance(data, list | tuple):
        table = table_from_objects(data, "The list", Dialect("memory"))
    else:
        raise InputError(
            f"Data of type {type(data).__name__} cannot be read. Pass a path, a pandas DataFrame "
            "or a list of dictionaries."
        )
    _check_cell_lengths(table)
    return table


def as_path(data: Any) -> Path | None:
    """Return the path that `data` is, if it is one. It must exist."""
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(data))  # noqa: PTH111 (Path's own raises on an unknown user)
    if not os.path.exists(path):  # noqa: PTH110 (Path's own raises on a name that is too long)
        raise InputError(f"{data} does not exist. Check the path.")
    return path


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def read_lines(path: Path, column: str, encoding: str | None = None) -> list[str] | None:
    """Return the lines of a .txt file, unless its first is a header that names `column`."""
    if path.suffix.lower() != ".txt":
        return None
    lines = list(lines_of(File(path, read_bytes(path), Dialect("csv")).decoded(encoding).text))
    names = {name_key(cell.strip('"\r\n')) for cell in re.split("[\t,;|]", "".join(lines[:1]))}
    return None if name_key(column) in names else lines


def _read_file(
    path: Path, sheet: str | None, familiar: Collection[str], encoding: str | None
) -> Table:
    file = File(path, read_bytes(path), Dialect("csv"), familiar)
    digest = hashlib.sha256(file.content)
    file = file.unpacked()
    if file.content.startswith(b"\x93NUMPY"):
        raise InputError(
            f"{path} holds an array, not a table. Pass the file of labels as the data, and this "
            "one as --features."
        )
    form = next((form for form in FORMATS if file.content.startswith(form.magic)), None)
    if form is None:
        file = file.decoded(encoding)
        form = next(form for form in FORMATS if form.recognises(file))
    table = form.read(replace(file, sheet=sheet))
    digest.update(repr(table.dialect.sheet).encode())
    notes = (*file.notes, *table.notes)
    return replace(table, path=path.absolute(), notes=notes, checksum=digest.hexdigest()[:32])


def _check_cell_lengths(table: Table) -> None:
    for column, values in table.columns.items():
        if values.nbytes > MAX_CELL_CHARACTERS and not is_numeric(values):
            row = pc.index(pc.greater(pc.utf8_length(values), MAX_CELL_CHARACTERS), True).as_py()
            if row >= 0:
                raise cell_too_long(f"{table.name}, data row {row + 1}, column {column!r}")
