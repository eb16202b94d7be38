"""Write a table again as it was found, with some cells of one column changed."""

import csv
import gzip
import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from redistill.errors import InputError
from redistill.readers import Dialect, Table
from redistill.readers.decoding import decode, unpack
from redistill.readers.delimited import lines_of
from redistill.readers.formats import read_bytes
from redistill.readers.names import UNNAMED
from redistill.readers.numbers import evident_mark
from redistill.readers.table import cell_text

_PLAIN_CSV = Dialect("csv", encoding="utf-8", delimiter=",", line_end="\n")
_FORMATS_BY_SUFFIX = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], ("excel",)),
    **dict.fromkeys([".json", ".jsonl"], ("json", "jsonl")),
    ".parquet": ("parquet",),
}


@dataclass(frozen=True)
class Changes:
    """New cells for some rows of `column`."""

    column: str
    copied: dict[int, int]  # A row, and the row whose original cell it gets.
    numbers: dict[int, float]

    def apply(self, cells: list[Any], spell: Callable[[float], Any] = float) -> list[Any]:
        changed = [cells[self.copied.get(row, row)] for row in range(len(cells))]
        for row, number in self.numbers.items():
            changed[row] = spell(number)
        return changed


def write_copy(table: Table, out: Path, changes: Changes) -> None:
    """Write the copy whole or not at all, in the source's format or, by its name, as CSV."""
    dialect = table.dialect
    misnamed = dialect.format not in _FORMATS_BY_SUFFIX.get(out.suffix.lower(), [dialect.format])
    if dialect.format != "csv" and out.suffix.lower() == ".csv":
        content = _delimited(table, changes, _PLAIN_CSV)
    elif dialect.format == "excel" or misnamed:
        raise InputError(
            f"The copy of {table.name} cannot be written as {out.name}. Use a .csv name."
        )
    elif dialect.format == "csv":
        content = _delimited(table, changes, dialect)
    else:
        content = (_parquet if dialect.format == "parquet" else _json)(table, changes)
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(gzip.compress(content, mtime=0) if out.suffix == ".gz" else content)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def _delimited(table: Table, changes: Changes, dialect: Dialect) -> bytes:
    columns = {name: table.cells(name) for name in table.columns}
    mark = evident_mark(columns[changes.column]) if changes.numbers else None
    columns[changes.column] = changes.apply(
        columns[changes.column], lambda number: f"{number:.12g}".replace(".", mark or ".")
    )
    header = ["" if name.startswith(UNNAMED) else name for name in columns]
    records = [header, *zip(*columns.values(), strict=True)]
    lines = (_line(record, dialect) + (dialect.line_end or "\n") for record in records)
    return _encoded("".join(lines), dialect)


def _line(record: Any, dialect: Dialect) -> str:
    delimiter, buffer = dialect.delimiter or ",", io.StringIO(newline="")
    if not dialect.quoted:
        return delimiter.join(record)
    # With CRLF as its line end, the writer quotes a cell that holds either character.
    csv.writer(buffer, delimiter=delimiter).writerow(record)
    return buffer.getvalue().removesuffix("\r\n")


def _parquet(table: Table, changes: Changes) -> bytes:
    stored, sink = parquet.read_table(pa.BufferReader(_source(table))), io.BytesIO()
    place = _place(table, stored.column_names, changes.column)
    column = stored.column(place)
    if changes.numbers:
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        cells = (column if is_text else column.cast(pa.float64(), safe=False)).to_pylist()
        column = pa.array(changes.apply(cells, repr if is_text else float))
    else:
        column = column.take(changes.apply(list(range(len(column)))))
    parquet.write_table(stored.set_column(place, stored.column_names[place], column), sink)
    return sink.getvalue()


def _json(table: Table, changes: Changes) -> bytes:
    text, line_end = decode(_source(table), table.name).text, table.dialect.line_end or "\n"
    try:
        documents = [json.loads(text, strict=False)]
    except ValueError:
        documents = [json.loads(line, strict=False) for line in lines_of(text) if line.strip()]
    rows = documents if table.dialect.format == "jsonl" else documents[0]
    if isinstance(rows, dict):
        (rows,) = (v for v in rows.values() if v and isinstance(v, list) and type(v[0]) is dict)
    fields = list({field: None for row in rows for field in row})
    field = fields[_place(table, fields, changes.column)]
    cells = changes.apply([row.get(field) for row in rows])
    for row in [*changes.copied, *changes.numbers]:
        rows[row][field] = cells[row]
    lines = (json.dumps(document, ensure_ascii=False) + line_end for document in documents)
    return _encoded("".join(lines), table.dialect)


def _source(table: Table) -> bytes:
    assert table.path is not None
    content = read_bytes(table.path)
    return unpack(content, table.name) if table.dialect.gzip else content


def _place(table: Table, fields: list[str], column: str) -> int:
    names = [cell_text(field).strip() for field in fields]
    if column not in names:
        raise InputError(
            f"{table.name}: {column!r} lies inside another field, which only a flat copy can "
            "change. Use a .csv name for --out."
        )
    return names.index(column)


def _encoded(text: str, dialect: Dialect) -> bytes:
    return ("\ufeff" * dialect.bom + text).encode(dialect.encoding or "utf-8", "backslashreplace")
