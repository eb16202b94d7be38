"""Changing cells of a CSV file where they stand, so that every other byte stays as it was."""

import re
from array import array
from collections.abc import Iterator
from functools import cache, partial

from redistill.tables.delimited import has_spaces_after_delimiters, spanned_records
from redistill.tables.edits import Edits, spliced
from redistill.tables.grid import locate
from redistill.tables.spreadsheet import as_text
from redistill.tables.table import Table


def edit_delimited(text: str, table: Table, edits: Edits) -> str:
    dialect = table.dialect
    widths, starts, ends = array("q"), array("q"), array("q")  # A file may have millions.

    def records() -> Iterator[list[str]]:
        for cells, start, end in spanned_records(text, table.name, dialect):
            widths.append(len(cells))
            starts.append(start)
            ends.append(end)
            yield cells

    rows, place = locate(records(), table, edits.column)
    patterns = cache(partial(_cell_pattern, text, table))
    delimiter = dialect.delimiter or ","

    def cell(record: int) -> tuple[int, int, str]:
        """Return the span of a record's cell, and the delimiters that a short record lacks."""
        last = min(place, widths[record] - 1)
        found = patterns(last).match(text, starts[record], ends[record])
        assert found is not None
        return (
            found.start(1) if last == place else found.end(1),
            found.end(1),
            delimiter * (place - last),
        )

    def old(record: int) -> str:
        return text[slice(*cell(record)[:2])]

    new = {}
    if edits.column not in table.columns:
        kept = (record for row, record in enumerate(rows) if row not in edits.removed)
        new = dict.fromkeys(kept, "") | {dialect.header_row: edits.column}
    new |= {rows[row]: old(rows[holder]) for row, holder in edits.copied.items()}
    new |= {rows[row]: _written(value, old(rows[row]), table) for row, value in edits.typed.items()}
    splices = [(starts[rows[row]], ends[rows[row]], "") for row in edits.removed]
    for record, value in new.items():
        start, end, lacking = cell(record)
        splices.append((start, end, lacking + value))
    return spliced(text, splices)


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
