"""An edited copy of a table in its own format, or as CSV or TSV if its name asks for that."""

import csv
import gzip
import io
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pandas as pd

from redistill.errors import InputError
from redistill.storage.atomic import replacing
from redistill.tables import delimited
from redistill.tables.edits import Edits, cells_or_blanks, only_as_csv
from redistill.tables.files import File, encoded_text
from redistill.tables.formats import FORMATS, read_bytes
from redistill.tables.names import UNNAMED, quoted
from redistill.tables.spreadsheet import as_data, for_excel, to_csv
from redistill.tables.table import Table, is_bytes
from redistill.tables.tools.export import export_of

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = {
    "csv": (),
    "excel": (".xlsx", ".xlsm", ".xls", ".ods"),
    "json": (".json",),
    "jsonl": (".jsonl",),
    "parquet": (".parquet",),
}


def write_copy(table: Table, edits: Edits, out: Path) -> list[str]:
    """Write it whole or not at all, and return what the user should know of it."""
    delimiter = new_delimiter(table, out) if table.path else _DELIMITERS.get(_suffix(out))
    if delimiter and (table.dialect.format != "csv" or export_of(table)):
        text = to_csv(_flattened(table, edits), header=not table.is_headless, delimiter=delimiter)
        _write(out, lambda copy: copy.write(for_excel(text)))
        return []
    if table.path is None:
        raise InputError(f"{table.name} is copied as text, so not as {out.name}. End it in .csv.")
    if edits.added and (
        export_of(table) or table.dialect.format not in ("csv", "json", "jsonl", "parquet")
    ):
        raise only_as_csv(table.name, "its format takes no further columns")
    file = File(table.path, read_bytes(table.path), table.dialect).unpacked()
    content = _edited(file, table, edits)
    write_as_named(table, lambda copy: copy.write(content), out)
    return file.notes


def write_as_named(table: Table, write: Callable[[IO[bytes]], Any], out: Path) -> None:
    """Have `write` give the copy as its source is stored, and change the delimiter if need be."""
    if (delimiter := new_delimiter(table, out)) is None:
        _write(out, write)
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=out.parent) as own:
        write(own)
        own.seek(0)
        _write(out, lambda copy: _delimit_anew(own, table, delimiter, copy))


def new_delimiter(table: Table, out: Path) -> str | None:
    """Return the delimiter that a name asks for, or None if the copy keeps its source's format."""
    suffix, own, dialect = _suffix(out), _suffix(table.path or out), table.dialect
    if suffix == own:
        return None
    if suffix in _DELIMITERS:
        is_kept = dialect.format == "csv" and (dialect.delimiter == "\t") == (suffix == ".tsv")
        return None if is_kept else _DELIMITERS[suffix]
    fitting = _SUFFIXES.get(dialect.format, ())
    if suffix and (suffix not in fitting or own in fitting):
        endings = dict.fromkeys([own or next(iter(fitting), ".csv"), *_DELIMITERS])
        raise InputError(
            f"The copy of {table.name} keeps its format, so it cannot be {out.name}. "
            f"End --out in {' or '.join(endings)}."
        )
    return None


def copy_suffix(source: Path) -> str:
    """Return how the name of a copy of this file or folder may end."""
    is_packed = source.suffix.lower() == ".gz"
    suffix = "".join(source.suffixes[-1 - is_packed :]) if source.is_file() else ""
    return ".csv" if suffix.lower() in (".xls", ".ods", ".xlsb") else suffix


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _write(out: Path, write: Callable[[Any], Any]) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial, partial.open("wb") as file:
        if out.suffix.lower() != ".gz":
            write(file)
            return
        with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
            write(packed)


def _edited(file: File, table: Table, edits: Edits) -> bytes:
    dialect, export = table.dialect, export_of(table)
    form = next(form for form in FORMATS if dialect.format in form.names)
    file = file if form.magic else file.decoded(dialect.encoding)
    for step in export.stored_edits(table, edits) if export else [edits]:
        edited = form.edit(file, export.stored if export else table, step)
        file = (
            replace(file, content=edited)
            if isinstance(edited, bytes)
            else replace(file, text=edited)
        )
    return file.content if form.magic else encoded_text("\ufeff" * dialect.bom + file.text, table)


def _delimit_anew(own: Any, table: Table, delimiter: str, copy: Any) -> None:
    dialect = table.dialect
    lines = io.TextIOWrapper(own, dialect.encoding, newline="")
    start = "".join(line for _, line in zip(range(20), lines, strict=False)).removeprefix("\ufeff")
    start = start[delimited.find_delimiter(start, (), dialect.rules)[1] :]
    is_spaced = delimited.has_spaces_after_delimiters(start, dialect)
    every = chain(delimited.lines_of(start), lines)
    text = io.TextIOWrapper(copy, dialect.encoding, newline="")
    text.write("\ufeff" * dialect.bom)
    with delimited.long_cells_allowed():
        records = filter(None, delimited.records_of(every, table.name, dialect, is_spaced))
        csv.writer(text, delimiter=delimiter).writerows(records)
    text.detach()


def _flattened(table: Table, edits: Edits) -> pd.DataFrame:
    if files := [name for name, values in table.columns.items() if is_bytes(values)]:
        raise InputError(
            f"{table.name} holds files' bytes in {quoted(files)}, which text cannot. "
            "End --out in .parquet."
        )
    columns = {name: table.cells(name) for name in table.columns}
    old = cells_or_blanks(table, edits.column)
    columns[edits.column] = [
        edits.typed.get(row, old[edits.copied.get(row, row)]) for row in range(len(old))
    ]
    if added := edits.added:
        cells = zip(*map(added.cells, range(len(old))), strict=True)
        columns |= dict(zip(added.names, map(list, cells), strict=True))
    frame = pd.DataFrame(columns, dtype=object).drop(index=list(edits.removed))
    frame = frame.map(as_data) if table.dialect.rules.escapes_only_formulas else frame
    blank = next((name for name in columns if name.startswith(UNNAMED)), None)
    return frame.rename(columns={blank: ""})
