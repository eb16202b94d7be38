"""Changing values of a JSON file where they stand, so that its layout and numbers stay as typed."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from redistill.tables.edits import (
    Edits,
    Splice,
    cells_or_blanks,
    is_number,
    only_as_csv,
    spliced,
)
from redistill.tables.table import Table

_GAP = re.compile(r"[\s,:]*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n|\r|\n)?")
_DECODER = json.JSONDecoder(strict=False, parse_int=str)


class _Span(NamedTuple):
    start: int
    end: int


def edit_json(text: str, table: Table, edits: Edits) -> str:
    is_array = table.dialect.format == "json"
    rows = _array(text) if is_array else list(_values(text, 0))

    def cell(row: int) -> _Span | None:
        return dict(_fields(text, rows[row], "")).get(edits.column)

    def old(row: int) -> str:
        return text[slice(*span)] if (span := cell(row)) else ""

    def splice(row: int, value: str) -> Splice:
        if span := cell(row):
            return *span, value
        last = list(_values(text, rows[row].start + 1))[-1:]
        if "." in edits.column or not last:
            raise only_as_csv(table.name, f"data row {row + 1} has no place for {edits.column!r}")
        return last[0].end, last[0].end, f", {json.dumps(edits.column)}: {value}"

    splices = [splice(row, old(holder)) for row, holder in edits.copied.items()]
    filled = (row for row, value in enumerate(cells_or_blanks(table, edits.column)) if value)
    is_numeric = is_number(old(next(filled, 0)))
    for row, value in edits.typed.items():
        is_bare = edits.are_lists or (is_numeric and is_number(value))
        written = value if is_bare else json.dumps(value, ensure_ascii=text.isascii())
        splices.append(splice(row, written))
    removals = _from_array(rows, edits.removed) if is_array else _lines(text, rows, edits.removed)
    return spliced(text, [*splices, *removals])


def _values(text: str, start: int) -> Iterator[_Span]:
    """Yield values, and an object's keys too, until their bracket closes."""
    while (start := _skip(_GAP, text, start)) < len(text) and text[start] not in "]}":
        end = _DECODER.raw_decode(text, start)[1]
        yield _Span(start, end)
        start = end


def _array(text: str) -> list[_Span]:
    """Return the rows of the file's array, which may be a field of an outer object."""
    start = _skip(_GAP, text, 0)
    if text[start] == "{":
        lists = (span.start for span in _values(text, start + 1) if text[span.start] == "[")
        start = next(at for at in lists if text[_skip(_GAP, text, at + 1)] == "{")
    return list(_values(text, start + 1))


def _fields(text: str, row: _Span, prefix: str) -> Iterator[tuple[str, _Span]]:
    spans = list(_values(text, row.start + 1))
    for key, value in zip(spans[::2], spans[1::2], strict=True):
        name = prefix + _DECODER.decode(text[slice(*key)])
        if text[value.start] == "{":
            yield from _fields(text, value, f"{name}.")
        else:
            yield name.strip(), value


def _from_array(rows: list[_Span], removed: set[int]) -> Iterator[Splice]:
    """Each row takes one comma with it: the one after it, unless no kept row follows."""
    last_kept = max(set(range(len(rows))) - removed, default=-1)
    for row in removed:
        if row < last_kept:
            yield rows[row].start, rows[row + 1].start, ""
        else:
            yield rows[row - 1].end if row else rows[row].start, rows[row].end, ""


def _lines(text: str, rows: list[_Span], removed: set[int]) -> Iterator[Splice]:
    return ((rows[row].start, _skip(_REST_OF_LINE, text, rows[row].end), "") for row in removed)


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
