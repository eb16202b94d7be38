"""Opening a table, whose format is told by its content and not by its extension."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from redistill.errors import InputError
from redistill.storage.reading_rules import CURRENT_RULES, ReadingRules
from redistill.tables.conll import CONLL
from redistill.tables.delimited import DELIMITED, lines_of
from redistill.tables.fasttext import FASTTEXT
from redistill.tables.files import File
from redistill.tables.frames import is_frame, read_frame
from redistill.tables.limits import MAX_CELL_CHARACTERS, cell_too_long
from redistill.tables.names import FAMILIAR_NAMES, name_key
from redistill.tables.objects import JSON, table_from_objects
from redistill.tables.parquet import PARQUET
from redistill.tables.table import Dialect, Table, is_text
from redistill.tables.tools import as_items
from redistill.tables.workbooks import WORKBOOK

# The first that knows a file reads it.
FORMATS = (WORKBOOK, PARQUET, JSON, FASTTEXT, CONLL, DELIMITED)

_UNREAD_BYTES = {
    b"\xff\xff\xff\xff": "an Arrow stream",
    b"ARROW1": "an Arrow or Feather file",
    b"SQLite format 3": "an SQLite database",
    b"\x89HDF": "an HDF5 file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
}
_UNREAD_TEXTS = {
    r"(?i)(?:\s*+%.*+)*+\s*+@relation\s": "in Weka's format, ARFF",
    r"[+-]?[\d.,]++(?: ++\d++:[\d.eE+-]++){2,} *+[\r\n]": "in LIBSVM's format",
}


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What is known of a table before it is read. What is None is found from its content."""

    expect: Sequence[str | None] = ()  # Columns that the caller will look for.
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    rules: ReadingRules = CURRENT_RULES
    pictures: Path | None = None

    @property
    def familiar(self) -> frozenset[str]:
        """The keys of names that help to find the header's row and sheet."""
        return FAMILIAR_NAMES | {name_key(str(name)) for name in self.expect if name}

    @property
    def dialect(self) -> Dialect:
        return Dialect("csv", has_header=self.header, rules=self.rules)


def read_table(data: Any, **known: Any) -> Table:
    """Read a file, a DataFrame or a list of dictionaries, with every cell as it was typed.

    The keywords are the fields of `Hints`. A labelling tool's export gives a row for each item.
    """
    hints = Hints(**known)
    if is_frame(data):
        if not hasattr(data, "__len__") and hasattr(data, "features"):
            raise InputError(
                "A stream of rows cannot be read. Pass Dataset.from_list(list(stream))."
            )
        table = read_frame(data, hints.rules)
    elif (path := as_path(data)) is not None:
        table = _read_file(path, hints)
    elif isinstance(data, list | tuple):
        table = table_from_objects(data, "The list", Dialect("memory", rules=hints.rules))
    else:
        raise InputError(
            f"Data of type {type(data).__name__} cannot be read. Pass a path, a DataFrame "
            "or a list of dictionaries."
        )
    _check_cell_lengths(table)
    return as_items(replace(table, pictures=hints.pictures), hints.expect)


def refuse_unread_format(file: File) -> None:
    """Name a format that would otherwise be taken for delimited text."""
    names = [name for magic, name in _UNREAD_BYTES.items() if file.content.startswith(magic)]
    names += [name for start, name in _UNREAD_TEXTS.items() if re.match(start, file.text)]
    if names and file.dialect.rules.refuses_other_formats:
        raise InputError(
            f"{file.name} is {names[0]}, which is not read. Save it as CSV, Parquet or JSON Lines."
        )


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


def _read_file(path: Path, hints: Hints) -> Table:
    file = File(path, read_bytes(path), hints.dialect, hints.familiar, hints.sheet)
    digest = hashlib.sha256(file.content)
    file = file.unpacked()
    if file.content.startswith(b"\x93NUMPY"):
        raise InputError(
            f"{path} holds an array, not a table. Pass the file of labels as the data, and this "
            "one as --features."
        )
    form = next((form for form in FORMATS if file.content.startswith(form.magic)), None)
    if form is None:
        refuse_unread_format(file)
        file = file.decoded(hints.encoding)
        refuse_unread_format(file)
        form = next(form for form in FORMATS if form.recognises(file))
    table = form.read(file)
    if table.dialect.format not in ("csv", "excel"):  # The others always name their columns.
        table = replace(table, dialect=replace(table.dialect, has_header=True))
    digest.update(repr(table.dialect.sheet).encode())
    notes = (*file.notes, *table.notes)
    return replace(table, path=path.absolute(), notes=notes, checksum=digest.hexdigest()[:32])


def _check_cell_lengths(table: Table) -> None:
    for column, values in table.columns.items():
        if values.nbytes > MAX_CELL_CHARACTERS and is_text(values):
            row = pc.index(pc.greater(pc.utf8_length(values), MAX_CELL_CHARACTERS), True).as_py()
            if row >= 0:
                raise cell_too_long(f"{table.name}, data row {row + 1}, column {column!r}")
