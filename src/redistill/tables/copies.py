"""An edited copy of a table in its own format, or as plain CSV if its name asks for that."""

import gzip
from pathlib import Path

import pandas as pd

from redistill.errors import InputError
from redistill.storage.atomic import write_whole
from redistill.tables.edits import Edits, cells_or_blanks
from redistill.tables.files import File, encoded_text
from redistill.tables.formats import FORMATS, read_bytes
from redistill.tables.names import UNNAMED
from redistill.tables.spreadsheet import write_csv
from redistill.tables.table import Table

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".parquet"}


def write_copy(table: Table, edits: Edits, out: Path) -> list[str]:
    """Write it whole or not at all, and return what the user should know of it."""
    assert table.path is not None
    require_suffix(table, out)
    if _is_converted(table, out):
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(out, _flattened(table, edits))
        return []
    file = File(table.path, read_bytes(table.path), table.dialect).unpacked()
    content = _edited(file, table, edits)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, gzip.compress(content, mtime=0) if out.suffix.lower() == ".gz" else content)
    return file.notes


def require_suffix(table: Table, out: Path) -> None:
    suffix, own = _suffix(out), _suffix(table.path or out)
    is_csv = suffix == ".csv" and (_is_converted(table, out) or table.dialect.format == "csv")
    if suffix != own and suffix in _TABLE_SUFFIXES and not is_csv:
        raise InputError(
            f"The copy of {table.name} keeps its format, so it cannot be {out.name}. "
            f"End --out in {own or '.csv'}."
        )


def _is_converted(table: Table, out: Path) -> bool:
    return out.suffix.lower() == ".csv" and table.dialect.format != "csv"


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _edited(file: File, table: Table, edits: Edits) -> bytes:
    dialect = table.dialect
    form = next(form for form in FORMATS if dialect.format in form.names)
    edited = form.edit(file if form.magic else file.decoded(dialect.encoding), table, edits)
    if isinstance(edited, bytes):
        return edited
    return encoded_text("\ufeff" * dialect.bom + edited, table)


def _flattened(table: Table, edits: Edits) -> pd.DataFrame:
    columns = {name: table.cells(name) for name in table.columns}
    old = cells_or_blanks(table, edits.column)
    columns[edits.column] = [
        edits.typed.get(row, old[edits.copied.get(row, row)]) for row in range(len(old))
    ]
    frame = pd.DataFrame(columns, dtype=object).drop(index=list(edits.removed))
    blank = next((name for name in columns if name.startswith(UNNAMED)), None)
    return frame.rename(columns={blank: ""})
