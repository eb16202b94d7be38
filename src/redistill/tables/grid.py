"""From rows of cells, as a CSV file or a sheet has them, to named columns."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from redistill.errors import InputError
from redistill.tables.headers import ROWS_COMPARED, starts_with_data
from redistill.tables.limits import check_columns, check_padding
from redistill.tables.names import UNNAMED, counted, name_key, numbered_column, quoted
from redistill.tables.spreadsheet import from_text
from redistill.tables.table import Dialect, Table, column_names, is_blank, text_array

Record = list[str]

_RECORDS_SEARCHED = 60
_MOST_TITLE_ROWS = 20
_CELLS_PER_CHUNK = 200_000


def table_from_records(
    records: Iterable[Record], name: str, dialect: Dialect, familiar: Collection[str]
) -> Table:
    """Find the header, and leave out what is above it and every empty row or nameless column.

    `familiar` holds the keys of names that the header is likely to have.
    """
    records = iter(records)
    places, top = _top(records, name)
    notes, header_row = [], _find_header(top, familiar)
    top += islice(records, ROWS_COMPARED - _RECORDS_SEARCHED)
    if dialect.has_header is None:
        rows = list(filter(_filled, top[header_row:]))
        is_data = dialect.rules.finds_missing_header and starts_with_data(rows, familiar)
        dialect = replace(dialect, has_header=not is_data)
        if is_data:
            notes.append(
                f"{name} starts with a row of data, so it is read as with --no-header. If "
                f"{quoted(rows[0], 3)} are its columns' names, pass --header."
            )
    if not dialect.has_header:
        header_row = _first_full_row(top[: len(places)])
    names = names_in(top[header_row], name, dialect)
    below = chain(top[header_row + bool(dialect.has_header) :], records)
    arrays = _columns(rows_of(below, len(names), name), len(names))
    columns = {
        column: as_typed(values, dialect)
        for column, values in zip(names, arrays, strict=True)
        if not (column.startswith(UNNAMED) and is_blank(values))
    }
    if titles := sum(map(bool, map(_filled, top[:header_row]))):
        first = f"the header {quoted(columns, 3)}" if dialect.has_header else "the data"
        notes.append(f"{name}: passed over {counted(titles, 'row')} above {first}.")
    dialect = replace(dialect, header_row=places[header_row])
    return Table(name, columns, dialect, notes=tuple(notes))


def names_in(first: Record, name: str, dialect: Dialect) -> list[str]:
    """Return a name for each cell of the header or, if there is none, of the first row."""
    if dialect.has_header is False:
        return [numbered_column(at + 1) for at in range(len(first))]
    return column_names(as_typed(text_array(first), dialect).to_pylist(), name)


def as_typed(cells: pa.Array, dialect: Dialect) -> pa.Array:
    """Take off the apostrophes that keep a spreadsheet from running a text file's cells."""
    is_escaped = dialect.format == "csv" and dialect.rules.unescapes_cells
    if not (is_escaped and pc.starts_with(cells, "'").true_count):
        return cells
    return pa.array(map(from_text, cells.to_pylist()), cells.type)


def names_and_rows(records: Iterable[Record], table: Table) -> tuple[list[str], Iterator[Record]]:
    """Return the name of each cell of a record, and the records from the first row on."""
    records = islice(records, table.dialect.header_row, None)
    first = next(records)
    names = names_in(first, table.name, table.dialect)
    return names, chain([first] * table.is_headless, records)


def locate(records: Iterable[Record], table: Table, column: str) -> tuple[list[int], int, int]:
    """Return which records are the table's rows, which cell is `column`, and the count of cells.

    A column that the table lacks is placed after the last.
    """
    names, below = names_and_rows(records, table)
    numbered = enumerate(below, start=table.dialect.header_row + (not table.is_headless))
    rows = [at for at, record in numbered if _is_row(record, len(names))]
    return rows, [*names, column].index(column), len(names) + (column not in names)


def _is_row(record: Record, width: int) -> bool:
    # In a table of one column, a quoted empty cell is a row and a bare line break is not.
    return any(map(str.strip, record)) or (width, record) == (1, [""])


