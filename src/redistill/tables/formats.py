"""Opening a table, whose format is told by its content and not by its extension."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from redistill.errors import InputError
from redistill.tables.decoding import decode, unpack
from redistill.tables.delimited import read_delimited
from redistill.tables.frames import is_frame, read_frame, read_parquet
from redistill.tables.limits import MAX_CELL_CHARACTERS, cell_too_long
from redistill.tables.names import FAMILIAR_NAMES, name_key
from redistill.tables.objects import looks_like_json, read_json, table_from_objects
from redistill.tables.table import Dialect, Table, is_numeric
from redistill.tables.workbooks import read_workbook

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


def read_table(data: Any, *, sheet: str | None = None, expect: Iterable[str] = ()) -> Table:
    """Read a file, a DataFrame or a list of dictionaries, with every cell as it was typed.

    `expect` names columns that the caller will look for, which helps to find the header's row
    and sheet.
    """
    if is_frame(data):
        table = read_frame(data)
    elif (path := as_path(data)) is not None:
        familiar = FAMILIAR_NAMES | {name_key(str(name)) for name in expect}
        digest = hashlib.sha256()
        table = _read_file(path, sheet, familiar, digest.update)
        digest.update(repr(table.dialect.sheet).encode())
        table = replace(table, path=path.absolute(), checksum=digest.hexdigest()[:32])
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


def _read_file(
    path: Path, sheet: str | None, familiar: Collection[str], watch: Callable[[bytes], None]
) -> Table:
    name, content = str(path), read_bytes(path)
    watch(content)
    is_packed = content.startswith(b"\x1f\x8b")
    content = unpack(content, name) if is_packed else content
    if content.startswith(_WORKBOOK_STARTS):
        return read_workbook(content, name, sheet, familiar)
    if content.startswith(b"PAR1\x15"):
        return read_parquet(content, name, Dialect("parquet", gzip=is_packed))
    if content.startswith(b"\x93NUMPY"):
        raise InputError(
            f"{name} holds an array, not a table. Pass the file of labels as the data, and this "
            "one as --features."
        )
    decoded = decode(content, name)
    del content
    dialect = Dialect("csv", is_packed, decoded.encoding, decoded.bom)
    is_named_json = _JSON_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:])
    if looks_like_json(decoded.text) or (is_named_json and decoded.text.strip()):
        table = read_json(decoded.text, name, dialect)
    else:
        table = read_delimited(decoded.text, name, dialect, familiar)
    if not decoded.is_guess:
        return table
    guess = (
        f"{name} is not UTF-8, and was read as {decoded.encoding}. If its letters look wrong, "
        "save it as UTF-8."
    )
    return replace(table, notes=(guess, *table.notes))


def _check_cell_lengths(table: Table) -> None:
    for column, values in table.columns.items():
        if values.nbytes > MAX_CELL_CHARACTERS and not is_numeric(values):
            row = pc.index(pc.greater(pc.utf8_length(values), MAX_CELL_CHARACTERS), True).as_py()
            if row >= 0:
                raise cell_too_long(f"{table.name}, data row {row + 1}, column {column!r}")
