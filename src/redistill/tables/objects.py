"""Rows as objects with named fields: JSON Lines, a JSON array, or dictionaries in memory.

An edit changes values where they stand, so that layout and numbers stay as they were typed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from redistill.errors import InputError
from redistill.tables.delimited import lines_of
from redistill.tables.edits import Edits, Splice, cells_or_blanks, is_number, only_as_csv, spliced
from redistill.tables.files import File, Format
from redistill.tables.limits import MAX_NESTING, check_columns, check_sparse_cells, nested_too_deep
from redistill.tables.respelling import DECODER, GAP, Span, respelt, skip, values
from redistill.tables.table import Dialect, Table, column_names, text_array

_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n|\r|\n)?")


def _recognises(file: File) -> bool:
    is_named = _SUFFIXES.intersection(suffix.lower() for suffix in file.path.suffixes[-2:])
    return bool(_OPENING.match(file.text[:10_000]) or (is_named and file.text.strip()))


def _read(file: File) -> Table:
    text, name, dialect = file.text, file.name, file.dialect
    whole = _whole_number if dialect.rules.exact_whole_numbers else str
    lines = (line.strip() for line in lines_of(text) if line.strip())
    first, second = next(lines, ""), next(lines, "")
    if first.startswith("{") and not first.endswith(("{", "[")) and second.startswith("{"):
        return table_from_objects(
            _parsed_lines(text, name, whole), name, replace(dialect, format="jsonl")
        )
    document = _parse(text, name, whole, first_line=1)
    if isinstance(document, dict):
        lists = [v for v in document.values() if v and isinstance(v, list) and type(v[0]) is dict]
        if len(lists) != 1:
            return table_from_objects([document], name, replace(dialect, format="jsonl"))
        (document,) = lists
    rows = document if isinstance(document, list) else [document]
    return table_from_objects(rows, name, replace(dialect, format="json"))


def table_from_objects(rows: Iterable[Any], name: str, dialect: Dialect) -> Table:
    """Make a column of each field. A field inside another is named as `outer.inner`."""
    columns: dict[str, list[Any]] = {}
    count = 0
    for row in rows:
        place = f"{name}, data row {count + 1}"
        if not isinstance(row, Mapping):
            raise InputError(
                f'{place} is not an object. Write each row like {{"text": "...", "label": "..."}}.'
            )
        for field, value in dict(_fields(row, "", 1, place)).items():
            if field not in columns:
                check_columns(len(columns) + 1, name)
            column = columns.setdefault(field, [])
            column += [None] * (count - len(column))
            column.append(value)
        count += 1
        check_sparse_cells(count, len(columns), name)
    arrays = (text_array(cells + [None] * (count - len(cells))) for cells in columns.values())
    return Table(name, dict(zip(column_names(list(columns), name), arrays, strict=True)), dialect)


def _fields(row: Mapping[Any, Any], prefix: str, depth: int, place: str) -> Iterator[Any]:
    if depth > MAX_NESTING:
        raise nested_too_deep(place)
    for field, value in row.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{field}.", depth + 1, place)
        else:
            if isinstance(value, list):
                _check_nesting(value, depth + 1, place)
            yield f"{prefix}{field}", value


def _check_nesting(value: list[Any] | dict[Any, Any], depth: int, place: str) -> None:
    if depth > MAX_NESTING:
        raise nested_too_deep(place)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, list | dict):
            _check_nesting(item, depth + 1, place)


def _whole_number(digits: str) -> int | str:
    """Python refuses to convert thousands of digits."""
    return int(digits) if len(digits) < 100 else digits


def _parsed_lines(text: str, name: str, whole: Callable[[str], Any]) -> Iterator[Any]:
    for number, line in enumerate(lines_of(text), start=1):
        if line.strip():
            yield _parse(line.strip(), name, whole, first_line=number)


def _parse(text: str, name: str, whole: Callable[[str], Any], *, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False, parse_int=whole)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}, column {error.colno} is not valid "
            f"JSON ({error.msg.removesuffix(' at')}). Mend it there."
        ) from error
    except RecursionError as error:
        raise nested_too_deep(f"{name}, from line {first_line},") from error


def _edit(file: File, table: Table, edits: Edits) -> str:
    text, is_array = file.text, table.dialect.format == "json"
    rows = _array(text) if is_array else list(values(text, 0))

    def cell(row: int) -> Span | None:
        return dict(_field_spans(text, rows[row], "")).get(edits.column)

    def old(row: int) -> str:
        return text[slice(*span)] if (span := cell(row)) else ""

    def splice(row: int, value: str) -> Splice:
        if span := cell(row):
            return *span, value
        last = list(values(text, rows[row].start + 1))[-1:]
        if "." in edits.column or not last:
            raise only_as_csv(table.name, f"data row {row + 1} has no place for {edits.column!r}")
        return last[0].end, last[0].end, f", {json.dumps(edits.column)}: {value}"

    splices = [splice(row, old(holder)) for row, holder in edits.copied.items()]
    filled = (row for row, value in enumerate(cells_or_blanks(table, edits.column)) if value)
    usual, is_ascii = old(next(filled, 0)), text.isascii()
    for row, value in edits.typed.items():
        is_bare = is_number(usual) and is_number(value)
        written = value if is_bare else json.dumps(value, ensure_ascii=is_ascii)
        if edits.are_lists:
            written = respelt(old(row) or usual, json.loads(value), as_ascii=is_ascii)
        if usual in ("true", "false") and value in ("True", "False"):
            written = value.lower()
        splices.append(splice(row, written))
    if added := edits.added:
        keys = [json.dumps(name, ensure_ascii=is_ascii) for name in added.names]
        for row in sorted(set(range(len(rows))) - edits.removed):
            pairs = zip(keys, added.cells(row), strict=True)
            end = rows[row].start + len(text[rows[row].start : rows[row].end - 1].rstrip())
            fields = "".join(f", {key}: {value or 'null'}" for key, value in pairs)
            splices.append((end, end, fields[2 * (end == rows[row].start + 1) :]))
    removals = _from_array(rows, edits.removed) if is_array else _lines(text, rows, edits.removed)
    return spliced(text, [*splices, *removals])


def _array(text: str) -> list[Span]:
    """Return the rows of the file's array, which may be a field of an outer object."""
    start = skip(GAP, text, 0)
    if text[start] == "{":
        lists = (span.start for span in values(text, start + 1) if text[span.start] == "[")
        start = next(at for at in lists if text[skip(GAP, text, at + 1)] == "{")
    return list(values(text, start + 1))


def _field_spans(text: str, row: Span, prefix: str) -> Iterator[tuple[str, Span]]:
    spans = list(values(text, row.start + 1))
    for key, value in zip(spans[::2], spans[1::2], strict=True):
        name = prefix + DECODER.decode(text[slice(*key)])
        if text[value.start] == "{":
            yield from _field_spans(text, value, f"{name}.")
        yield name.strip(), value


def _from_array(rows: list[Span], removed: set[int]) -> Iterator[Splice]:
    """Each row takes one comma with it: the one after it, unless no kept row follows."""
    last_kept = max(set(range(len(rows))) - removed, default=-1)
    for row in removed:
        if row < last_kept:
            yield rows[row].start, rows[row + 1].start, ""
        else:
            yield rows[row - 1].end if row else rows[row].start, rows[row].end, ""


def _lines(text: str, rows: list[Span], removed: set[int]) -> Iterator[Splice]:
    return ((rows[row].start, skip(_REST_OF_LINE, text, rows[row].end), "") for row in removed)


JSON = Format(("json", "jsonl"), _read, _edit, recognises=_recognises)
