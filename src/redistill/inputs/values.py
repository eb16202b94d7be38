"""From a table's cells to the values of each kind of input."""

import unicodedata
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.inputs.picture_files import picture_path
from redistill.tables.dates import depends_on_order, evident_order, parse_dates
from redistill.tables.names import counted, quoted
from redistill.tables.numbers import evident_mark, is_missing, parse_number
from redistill.tables.table import Table, is_numeric

_COLUMNS_SEARCHED_FOR_A_MARK = 200
_SAVED_FORMS = (("\r\n", "\n"), ("\r", "\n"), ("\u00a0", " "), ("\0", ""))


def clean_text(text: str) -> str:
    """Remove the differences that come from how a text was saved."""
    for saved, plain in _SAVED_FORMS:
        text = text.replace(saved, plain)
    return unicodedata.normalize("NFC", text).strip()


class ValueReader:
    """Reads columns of one table, and keeps what it decided and doubted on the way.

    `positions` gives each row's place in the file, for messages. `earlier` holds the spellings
    of the training data, which settle what this table leaves open.
    """

    def __init__(self, table: Table, positions: Ints, earlier: Mapping[str, str]) -> None:
        self._table = table
        self._positions = positions
        self._earlier = earlier
        self.spellings: dict[str, str] = {}
        self.warnings: list[str] = []

    def read(self, column: str, kind: str, known_as: str | None = None) -> Any:
        if kind == "number":
            return self._numbers(column, self._earlier.get(known_as or column))
        if kind == "date":
            return self._dates(column, self._earlier.get(known_as or column))
        cells = self._table.cells(column)
        if kind == "image":
            folder = self._table.path.parent if self._table.path else Path.cwd()
            return [picture_path(cell, folder) for cell in cells]
        return [clean_text(cell) for cell in cells]

    def _numbers(self, column: str, earlier: str | None) -> Floats:
        values = self._table.columns[column]
        parsed = None
        if is_numeric(values) or self._points_are_decimal:
            parsed = _plain_numbers(values)
        if parsed is None:
            cells, rows = self._distinct(column)
            mark = self.spellings[column] = self._decimal_mark(column, cells, earlier)
            distinct = np.array([parse_number(cell, mark) for cell in cells])
            self._report_strays(column, "number", cells, rows, distinct)
            parsed = distinct[rows]
        return np.where(np.isfinite(parsed), parsed + 0.0, np.nan)

    def _decimal_mark(self, column: str, cells: list[str], earlier: str | None) -> str:
        # A workbook's true numbers have points, whatever its cells of text have.
        is_mixed = self._table.dialect.format != "csv" and self._mark_of_table == ","
        if mark := evident_mark(cells) or (None if is_mixed else self._mark_of_table):
            return mark
        doubtful = next(
            (c for c in cells if abs(parse_number(c, ".") - parse_number(c, ",")) > 0), None
        )
        if earlier or doubtful is None:
            return earlier or "."
        has_commas = is_mixed or self._table.dialect.delimiter == ";"
        mark = "," if has_commas and "," in doubtful else "."
        self.warnings.append(
            f"{self._table.name}, column {column!r}: {doubtful!r} can be read in two ways, and "
            f"was read as {parse_number(doubtful, mark):g}. If that is wrong, save the numbers "
            "with a decimal point and no thousands separator."
        )
        return mark

    @cached_property
    def _mark_of_table(self) -> str | None:
        columns = list(self._table.columns)[:_COLUMNS_SEARCHED_FOR_A_MARK]
        return evident_mark(cell for column in columns for cell in self._table.sample(column, 50))

    @cached_property
    def _points_are_decimal(self) -> bool:
        """Whether 1.234 may be taken at face value without a look at its neighbours."""
        delimiter = self._table.dialect.delimiter
        if delimiter == ",":
            return True
        return self._mark_of_table == "." or (self._mark_of_table is None and delimiter != ";")

    def _dates(self, column: str, earlier: str | None) -> Floats:
        cells, rows = self._distinct(column)
        order = evident_order(cells) or earlier
        if order is None and (doubtful := next(filter(depends_on_order, cells), None)):
            order = "month"
            self.warnings.append(
                f"{self._table.name}, column {column!r}: {doubtful!r} can be read in two ways, "
                "and was read with the month first. If that is wrong, write dates as 2024-12-31."
            )
        if order is not None:
            self.spellings[column] = order
        distinct = parse_dates(cells, order or "month")
        self._report_strays(column, "date", cells, rows, distinct)
        return distinct[rows]

    def _distinct(self, column: str) -> tuple[list[str], Ints]:
        """Return the column's distinct cells, and which of them each row has."""
        places: dict[str, int] = {}
        rows = [places.setdefault(cell.strip(), len(places)) for cell in self._table.cells(column)]
        return list(places), np.array(rows, dtype=np.intp)

    def _report_strays(
        self, column: str, kind: str, cells: list[str], rows: Ints, parsed: Floats
    ) -> None:
        unread = [
            place for place in np.flatnonzero(np.isnan(parsed)) if not is_missing(cells[place])
        ]
        strays = np.flatnonzero(np.isin(rows, unread))
        if not len(strays):
            return
        fault = (
            f"{self._table.name}, data row {self._positions[strays[0]] + 1}: "
            f"{quoted([cells[rows[strays[0]]]])} in column {column!r} is not a {kind}."
        )
        if len(strays) > np.count_nonzero(~np.isnan(parsed[rows])):
            raise InputError(f"{fault} That column must hold {kind}s, or be left empty.")
        self.warnings.append(f"{fault} {counted(len(strays), 'such cell')} counted as empty.")


def _plain_numbers(values: pa.Array) -> Floats | None:
    """The quick way, for a column in which every cell is empty or written as Python would."""
    if not is_numeric(values):
        values = pc.utf8_trim_whitespace(values)
        values = pc.if_else(pc.equal(values, ""), None, values)
    try:
        return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
