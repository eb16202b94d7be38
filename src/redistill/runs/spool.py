"""A CSV file made from many frames, of which nothing is published until the last has come."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import pandas as pd

from redistill.storage.atomic import write_whole
from redistill.tables.spreadsheet import to_csv

_BLOCK_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class SpooledCsv:
    file: IO[bytes]
    rows: int
    is_ascii: bool

    def blocks(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(lambda: self.file.read(_BLOCK_BYTES), b"")

    def write(self, path: Path) -> None:
        """Write what `write_csv` would, given all the frames as one."""
        write_whole(path, chain([] if self.is_ascii else [codecs.BOM_UTF8], self.blocks()))


@contextmanager
def spooled_csv(frames: Iterable[pd.DataFrame]) -> Iterator[SpooledCsv]:
    rows, is_ascii = 0, True
    with SpooledTemporaryFile(_BLOCK_BYTES) as file:
        for number, frame in enumerate(frames):
            text = to_csv(frame, header=number == 0)
            file.write(text.encode(errors="backslashreplace"))
            rows, is_ascii = rows + len(frame), is_ascii and text.isascii()
        yield SpooledCsv(file, rows, is_ascii)
