"""CSV, TSV and their relatives. An edit leaves every other byte as it was."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice

from redistill.errors import InputError
from redistill.storage.reading_rules import ReadingRules
from redistill.tables.edits import Edits, decimal_mark, spliced
from redistill.tables.files import File, Format
from redistill.tables.grid import Record, locate, table_from_records
from redistill.tables.limits import MAX_CELL_CHARACTERS, cell_too_long
from redistill.tables.names import name_key
from redistill.tables.spreadsheet import as_data, as_text
from redistill.tables.table import Dialect, Table

_DELIMITERS = "\t;,|"  # In a tie the earlier wins: commas are also found inside numbers and texts.
NO_DELIMITER = "\x1f"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_DECLARED = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_SAMPLE_CHARACTERS, _SAMPLE_RECORDS = 2**20, 200


def _read(file: File) -> Table:
    name, familiar = file.name, file.familiar
    delimiter, start = find_delimiter(file.text, familiar, file.dialect.rules)
    text, dialect = file.text[start:], replace(file.dialect, delimiter=delimiter)
    dialect = replace(dialect, quoted=not quotes_are_text(lines_of(text), dialect))
    with long_cells_allowed():
        try:
            is_spaced = has_spaces_after_delimiters(text, dialect)
            records = records_of(lines_of(text), name, dialect, is_spaced)
            return table_from_records(records, name, dialect, familiar)
        except InputError:
            # Many programs write tab-separated texts as they are, with no quoting at all.
            dialect = replace(dialect, quoted=False)
            rows = (
                list(records_of(lines_of(text), name, dialect, False)) if delimiter == "\t" else []
            )
            if len({len(row) for row in rows}) == 1:
                return table_from_records(rows, name, dialect, familiar)
            raise


def find_delimiter(
    text: str, familiar: Collection[str], rules: ReadingRules
) -> tuple[str | None, int]:
    """Return the delimiter, and where the records start: after a line that declares it."""
    if declared := _DECLARED.match(text):
        return declared[1], declared.end()
    with long_cells_allowed():
        sample = text[: 2 * _SAMPLE_CHARACTERS].lstrip("\r\n")[:_SAMPLE_CHARACTERS]
        delimiter = _likeliest_delimiter(sample, familiar, rules)
    return None if delimiter == NO_DELIMITER else delimiter, 0


def quotes_are_text(lines: Iterator[str], dialect: Dialect) -> bool:
    """Whether each tab-separated line with a quote is a whole row, quoted as no writer would."""
    if dialect.delimiter != "\t" or not dialect.rules.literal_quotes:
        return False
    top = list(islice(filter(str.strip, lines), _SAMPLE_RECORDS))
    if not top or all(map(_QUOTED.fullmatch, top[0].strip().split("\t"))):
        return False
    [(tabs, _)] = Counter(line.count("\t") for line in top).most_common(1)
    if tabs != next((line.count("\t") for line in top if "\t" in line), None):
        return False
    bare = doubled = 0
    for line in (line for line in chain(top, lines) if '"' in line):
        if line.count("\t") != tabs:
            return False
        for cell in (cell.strip() for cell in line.split("\t") if '"' in cell):
            is_quoted = _QUOTED.fullmatch(cell) is not None
            bare, doubled = bare + (not is_quoted), doubled + (is_quoted and '""' in cell[1:-1])
    return bare > doubled


def _spanned_records(text: str, name: str, dialect: Dialect) -> Iterator[tuple[Record, int, int]]:
    """Yield each record that `_read` saw, with its start and end in the text."""
    start = end = declared.end() if (declared := _DECLARED.match(text)) else 0

    def counted_lines() -> Iterator[str]:
        nonlocal start, end
        for line in _LINE.finditer(text, start):
            start, end = start if dialect.quoted else line.start(), line.end()
            yield line[0]

    is_spaced = has_spaces_after_delimiters(text[start:], dialect)
    with long_cells_allowed():
        for record in records_of(counted_lines(), name, dialect, is_spaced):
            yield record, start, end
            start = end


def lines_of(text: str) -> Iterator[str]:
    """Split at the three line ends alone: `str.splitlines` also splits at characters of texts."""
    return (match[0] for match in _LINE.finditer(text))


@contextmanager
def long_cells_allowed() -> Iterator[None]:
    before = csv.field_size_limit(MAX_CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _likeliest_delimiter(sample: str, familiar: Collection[str], rules: ReadingRules) -> str:
    """Choose the delimiter that gives the most records of one width, and a familiar header."""
    first = next((line.strip() for line in lines_of(sample) if line.strip()), "")
    if name_key(first.strip('"')) in familiar and "\t" not in first:
        return NO_DELIMITER
    scores = {}
    for delimiter in _DELIMITERS:
        found = _sample_records(
            sample, delimiter, is_strict=rules.strict_delimiters and delimiter != "\t"
        )
        records = [record for record in found if "".join(record).strip()]
        widths = Counter(len(record) for record in records if len(record) > 1)
        if not widths:
            continue
        share = max(widths.values()) / len(records)
        is_named = any(
            name_key(cell) in familiar for r in records[:20] if len(r) > 1 for cell in r[:200]
        )
        if share >= 0.5 or len(records[0]) > 1:
            # In a tie, one that leaves the header whole is inside the cells.
            is_whole = rules.strict_delimiters and len(records[0]) >= max(widths)
            scores[delimiter] = (is_named, share, is_whole)
    return max(scores, key=scores.__getitem__, default=NO_DELIMITER)


def _sample_records(sample: str, delimiter: str, *, is_strict: bool) -> Iterator[Record]:
    """If strict, a record whose quotes do not end at this delimiter is not split by it."""
    lines = (line.rstrip(" \r\n") + "\n" if is_strict else line for line in lines_of(sample))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=is_strict)
    for _ in range(_SAMPLE_RECORDS):
        try:
            yield next(reader, [])
        except csv.Error:  # The full reading reports it, with its line.
            if not is_strict:
                return
            yield ['"']


def records_of(
    lines: Iterable[str], name: str, dialect: Dialect, is_spaced: bool
) -> Iterator[Record]:
    """Yield each record as soon as its last line is read."""
    delimiter = dialect.delimiter or NO_DELIMITER
    if not dialect.quoted:
        lines = (line for line in lines if not (dialect.rules.literal_quotes and _is_fence(line)))
        yield from (line.rstrip("\r\n").split(delimiter) for line in lines if line.strip())
        return
    spanned: list[str] = []

    def watched_lines() -> Iterator[str]:
        # The last line break makes a quote left open on the last line span two.
        for line in chain(lines, ["\n"]):
            spanned.append(line)
            yield line

    reader = csv.reader(watched_lines(), delimiter=delimiter, skipinitialspace=is_spaced)
    try:
        for record in reader:
            if len(spanned) > 1 and not _is_well_quoted(spanned, delimiter, is_spaced):
                raise InputError(
                    f"{name}, line {reader.line_num - len(spanned) + 1}: a quote is opened and "
                    'not closed. Close it, and write a quote inside a quoted cell as "".'
                )
            yield [] if _is_fence(spanned[0]) else record
            spanned.clear()
    except csv.Error as error:
        raise cell_too_long(f"{name}, line {reader.line_num - len(spanned) + 1}") from error


def _is_fence(line: str) -> bool:
    """A Markdown fence, as around a table copied from a chat or a page."""
    return line.startswith("```") and re.fullmatch(r"```\w*\s*", line) is not None


def has_spaces_after_delimiters(text: str, dialect: Dialect) -> bool:
    delimiter = dialect.delimiter or NO_DELIMITER
    lines = [line for line in islice(lines_of(text), 20) if delimiter in line]
    return dialect.quoted and bool(lines) and all(f"{delimiter} " in line for line in lines)


def _is_well_quoted(lines: list[str], delimiter: str, is_spaced: bool) -> bool:
    """Lenient parsing would let one stray quote swallow the rows below it without a word."""
    trimmed = [*lines[:-1], lines[-1].rstrip()]
    try:
        list(csv.reader(trimmed, delimiter=delimiter, skipinitialspace=is_spaced, strict=True))
    except csv.Error:
        return False
    return True


def _edit(file: File, table: Table, edits: Edits) -> str:
    text, dialect = file.text, table.dialect
    widths, starts, ends = array("q"), array("q"), array("q")  # A file may have millions.

    def records() -> Iterator[list[str]]:
        for cells, start, end in _spanned_records(text, table.name, dialect):
            widths.append(len(cells))
            starts.append(start)
            ends.append(end)
            yield cells

    rows, place, width = locate(records(), table, edits.column)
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
        header = {} if table.is_headless else {dialect.header_row: edits.column}
        new = dict.fromkeys(kept, "") | header
    new |= {rows[row]: old(rows[holder]) for row, holder in edits.copied.items()}
    new |= {rows[row]: _written(value, old(rows[row]), table) for row, value in edits.typed.items()}
    splices = [(starts[rows[row]], ends[rows[row]], "") for row in edits.removed]
    for record, value in new.items():
        start, end, lacking = cell(record)
        splices.append((start, end, lacking + value))
        widths[record] = max(widths[record], place + 1)
    if added := edits.added:
        mark = decimal_mark(table, *table.columns).replace(delimiter, ".")
        tails = {
            record: [cell.replace(".", mark) for cell in added.cells(row)]
            for row, record in enumerate(rows)
            if row not in edits.removed
        }
        if not table.is_headless:
            tails[dialect.header_row] = [_written(name, "", table) for name in added.names]
        for record, cells in tails.items():
            # Past the last column a record can only have empty cells, which are replaced.
            line = text[starts[record] : ends[record]].rstrip("\r\n")
            own = line.rsplit(delimiter, max(widths[record] - width, 0))[0]
            tail = delimiter * max(width - widths[record], 0) + delimiter.join(["", *cells])
            splices.append((starts[record] + len(own), starts[record] + len(line), tail))
    return spliced(text, splices)


def _cell_pattern(text: str, table: Table, place: int) -> re.Pattern[str]:
    """Match a record up to the end of its cell at `place`, which is the one group."""
    delimiter = table.dialect.delimiter or ""
    spaces = " *+" if has_spaces_after_delimiters(text, table.dialect) else ""
    quotation = '(?:"(?:[^"]|"")*+")?+' if table.dialect.quoted else ""
    cell = rf"{quotation}[^{re.escape(delimiter)}\r\n]*+"
    return re.compile(f"(?:{spaces}{cell}{re.escape(delimiter)}){{{place}}}{spaces}({cell})")


def _written(value: str, replaced: str, table: Table) -> str:
    """Quote a cell that needs it, or whose column is quoted."""
    value = as_data(value) if table.dialect.rules.escapes_only_formulas else as_text(value)
    delimiter = table.dialect.delimiter or ","
    if not table.dialect.quoted:
        return re.sub(r"[\t\r\n]", " ", value)
    is_plain = not re.search(rf'["\r\n{re.escape(delimiter)}]', value)
    if is_plain and not replaced.startswith('"'):
        return value
    return '"' + value.replace('"', '""') + '"'


DELIMITED = Format(("csv",), _read, _edit, recognises=lambda file: True)
