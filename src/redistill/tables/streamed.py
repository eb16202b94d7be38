"""A delimited file too large to hold. One pass checks it and finds where each row lies."""

import codecs
import csv
import gzip
import hashlib
import io
import zlib
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from redistill.arrays import Ints
from redistill.errors import InputError
from redistill.tables import delimited
from redistill.tables.edits import Edits
from redistill.tables.files import File, codec_named, encoded_text, not_text
from redistill.tables.formats import FORMATS, Hints, read_bytes, refuse_unread_format
from redistill.tables.grid import Record, as_typed, names_and_rows, rows_of, table_from_records
from redistill.tables.table import Dialect, Table

BLOCK_BYTES = 2**19  # As Python's strings, short cells take thirty times their size.
_HEAD_BYTES, _HEAD_RECORDS = 2**20, 200
_BOM = "\ufeff"


@dataclass(frozen=True, eq=False)
class DelimitedFile:
    """Rows are counted from 0. `spans` is (n_rows, 2): their bytes, from row `first` on."""

    path: Path
    head: Table  # Its first rows, with its dialect, notes and checksum.
    names: list[str]  # Of every cell of a record.
    is_spaced: bool
    spans: Ints
    stamp: tuple[int, int]
    first: int = 0

    @classmethod
    def open(cls, path: Path, hints: Hints) -> "DelimitedFile":
        """It is UTF-8 unless the hints name an encoding."""
        stamp, start, familiar = _stamp(path), _start_of(path, hints), hints.familiar
        refuse_unread_format(start)
        text, dialect = start.text, start.dialect
        delimiter, _ = delimited.find_delimiter(text, familiar, hints.rules)
        dialect = replace(dialect, delimiter=delimiter)
        with _opened(path, dialect) as file:
            lines = io.TextIOWrapper(file, dialect.encoding, "replace", newline="")
            dialect = replace(dialect, quoted=not delimited.quotes_are_text(lines, dialect))
        is_spaced = delimited.has_spaces_after_delimiters(text, dialect)
        try:
            head, names, spans = _index(path, dialect, is_spaced, familiar)
        except InputError as error:
            if delimiter != "\t":
                raise
            try:  # Many programs write tab-separated texts as they are, with no quoting at all.
                head, names, spans = _index(path, replace(dialect, quoted=False), False, familiar)
            except InputError:
                raise error from None
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(repr(None).encode())  # As `read_table` adds the name of a sheet.
        head = replace(head, path=path.absolute(), checksum=digest.hexdigest()[:32])
        return cls(path.absolute(), head, names, is_spaced and head.dialect.quoted, spans, stamp)

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def is_seekable(self) -> bool:
        """Whether its last rows can be read without its first."""
        return not self.head.dialect.gzip

    def narrowed(self, start: int, stop: int) -> "DelimitedFile":
        """Return no more than another process needs to read these rows."""
        return replace(self, head=self.head.take([]), spans=self.spans[start:stop], first=start)

    def batches(
        self, columns: Sequence[str], rows: Ints, size: int
    ) -> Iterator[tuple[Ints, dict[str, pa.Array]]]:
        """Yield the ascending `rows`, up to `size` at a time, with their cells by column."""
        dialect, width = self.head.dialect, len(self.names)
        places = {name: self.names.index(name) for name in columns}
        with self._unchanged() as file:
            for block in self._blocks(rows, size):
                with delimited.long_cells_allowed():
                    reader = csv.reader(
                        self._texts(file, self.spans[block - self.first]),
                        delimiter=dialect.delimiter or delimited.NO_DELIMITER,
                        skipinitialspace=self.is_spaced,
                        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
                    )
                    records = [one + [""] * (width - len(one)) for one in reader]
                cells = {name: [one[at] for one in records] for name, at in places.items()}
                yield block, {name: pa.array(one, pa.large_string()) for name, one in cells.items()}

    def column(self, name: str, cells: pa.Array) -> pa.Array:
        return as_typed(cells, self.head.dialect)

    def write_copy(self, edits: Edits, out: IO[bytes]) -> None:
        """Edit each block as a small file of its own: the header, cells to copy, and its rows."""
        holders = np.array(sorted(set(edits.copied.values())), dtype=np.int64)
        with self._unchanged() as file:
            held = (text.rstrip("\r\n") + "\n" for text in self._texts(file, self.spans[holders]))
            lent = dict(zip(holders.tolist(), held, strict=True))
            [top] = self._texts(file, np.array([[0, self.spans[0, 0]]]))
            top, dialect = top.removeprefix(_BOM), self.head.dialect
            head = self.head
            if head.is_headless:  # The blocks' header is lent, and is not written.
                names = (dialect.delimiter or "").join(self.names)
                out.write(encoded_text(_BOM * dialect.bom + top, head))
                top, dialect = f"{names}\n", replace(dialect, has_header=True, header_row=0)
                head = replace(head, dialect=dialect)

            def edited(text: str, own: Edits) -> str:
                part = File(self.path, b"", dialect, text=top + text)
                return str(delimited.DELIMITED.edit(part, head, own))

            new_top = edited("", Edits(edits.column, {}, {}, set(), added=edits.added))
            if not self.head.is_headless:
                out.write(encoded_text(_BOM * dialect.bom + new_top, head))
            for block in self._blocks(np.arange(len(self)), len(self)):
                start, stop = int(block[0]), int(block[-1]) + 1
                size = self.spans[stop, 0] - self.spans[start, 0] if stop < len(self) else -1
                text = file.read(size).decode(dialect.encoding)
                own, needed = edits.between(start, stop)
                if own.typed or own.removed or own.added or new_top != top:
                    text = edited("".join(lent[at] for at in needed) + text, own)[len(new_top) :]
                out.write(encoded_text(text, self.head))

    def _blocks(self, rows: Ints, size: int) -> Iterator[Ints]:
        """Cut ascending rows into runs of at most `size`, and of about `BLOCK_BYTES`."""
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            filled = np.diff(self.spans[some - self.first]).cumsum() // BLOCK_BYTES
            cuts = [0, *np.flatnonzero(np.diff(filled)) + 1, len(some)]
            yield from (some[a:b] for a, b in pairwise(cuts))

    def _texts(self, file: Any, spans: Ints) -> Iterator[str]:
        for start, stop in spans.tolist():
            file.seek(start)
            yield file.read(stop - start).decode(self.head.dialect.encoding)

    def _unchanged(self) -> Any:
        if _stamp(self.path) != self.stamp:
            raise InputError(f"{self.path} changed while it was read. Give the command again.")
        return _opened(self.path, self.head.dialect)


