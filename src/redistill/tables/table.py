"""A table of cells as they were typed, and how its file was written."""

import datetime
import json
import math
import numbers
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.errors import InputError
from redistill.storage.reading_rules import CURRENT_RULES, ReadingRules
from redistill.tables.limits import check_columns
from redistill.tables.names import UNNAMED, name_key, numbered_column, quoted


@dataclass(frozen=True)
class Dialect:
    """What a writer needs to save a table as it was found."""

    format: str  # One of a `Format`'s names, or "memory".
    gzip: bool = False
    encoding: str | None = None
    bom: bool = False
    delimiter: str | None = None
    quoted: bool = True  # False where a quotation mark is an ordinary character.
    sheet: str | None = None
    header_row: int = 0  # Records above the header: titles and empty rows.
    # None until the reader has found out. If False, `header_row` is the first row's record.
    has_header: bool | None = True
    rules: ReadingRules = CURRENT_RULES


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length.

    They are Arrow arrays, which take a fifth of the memory of Python strings. A column holds
    text, "" where empty, unless its source stored it as numbers, as lists of numbers or as files'
    bytes. `cells` gives any as text.
    """

    name: str  # What messages call it.
    columns: dict[str, pa.Array]
    dialect: Dialect
    path: Path | None = None
    index: list[str] | None = None  # A DataFrame's own names for its rows.
    notes: tuple[str, ...] = ()
    checksum: str | None = None  # Of its file's bytes and its sheet's name.
    pictures: Path | None = None  # The folder in which the user says that its pictures are.

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def is_headless(self) -> bool:
        return self.dialect.has_header is False

    def takes_lists(self, column: str) -> bool:
        """Whether the file has its own way to give a row several labels, which an edit lists."""
        return self.dialect.format == "fasttext"

    def cells(self, column: str) -> list[str]:
        return cells_of(self.columns[column])

    def sample(self, column: str, size: int = 500) -> list[str]:
        """Return cells that are not empty, stripped, from all along the column."""
        values = self.columns[column]
        filled = values.filter(_has_text(values)) if is_text(values) else values.drop_null()
        rows = np.linspace(0, len(filled) - 1, min(size, len(filled))).astype(np.int64)
        return [cell.strip() for cell in cells_of(filled.take(rows))]

    def take(self, rows: Sequence[int]) -> "Table":
        chosen = np.asarray(rows, dtype=np.int64)
        columns = {name: values.take(chosen) for name, values in self.columns.items()}
        return replace(self, columns=columns, index=self.index and [self.index[r] for r in rows])

    def match(self, wanted: str) -> str | None:
        """Return the column of this name, in any case and spacing, if there is just one."""
        if wanted in self.columns:
            return wanted
        if self.is_headless and wanted.isdecimal():
            wanted = numbered_column(int(wanted))
        found = self._by_key.get(name_key(wanted), [])
        return found[0] if len(found) == 1 else None

    def find(self, wanted: str, flag: str) -> str:
        """Return the column that the user named with `flag`."""
        found = self.match(str(wanted))
        if found is None:
            raise InputError(
                f"{self.name} has no column {wanted!r}, which was given as {flag}. "
                f"Its columns are {quoted(self.columns, most=20)}."
            )
        return self.single(found)

    def single(self, column: str) -> str:
        """Return a column that is to be used, unless another has its name."""
        if _again(column, 2) in self.columns:
            raise InputError(
                f"{self.name} has more than one column named {quoted([column])}. "
                "Give each column its own name, in the first row."
            )
        return column

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self.columns:
            by_key.setdefault(name_key(name), []).append(name)
        return by_key


def column_names(header: Sequence[Any], table_name: str) -> list[str]:
    check_columns(len(header), table_name)
    names = [cell_text(cell).strip() or f"{UNNAMED}{place}" for place, cell in enumerate(header)]
    seen = Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        names[place] = name if seen[name] == 1 else _again(name, seen[name])
    return names


def _again(name: str, count: int) -> str:
    return f"{name} (repeat {count})"


def is_numeric(values: pa.Array) -> bool:
    return pa.types.is_integer(values.type) or pa.types.is_floating(values.type)


def is_text(values: pa.Array) -> bool:
    return pa.types.is_large_string(values.type) or pa.types.is_string(values.type)


def is_bytes(values: pa.Array) -> bool:
    return pa.types.is_large_binary(values.type)


def is_vectors(values: pa.Array) -> bool:
    return pa.types.is_large_list(values.type)


def is_blank(values: pa.Array) -> bool:
    return not _has_text(values).true_count


def cells_of(values: pa.Array) -> list[str]:
    if pa.types.is_integer(values.type):  # Arrow spells these many times faster.
        values = values.cast(pa.large_string()).fill_null("")
    cells = values.to_pylist()
    return cells if is_text(values) else [cell_text(cell) for cell in cells]


def text_array(values: Iterable[Any]) -> pa.Array:
    return pa.array([cell_text(value) for value in values], pa.large_string())


def cell_text(value: Any) -> str:
    """Write a stored value as a person would have typed it.

    >>> [cell_text(value) for value in (3.0, None, float("nan"), True, "NA")]
    ['3', '', '', 'True', 'NA']
    """
    if isinstance(value, str):
        # Half of an emoji, as JSON allows and cut-off exports hold, is not valid in UTF-8.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, float | np.floating):
        is_whole = value.is_integer() and abs(float(value)) < 2**63
        return "" if math.isnan(value) else str(int(value) if is_whole else value)
    if isinstance(value, numbers.Number | Decimal | np.bool_ | datetime.date | datetime.time):
        return str(value)
    if isinstance(value, os.PathLike):
        return cell_text(os.fspath(value))
    if isinstance(value, set | frozenset):
        return cell_text(sorted(value, key=str))
    if isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return cell_text(json.dumps(plain, ensure_ascii=False, default=str, skipkeys=True))
    if isinstance(value, datetime.timedelta):
        return cell_text(value.total_seconds())
    return "" if value is None or isinstance(value, bytes) else str(value)


def _has_text(values: pa.Array) -> pa.Array:
    return pc.not_equal(pc.utf8_trim_whitespace(values), "")