def _find_header(top: Sequence[Record], familiar: Collection[str]) -> int:
    """Return the index of the record that names the columns."""
    places = [place for place, record in enumerate(top) if _filled(record)]
    rows = [top[place] for place in places]
    widths = sorted(len(_filled(row)) for row in rows)
    usual_width = widths[len(widths) // 2]
    chosen = next(
        index
        for index, row in enumerate(rows)
        if 2 * len(_filled(row)) > usual_width or _lacks_only_an_index_name(row)
    )
    if _has_familiar_name(rows[chosen], familiar):
        return places[chosen]
    for index in range(chosen + 1, min(len(rows), _MOST_TITLE_ROWS)):
        if _has_familiar_name(rows[index], familiar) and _could_be_header(rows, index):
            return places[index]
    while _is_title(rows, chosen):
        chosen += 1
    return places[chosen]


def _first_full_row(top: Sequence[Record]) -> int:
    """Above rows of several cells, a record of one is a title. So is one cell above a gap."""
    filled = [place for place, record in enumerate(top) if _filled(record)]
    is_wide = len(top[filled[len(filled) // 2]]) > 1
    gap = next((at for at in range(filled[0], filled[-1]) if not _filled(top[at])), 0)
    is_titled = is_wide and all(len(_filled(record)) < 2 for record in top[:gap])
    return next(at for at in filled if len(top[at]) > is_wide and at >= gap * is_titled)


def _top(records: Iterator[Record], name: str) -> tuple[list[int], list[Record]]:
    """Return the first records but for bare line breaks, and the place of each in the file."""
    places, top, filled = [], [], 0
    for place, record in enumerate(records):
        if not record:
            continue
        check_columns(len(record), name)
        places.append(place)
        top.append(record)
        filled += bool(_filled(record))
        if filled == _RECORDS_SEARCHED:
            break
    if not filled:
        raise InputError(f"{name} is empty. It needs a header row and rows of data.")
    return places, top


def _filled(record: Record) -> list[str]:
    return [cell for cell in record if cell.strip()]


def _lacks_only_an_index_name(row: Record) -> bool:
    return len(row) > 1 and not row[0].strip() and len(_filled(row)) == len(row) - 1


def _has_familiar_name(row: Record, familiar: Collection[str]) -> bool:
    return any(name_key(cell) in familiar for cell in row if len(cell) < 200)


def _could_be_header(rows: Sequence[Record], index: int) -> bool:
    """A header holds no number, and none of its cells comes again in the same column."""
    row, others = rows[index], [*rows[:index], *rows[index + 1 :]]
    if index == len(rows) - 1 or any(re.fullmatch(r"[\d\s.,:/+-]+", c) for c in _filled(row)):
        return False
    return not any(a == b != "" for other in others for a, b in zip(row, other, strict=False))


def _is_title(rows: Sequence[Record], index: int) -> bool:
    """Tell a wide title, or a row that groups the columns, by the fuller header below it."""
    if _lacks_only_an_index_name(rows[index]):
        return False
    width = len(_filled(rows[index]))
    for below in range(index + 1, min(len(rows), _MOST_TITLE_ROWS)):
        if len(_filled(rows[below])) > width:
            return _could_be_header(rows, below)
    return False


def rows_of(records: Iterable[Record], width: int, name: str) -> Iterator[Record]:
    count = present = 0
    for record in records:
        if not _is_row(record, width):
            continue
        count, present = count + 1, present + len(record)
        if len(record) < width:
            check_padding(count * width, present, name)
        if len(record) > width and _filled(record[width:]):
            raise InputError(
                f"{name}, data row {count} has {len(record)} cells, but the header has {width}: "
                f"{quoted(record, 4)}. Put quotes around a cell that holds the delimiter."
            )
        yield record if len(record) == width else (record + [""] * width)[:width]


def _columns(rows: Iterator[Record], width: int) -> list[pa.Array]:
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while block := list(islice(rows, max(200, _CELLS_PER_CHUNK // width))):
        for column, cells in zip(chunks, zip(*block, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    # Each column's chunks are freed as it is joined.
    return [
        pa.chunked_array(chunks.pop(0), pa.large_string()).combine_chunks() for _ in range(width)
    ]
