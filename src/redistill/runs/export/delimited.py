"""Changing cells of a CSV file where they stand, so that every other byte stays as it was."""

import re

from redistill.readers import Table
from redistill.readers.delimited import has_spaces_after_delimiters, spanned_records
from redistill.readers.grid import locate
from redistill.runs.export.edits import Edits, spliced
from redistill.runs.spreadsheet import as_text


def edit_delimited(text: str, table: Table, edits: Edits) -> str:
    dialect = table.dialect
    records = spanned_records(text, table.name, dialect)
    rows, place = locate([record for record, _, _ in records], table, edits.column)
    pattern = _cell_pattern(text, table, place)

    def cell(row: int) -> re.Match[str]:
        found = pattern.match(text, *records[rows[row]][1:])
        assert found is not None
        return found

    new = {row: cell(holder)[1] for row, holder in edits.copied.items()}
    new |= {row: _written(value, cell(row)[1], table) for row, value in edits.typed.items()}
    splices = [(*cell(row).span(1), value) for row, value in new.items()]
    return spliced(text, splices + [(*records[rows[row]][1:], "") for row in edits.removed])


def _cell_pattern(text: str, table: Table, place: int) -> re.Pattern[str]:
    """Match a record up to the end of its cell at `place`, which is the one group."""
    delimiter = table.dialect.delimiter or ""
    is_spaced = table.dialect.quoted and delimiter and has_spaces_after_delimiters(text, delimiter)
    spaces = " *+" if is_spaced else ""
    quotation = '(?:"(?:[^"]|"")*+")?+' if table.dialect.quoted else ""
    cell = rf"{quotation}[^{re.escape(delimiter)}\r\n]*+"
    return re.compile(f"(?:{spaces}{cell}{re.escape(delimiter)}){{{place}}}{spaces}({cell})")


def _written(value: str, replaced: str, table: Table) -> str:
    """Quote a cell that needs it, or whose column is quoted."""
    value, delimiter = as_text(value), table.dialect.delimiter or ","
    if not table.dialect.quoted:
        return re.sub(r"[\t\r\n]", " ", value)
    is_plain = not re.search(rf'["\r\n{re.escape(delimiter)}]', value)
    if is_plain and not replaced.startswith('"'):
        return value
    return '"' + value.replace('"', '""') + '"'