def is_delimited(path: Path, hints: Hints) -> bool:
    start = _start_of(path, hints)
    others = (one for one in FORMATS if one is not delimited.DELIMITED)
    is_other = any(start.content.startswith(one.magic) or one.recognises(start) for one in others)
    return not (is_other or start.content.startswith(b"\x93NUMPY"))


def _start_of(path: Path, hints: Hints) -> File:
    dialect = replace(hints.dialect, gzip=read_bytes(path, 2) == b"\x1f\x8b")
    with _opened(path, dialect) as file:
        content = file.read(_HEAD_BYTES)
    codec = codec_named(hints.encoding or "utf-8").removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):  # These read only from the start of a file.
        codec += "-le" if content.startswith(codecs.BOM_UTF16_LE) else "-be"
    text = content.decode(codec, errors="replace")
    dialect = replace(dialect, encoding=codec, bom=text.startswith(_BOM))
    return File(path, content, dialect, text=text.removeprefix(_BOM))


def _index(
    path: Path, dialect: Dialect, is_spaced: bool, familiar: Collection[str]
) -> tuple[Table, list[str], Ints]:
    name, span, spans = str(path), [0, 0], array("q")
    with closing(_records(path, dialect, is_spaced, span)) as records:
        head = table_from_records(islice(records, _HEAD_RECORDS), name, dialect, familiar)
    with closing(_records(path, dialect, is_spaced, span)) as records:
        names, below = names_and_rows(records, head)
        for _ in rows_of(below, len(names), name):
            spans.extend(span)
    return head, names, np.frombuffer(spans, np.int64).reshape(-1, 2)


def _records(path: Path, dialect: Dialect, is_spaced: bool, span: list[int]) -> Any:
    """Yield the records that `read_table` would see, and keep the last one's bytes in `span`."""
    codec, start, done = dialect.encoding or "", 0, 0

    def counted(file: Any) -> Iterator[str]:
        nonlocal start, done
        number = 0
        try:
            for number, line in enumerate(file, start=1):  # noqa: B007 (the message names it)
                start = start if dialect.quoted else done
                done += len(line.encode(codec))  # This fails on a byte that was escaped.
                yield line
        except UnicodeError as error:
            raise not_text(str(path), number, codec) from error

    with _opened(path, dialect) as file, delimited.long_cells_allowed():
        lines = counted(io.TextIOWrapper(file, codec, "surrogateescape", newline=""))
        first = next(lines, "").removeprefix(_BOM)
        start = len((_BOM * dialect.bom).encode(codec))
        lines = chain([first[delimited.find_delimiter(first, (), dialect.rules)[1] :]], lines)
        records: Iterator[Record] = delimited.records_of(lines, str(path), dialect, is_spaced)
        for record in records:
            span[:], start = (start, done), done
            yield record


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, int(status.st_mtime)


@contextmanager
def _opened(path: Path, dialect: Dialect) -> Iterator[Any]:
    try:
        with gzip.open(path) if dialect.gzip else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Copy it again.") from error
