"""Excel and OpenDocument workbooks.

Libraries that load and save a workbook lose its charts and the stored results of its formulas.
So an edit changes the workbook's own XML, and copies all but the edited cells as they are.
"""

import io
import posixpath
import re
import zipfile
import zlib
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from redistill.errors import InputError
from redistill.tables.edits import Edits, cells_or_blanks, is_number, only_as_csv, spliced
from redistill.tables.files import File, Format
from redistill.tables.grid import Record, locate, table_from_records
from redistill.tables.limits import check_sparse_cells, check_unpacked_size
from redistill.tables.merged_cells import Merge, column_number, filled, merges_in, without
from redistill.tables.names import name_key, quoted
from redistill.tables.table import Table, cell_text

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_ROW = re.compile(r'<row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</row>)', re.DOTALL)
_CELL = re.compile(r'<c\b([^>]*?\br="([A-Z]+)\d+"[^>]*?)(?:/>|>.*?</c>)', re.DOTALL)
_ROW_NUMBER = re.compile(r'(<(?:row|c)\b[^>]*?\br="[A-Z]*)(\d+)')
_ADDRESS = re.compile(r"""\sr=["']([A-Z]*)(\d+)["']""")
_FORMULA = re.compile(rb"<(\w+:)?f[ >]")
_EARLIER = rb"(?:sheets|functionGroups|externalReferences|definedNames)"  # The schema's order.
_BEFORE_CALCULATION = re.compile(rb"</(\w+:)?%s>|<(\w+:)?%s\b[^>]*/>" % (_EARLIER, _EARLIER))
_SPANNING_FORMULA = re.compile(r"<f\b[^>]*\bref=")
_REFERENCE = re.compile(
    rb"<(f|mergeCell|hyperlink|tablePart|conditionalFormatting|dataValidation|drawing"
    rb"|legacyDrawing|definedName)[ >]"
)


