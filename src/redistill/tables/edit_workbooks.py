"""Changing cells in a workbook's own XML.

Libraries that load and save a workbook lose its charts and the stored results of its formulas.
Here everything but the edited cells is copied as it is.
"""

import io
import posixpath
import re
import zipfile
from bisect import bisect
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from python_calamine import CalamineWorkbook

from redistill.runs.observer import Observer
from redistill.tables.edits import Edits, cells_or_blanks, is_number, only_as_csv, spliced
from redistill.tables.grid import locate
from redistill.tables.table import Table
from redistill.tables.workbooks import sheet_records

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_ROW = re.compile(r'<row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</row>)', re.DOTALL)
_CELL = re.compile(r'<c\b([^>]*?\br="([A-Z]+)\d+"[^>]*?)(?:/>|>.*?</c>)', re.DOTALL)
_ROW_NUMBER = re.compile(r'(<(?:row|c)\b[^>]*?\br="[A-Z]*)(\d+)')
_SPANNING_FORMULA = re.compile(r"<f\b[^>]*\bref=")
_REFERENCE = re.compile(
    rb"<(f|mergeCell|hyperlink|tablePart|conditionalFormatting|dataValidation|drawing"
    rb"|legacyDrawing|definedName)[ >]"
)


def edit_workbook(content: bytes, table: Table, edits: Edits, observer: Observer) -> bytes:
    parts = _unzipped(content)
    if _BOOK not in parts or _LINKS not in parts:
        raise only_as_csv(table.name, "of all workbooks only .xlsx and .xlsm can be written")
    name = table.dialect.sheet or ""
    records = list(sheet_records(CalamineWorkbook.from_filelike(io.BytesIO(content)), name))
    places, column = locate(records, table, edits.column)
    numbers, part = [place + 1 for place in places], _sheet_part(parts, name)
    try:
        sheet = _edited(parts[part].decode(), numbers, _letters(column), table, edits)
    except (KeyError, UnicodeDecodeError) as error:
        raise only_as_csv(table.name, "its sheet is stored in an unusual way") from error
    if removed := sorted(numbers[row] for row in edits.removed):
        if any(_REFERENCE.search(xml) for path, xml in parts.items() if path.endswith(".xml")):
            observer.note(
                "Dropped rows are left empty, so that references to the others still hold."
            )
        else:
            sheet = _ROW_NUMBER.sub(
                lambda m: f"{m[1]}{int(m[2]) - bisect(removed, int(m[2]))}", sheet
            )
    return _zipped(_without_formula_order(parts | {part: sheet.encode()}))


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
    if edits.column not in table.columns:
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
