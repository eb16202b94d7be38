"""An edited copy of a table in its own format, or as plain CSV if its name asks for that."""

import gzip
from pathlib import Path

import pandas as pd

from redistill.errors import InputError
from redistill.runs.observer import Observer
from redistill.storage.atomic import write_whole
from redistill.tables.decoding import decode, unpack
from redistill.tables.edit_delimited import edit_delimited
from redistill.tables.edit_objects import edit_json
from redistill.tables.edit_parquet import edit_parquet
from redistill.tables.edit_workbooks import edit_workbook
from redistill.tables.edits import Edits, cells_or_blanks
from redistill.tables.formats import read_bytes
from redistill.tables.names import UNNAMED
from redistill.tables.spreadsheet import write_csv
from redistill.tables.table import Table

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".parquet"}


def write_copy(table: Table, edits: Edits, out: Path, observer: Observer) -> None:
    """Write it whole or not at all."""
    assert table.path is not None
    suffix, own = _suffix(out), _suffix(table.path)
    is_converted = out.suffix.lower() == ".csv" and table.dialect.format != "csv"
    is_csv = suffix == ".csv" and (is_converted or table.dialect.format == "csv")
    if suffix != own and suffix in _TABLE_SUFFIXES and not is_csv:
        raise InputError(
            f"The copy of {table.name} keeps its format, so it cannot be {out.name}. "
            f"End --out in {own or '.csv'}."
        )
    if is_converted:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(out, _flattened(table, edits))
        return
    content = _edited(table, edits, observer)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, gzip.compress(content, mtime=0) if out.suffix.lower() == ".gz" else content)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _edited(table: Table, edits: Edits, observer: Observer) -> bytes:
    assert table.path is not None
    dialect, content = table.dialect, read_bytes(table.path)
    content = unpack(content, table.name) if dialect.gzip else content
    if dialect.format == "excel":
        return edit_workbook(content, table, edits, observer)
    if dialect.format == "parquet":
        return edit_parquet(content, table, edits)
    edit = edit_delimited if dialect.format == "csv" else edit_json
    text = "\ufeff" * dialect.bom + edit(decode(content, table.name).text, table, edits)
    try:
        return text.encode(dialect.encoding or "utf-8")
    except UnicodeEncodeError as error:
        raise InputError(
            f"{table.name} is in {dialect.encoding}, which lacks the {text[error.start]!r} of a "
            "new class. Save it as UTF-8 and export again."
        ) from error


def _flattened(table: Table, edits: Edits) -> pd.DataFrame:
    columns = {name: table.cells(name) for name in table.columns}
    old = cells_or_blanks(table, edits.column)
    columns[edits.column] = [
        edits.typed.get(row, old[edits.copied.get(row, row)]) for row in range(len(old))
    ]
    frame = pd.DataFrame(columns, dtype=object).drop(index=list(edits.removed))
    blank = next((name for name in columns if name.startswith(UNNAMED)), None)
    return frame.rename(columns={blank: ""})
