"""CSV files that open correctly in Excel and as they are in any other program."""

import csv
import io
import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from redistill.storage.atomic import write_whole

LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into the rows below.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_HARMLESS = re.compile(r"\s*(?:[+-][\d.,]*\d(?:[eE][+-]?\d+)?%?|[+-]+)\s*")


def as_text(cell: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula.

    >>> [as_text(cell) for cell in ("=1+1", "-2+3", "-1", "+", "card")]
    ["'=1+1", "'-2+3", '-1', '+', 'card']
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def as_data(cell: str) -> str:
    """The same for a copy that must read back: a text with such an apostrophe gets another.

    >>> as_data("'=1"), from_text(as_data("'=1")), from_text("'tis")
    ("''=1", "'=1", "'tis")
    """
    return f"'{cell}" if as_text(bare := cell.lstrip("'")) != bare else cell


def from_text(cell: str) -> str:
    """Undo `as_text` or `as_data`."""
    return cell[1:] if as_data(cell[1:]) == cell else cell


def to_csv(frame: pd.DataFrame, *, header: bool = True, delimiter: str = ",") -> str:
    """Return a table as CSV text, with CRLF line ends."""
    buffer = io.StringIO(newline="")
    writer = csv.writer(buffer, delimiter=delimiter)
    writer.writerows([map(_cell, frame.columns)] * header)
    writer.writerows(zip(*(map(_cell, frame[name].tolist()) for name in frame), strict=True))
    return buffer.getvalue()


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_whole(path, for_excel(to_csv(frame)))


def for_excel(text: str) -> bytes:
    """Excel needs a byte-order mark to read UTF-8, but simple readers trip on one."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="backslashreplace")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value)
