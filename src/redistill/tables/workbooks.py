"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from redistill.errors import InputError
from redistill.tables.grid import Record, table_from_records
from redistill.tables.limits import check_sparse_cells, check_unpacked_size
from redistill.tables.names import name_key, quoted
from redistill.tables.table import Dialect, Table, cell_text

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')


def read_workbook(content: bytes, name: str, sheet: str | None, familiar: Collection[str]) -> Table:
    try:
        if content.startswith(b"PK"):
            _check_size(content, name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None:
            return _read_sheet(workbook, _named(workbook, str(sheet), name), name, familiar)
        return _likeliest_sheet(workbook, name, familiar)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). If it is an archive, unpack it; "
            "if it has a password, save a copy without one."
        ) from error


def _check_size(content: bytes, name: str) -> None:
    """The parser makes room for every cell up to the last, so one stray cell can take gigabytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked_size(sum(part.file_size for part in archive.infolist()), len(content), name)
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                rows, letters = 0, set()
                for cell in _FILLED_CELL.finditer(archive.read(part)):
                    letters.add(cell[1])
                    rows = max(rows, int(cell[2]))
                check_sparse_cells(rows, max(map(_column_number, letters), default=0), name)


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters)))


def _named(workbook: CalamineWorkbook, wanted: str, name: str) -> str:
    for sheet in workbook.sheet_names:
        if sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    raise InputError(
        f"{name} has no sheet {wanted!r}. Pass one of {quoted(workbook.sheet_names)} as --sheet."
    )


def _read_sheet(
    workbook: CalamineWorkbook, sheet: str, name: str, familiar: Collection[str]
) -> Table:
    records = sheet_records(workbook, sheet)
    return table_from_records(records, name, Dialect("excel", sheet=sheet), familiar)


def sheet_records(workbook: CalamineWorkbook, sheet: str) -> Iterator[Record]:
    """Yield every row from the cell A1 on."""
    rows = workbook.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    return ([cell_text(cell) for cell in row] for row in rows)


def _likeliest_sheet(workbook: CalamineWorkbook, name: str, familiar: Collection[str]) -> Table:
    sheets = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if len(sheets) == 1:
        return _read_sheet(workbook, sheets[0], name, familiar)
    tables = []
    for sheet in sheets:
        with suppress(InputError):  # A cover page or notes. Naming it as --sheet gives the reason.
            tables.append(_read_sheet(workbook, sheet, name, familiar))
    tables = [table for table in tables if len(table)]
    named = [t for t in tables if any(name_key(column) in familiar for column in t.columns)]
    if len(named or tables) != 1:
        raise InputError(
            f"{name} has the sheets {quoted(sheets)}. Choose the data's with --sheet NAME; for "
            "--test, --checked or --votes, save that sheet as a file of its own."
        )
    (table,) = named or tables
    return replace(table, notes=(f"{name}: read the sheet {table.dialect.sheet!r}.", *table.notes))