def _read(file: File) -> Table:
    content, name, sheet = file.content, file.name, file.sheet
    try:
        if content.startswith(b"PK"):
            _check_size(content, name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None:
            return _read_sheet(workbook, _named(workbook, str(sheet), name), file)
        return _likeliest_sheet(workbook, file)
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
                width = max((column_number(one.decode()) for one in letters), default=0)
                check_sparse_cells(rows, width, name)


def _named(workbook: CalamineWorkbook, wanted: str, name: str) -> str:
    for sheet in workbook.sheet_names:
        if sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    raise InputError(
        f"{name} has no sheet {wanted!r}. Pass one of {quoted(workbook.sheet_names)} as --sheet."
    )


def _read_sheet(workbook: CalamineWorkbook, sheet: str, file: File) -> Table:
    records = _sheet_records(workbook, sheet, _merges(file, sheet))
    dialect = replace(file.dialect, format="excel", sheet=sheet, gzip=False)
    return table_from_records(records, file.name, dialect, file.familiar)


def _merges(file: File, sheet: str) -> list[Merge]:
    if not (file.dialect.rules.reads_more_shapes and file.content.startswith(b"PK")):
        return []
    with suppress(KeyError), zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        part = _sheet_part({name: archive.read(name) for name in (_BOOK, _LINKS)}, sheet)
        return merges_in(archive.read(part).partition(b"</sheetData>")[2].decode(errors="replace"))
    return []


def _sheet_records(workbook: CalamineWorkbook, sheet: str, merges: list[Merge]) -> Iterator[Record]:
    """Yield every row from the cell A1 on."""
    cells = workbook.get_sheet_by_name(sheet, load_merged_cells=False)
    rows = cells.to_python(skip_empty_area=False)
    records = ([cell_text(cell) for cell in row] for row in rows)
    return iter(filled(list(records), merges)) if merges else records


def _likeliest_sheet(workbook: CalamineWorkbook, file: File) -> Table:
    name, familiar = file.name, file.familiar
    sheets = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if len(sheets) == 1:
        return _read_sheet(workbook, sheets[0], file)
    tables = []
    for sheet in sheets:
        with suppress(InputError):  # A cover page or notes. Naming it as --sheet gives the reason.
            tables.append(_read_sheet(workbook, sheet, file))
    tables = [table for table in tables if len(table)]
    named = [t for t in tables if any(name_key(column) in familiar for column in t.columns)]
    if len(named or tables) != 1:
        raise InputError(
            f"{name} has the sheets {quoted(sheets)}. Choose the data's with --sheet NAME; for "
            "--test, --checked or --votes, save that sheet as a file of its own."
        )
    (table,) = named or tables
    return replace(table, notes=(f"{name}: read the sheet {table.dialect.sheet!r}.", *table.notes))


def _edit(file: File, table: Table, edits: Edits) -> bytes:
    content = file.content
    parts = _unzipped(content)
    if _BOOK not in parts or _LINKS not in parts:
        raise only_as_csv(table.name, "of all workbooks only .xlsx and .xlsm can be written")
    name = table.dialect.sheet or ""
    merges = _merges(file, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    records = list(_sheet_records(book, name, merges))
    places, column, _ = locate(records, table, edits.column)
    numbers, part = [place + 1 for place in places], _sheet_part(parts, name)
    dropped = {places[row] for row in edits.removed}
    changed = dropped | {places[row] for row in (*edits.typed, *edits.copied)}
    parted = [m for m in merges if m.columns.start == column and changed.intersection(m.rows)]
    if any(m.rows.start in dropped and len(m.rows) > 1 and m not in parted for m in merges):
        raise only_as_csv(table.name, "a dropped row holds a merged cell that other rows share")
    shared = {place for merge in parted for place in merge.rows} - changed
    kept = {row: records[place][column] for row, place in enumerate(places) if place in shared}
    edits = replace(edits, typed=edits.typed | kept)
    try:
        sheet = _addressed(without(parts[part].decode(), parted))
        sheet = _edited(sheet, numbers, _letters(column), table, edits)
    except (KeyError, UnicodeDecodeError) as error:
        raise only_as_csv(table.name, "its sheet is stored in an unusual way") from error
    if removed := sorted(numbers[row] for row in edits.removed):
        if any(_REFERENCE.search(xml) for path, xml in parts.items() if path.endswith(".xml")):
            file.notes.append(
                "Dropped rows are left empty, so that references to the others still hold."
            )
        else:
            sheet = _ROW_NUMBER.sub(
                lambda m: f"{m[1]}{int(m[2]) - bisect(removed, int(m[2]))}", sheet
            )
    if any(_FORMULA.search(xml) for path, xml in parts.items() if path.endswith(".xml")):
        parts[_BOOK] = _recalculating(parts[_BOOK])
    return _zipped(_without_formula_order(parts | {part: sheet.encode()}))


def _addressed(sheet: str) -> str:
    """Give each row and cell its address. One that has none follows the one before it."""
    row = column = 0

    def addressed(tag: re.Match[str]) -> str:
        nonlocal row, column
        own = _ADDRESS.search(tag[0])
        if tag[1] == "row":
            row, column = int(own[2]) if own else row + 1, 0
        else:
            column = column_number(own[1]) if own else column + 1
        address = f"{_letters(column - 1) if column else ''}{row}"
        return (
            tag[0].replace(own[0], f' r="{address}"') if own else f'<{tag[1]} r="{address}"{tag[2]}'
        )

    return re.sub(r"<(row|c)(?=[\s/>])([^>]*>)", addressed, sheet)


def _recalculating(book: bytes) -> bytes:
    """Have formulas worked out again on opening, as their stored results may count the labels."""
    book = re.sub(rb"\sfullCalcOnLoad=\S\w*\S", b"", book)
    book, found = re.subn(rb"<(\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', book)
    if found:
        return book
    *_, last = _BEFORE_CALCULATION.finditer(book)
    new = b'<%scalcPr fullCalcOnLoad="1"/>' % (last[1] or last[2] or b"")
    return book[: last.end()] + new + book[last.end() :]


def _edited(sheet: str, numbers: list[int], letters: str, table: Table, edits: Edits) -> str:
    rows = {int(row[1]): row for row in _ROW.finditer(sheet)}

    def cell(number: int) -> tuple[int, int, str]:
        """Return a cell's span and attributes. An empty cell may not be stored at all."""
        start = sheet.index(">", rows[number].start()) + 1
        for found in _CELL.finditer(sheet, *rows[number].span()):
            if found[2] == letters:
                return *found.span(), found[1]
            if (len(found[2]), found[2]) < (len(letters), letters):
                start = found.end()
        return start, start, f' r="{letters}{number}"'

    cells = cells_or_blanks(table, edits.column)
    usual = next((row for row, value in enumerate(cells) if value), 0)
    values = {row: (cells[holder], holder) for row, holder in edits.copied.items()}
    values |= {row: (value, row if cells[row] else usual) for row, value in edits.typed.items()}
    new = {
        numbers[row]: _stored(value, cell(numbers[like])[2])
        for row, (value, like) in values.items()
    }
    if edits.column not in table.columns and not table.is_headless:
        new[table.dialect.header_row + 1] = _stored(edits.column, "")
    splices = [(*rows[numbers[row]].span(), "") for row in edits.removed]
    for number, value in new.items():
        start, end, attributes = cell(number)
        kept = "".join(re.findall(r'\s(?:r|s)="\w+"', attributes))  # Its place and its style.
        splices.append((start, end, f"<c{kept}{value}</c>"))
    if any(_SPANNING_FORMULA.search(sheet, start, end) for start, end, _ in splices):
        raise only_as_csv(table.name, "a changed row holds a formula that other rows share")
    return spliced(sheet, splices)


def _stored(value: str, like: str) -> str:
    """Return a cell's type and content: as the attributes `like` have it, or else plain text."""
    kind = found[1] if (found := re.search(r'\bt="(\w+)"', like)) else "n"
    if kind == "n" and is_number(value):
        return f"><v>{value}</v>"
    if kind == "b" and value in ("True", "False"):
        return f' t="b"><v>{int(value == "True")}</v>'
    text = re.sub(r"[\x00-\x08\x0b-\x1f]", lambda m: f"_x{ord(m[0]):04X}_", escape(value))
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'


def _sheet_part(parts: dict[str, bytes], name: str) -> str:
    sheets = ElementTree.fromstring(parts[_BOOK]).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    targets = {e.get("Id"): e.get("Target", "") for e in ElementTree.fromstring(parts[_LINKS])}
    return posixpath.normpath(posixpath.join("xl", targets[link])).lstrip("/")


def _without_formula_order(parts: dict[str, bytes]) -> dict[str, bytes]:
    """Excel calls a file damaged if this list names a cell with no formula, and can remake it."""
    for index in ("[Content_Types].xml", _LINKS):
        parts[index] = re.sub(
            rb"<(Override|Relationship)\b[^>]*calcChain[^>]*/>", b"", parts[index]
        )
    parts.pop("xl/calcChain.xml", None)
    return parts


def _letters(column: int) -> str:
    """Name a column, counted from 0.

    >>> _letters(0), _letters(26), _letters(702)
    ('A', 'AA', 'AAA')
    """
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _unzipped(content: bytes) -> dict[str, bytes]:
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(parts: dict[str, bytes]) -> bytes:
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return sink.getvalue()


WORKBOOK = Format(("excel",), _read, _edit, magic=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
