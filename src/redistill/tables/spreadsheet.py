"""CSV files that open correctly in Excel and as they are in any other program."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pandas as pd

from redistill.storage.atomic import write_whole

LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into the rows below.
_BLOCK_BYTES = 2**22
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


def write_csv(path: Path, frames: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table, which may come in parts."""
    with spooled_csv([frames] if isinstance(frames, pd.DataFrame) else frames) as table:
        table.write(path)


@dataclass(frozen=True, eq=False)
class SpooledCsv:
    file: IO[bytes]
    rows: int
    is_ascii: bool

    def blocks(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(lambda: self.file.read(_BLOCK_BYTES), b"")

    def write(self, path: Path) -> None:
        write_whole(path, chain([] if self.is_ascii else [codecs.BOM_UTF8], self.blocks()))


@contextmanager
def spooled_csv(frames: Iterable[pd.DataFrame]) -> Iterator[SpooledCsv]:
    """Gather a table's parts, so that nothing is published until the last has come."""
    rows, is_ascii = 0, True
    with SpooledTemporaryFile(_BLOCK_BYTES) as file:
        for number, frame in enumerate(frames):
            text = to_csv(frame, header=number == 0)
            file.write(text.encode(errors="backslashreplace"))
            rows, is_ascii = rows + len(frame), is_ascii and text.isascii()
        yield SpooledCsv(file, rows, is_ascii)


def for_excel(text: str) -> bytes:
    """Excel needs a byte-order mark to read UTF-8, but simple readers trip on one."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="backslashreplace")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value)
