"""Rows as objects with named fields: JSON Lines, a JSON array, or dictionaries in memory."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from redistill.errors import InputError
from redistill.tables.delimited import lines_of
from redistill.tables.limits import MAX_NESTING, check_columns, check_sparse_cells, nested_too_deep
from redistill.tables.table import Dialect, Table, column_names, text_array

_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:')


def looks_like_json(text: str) -> bool:
    return _OPENING.match(text[:10_000]) is not None


def read_json(text: str, name: str, dialect: Dialect) -> Table:
    lines = (line.strip() for line in lines_of(text) if line.strip())
    first, second = next(lines, ""), next(lines, "")
    if first.startswith("{") and not first.endswith(("{", "[")) and second.startswith("{"):
        return table_from_objects(_parsed_lines(text, name), name, replace(dialect, format="jsonl"))
    document = _parse(text, name, first_line=1)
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


def _parsed_lines(text: str, name: str) -> Iterator[Any]:
    for number, line in enumerate(lines_of(text), start=1):
        if line.strip():
            yield _parse(line.strip(), name, first_line=number)


def _parse(text: str, name: str, *, first_line: int) -> Any:
    try:
        # Whole numbers stay as typed, so that a long id loses no digit.
        return json.loads(text, strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}, column {error.colno} is not valid "
            f"JSON ({error.msg.removesuffix(' at')}). Mend it there."
        ) from error
    except RecursionError as error:
        raise nested_too_deep(f"{name}, from line {first_line},") from error
