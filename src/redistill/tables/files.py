"""A file's bytes or text, and the interface of a format that reads and edits it."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import chardet

from redistill.errors import InputError
from redistill.tables.edits import Edits
from redistill.tables.limits import check_unpacked_size
from redistill.tables.table import Dialect, Table


@dataclass(frozen=True, eq=False)
class File:
    """Holds `content` for a binary format, and `text` for any other."""

    path: Path
    content: bytes
    dialect: Dialect  # As far as it is known before the format reads it.
    familiar: Collection[str] = ()  # Keys of the names that the header is likely to have.
    sheet: str | None = None  # The one that the user named.
    text: str = ""
    notes: list[str] = field(default_factory=list)  # What a reader or an editor has to say.

    @property
    def name(self) -> str:
        return str(self.path)

    def unpacked(self) -> "File":
        if not self.content.startswith(b"\x1f\x8b"):
            return self
        source, content = io.BytesIO(self.content), io.BytesIO()
        try:
            with gzip.open(source) as file:
                while block := file.read(2**22):
                    content.write(block)
                    check_unpacked_size(content.tell(), source.tell(), self.name)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"{self.name} is a damaged gzip file ({error}). Copy it again."
            ) from error
        return replace(self, content=content.getvalue(), dialect=replace(self.dialect, gzip=True))

    def decoded(self, encoding: str | None) -> "File":
        """Turn the bytes into text, in the encoding that is given or else detected."""
        content, is_detected = self.content, encoding is None
        if encoding is None:
            encoding = chardet.detect(
                content,
                max_bytes=len(content) or 1,
                encoding_era=chardet.EncodingEra.MODERN_WEB,  # Or a few accents look like DOS.
            )["encoding"]
        # chardet names none for a header such as "BMI", which starts as a bitmap does.
        encoding = codec_named(encoding or "utf-8")
        try:
            text = content.decode(encoding)
        except UnicodeError as error:
            if not is_detected:
                line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
                raise not_text(self.name, line, encoding) from error
            raise InputError(
                f"{self.name} is not a table that can be read. Save it as CSV, TSV, Excel, "
                "Parquet, JSON Lines or JSON. If it is text, name its --encoding."
            ) from error
        if is_detected and not encoding.startswith("utf"):
            self.notes.append(
                f"{self.name} is not UTF-8, and was read as {encoding}. If its letters look wrong, "
                "name its --encoding."
            )
        dialect = replace(self.dialect, encoding=encoding, bom=text.startswith("\ufeff"))
        return replace(self, content=b"", text=text.removeprefix("\ufeff"), dialect=dialect)


@dataclass(frozen=True)
class Format:
    """One way to store a table. It is told by its first bytes or, if it has none, by its text."""

    names: tuple[str, ...]  # The values of `Dialect.format` that it gives.
    read: Callable[[File], Table]
    edit: Callable[[File, Table, Edits], bytes | str]  # Returns the whole of the edited copy.
    magic: tuple[bytes, ...] = ()
    recognises: Callable[[File], bool] = lambda file: False


def codec_named(encoding: str) -> str:
    """An ASCII file is recorded as UTF-8, so that an edit may bring any letter into it."""
    try:
        "".encode(encoding)  # Some codecs are not for text.
        return codecs.lookup(encoding).name.replace("ascii", "utf-8")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding {encoding} is not known. Pass one such as utf-8, utf-16 or cp1252."
        ) from error


def not_text(name: str, line: int, encoding: str) -> InputError:
    return InputError(
        f"{name}, line {line}: these bytes are not {encoding} text. Mend that line, or name the "
        "file's --encoding."
    )


def encoded_text(text: str, table: Table) -> bytes:
    """Turn an edited text into the bytes of a table's own encoding."""
    try:
        return text.encode(table.dialect.encoding or "utf-8")
    except UnicodeEncodeError as error:
        raise InputError(
            f"{table.name} is in {table.dialect.encoding}, which lacks the {text[error.start]!r} "
            "of a new class. Save it as UTF-8 and export again."
        ) from error
