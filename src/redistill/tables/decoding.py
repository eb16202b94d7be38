"""From a file's bytes to its text, in whichever encoding it was saved."""

import codecs
import gzip
import io
import re
import zlib
from dataclasses import dataclass

from redistill.errors import InputError
from redistill.tables.limits import check_unpacked_size

_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's, so it comes first.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_LEGACY = ("cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030")
_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    bom: bool = False
    is_guess: bool = False


def unpack(packed: bytes, name: str) -> bytes:
    source, content = io.BytesIO(packed), io.BytesIO()
    try:
        with gzip.open(source) as file:
            while block := file.read(2**22):
                content.write(block)
                check_unpacked_size(content.tell(), source.tell(), name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy it again.") from error
    return content.getvalue()


def decode(content: bytes, name: str) -> Decoded:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return Decoded(_strictly(content[len(mark) :], encoding, name), encoding, bom=True)
    if wide := _unmarked_utf16(content[:_SAMPLE_BYTES]):
        return Decoded(_strictly(content, wide, name), wide)
    _require_text(content[:_SAMPLE_BYTES], name)
    try:
        return Decoded(content.decode(), "utf-8")
    except UnicodeDecodeError:
        encoding = _legacy_encoding(content)
        return Decoded(_strictly(content, encoding, name), encoding, is_guess=True)


def _strictly(content: bytes, encoding: str, name: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: these bytes are not {encoding} text, as the rest of the file "
            "seems to be. Mend that line, or save the file again as UTF-8."
        ) from error


def _unmarked_utf16(sample: bytes) -> str | None:
    """In UTF-16 every ASCII character has a zero byte, always on the same side."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 20 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _require_text(sample: bytes, name: str) -> None:
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", sample)) > 2 + len(sample) / 50:
        raise InputError(
            f"{name} is not a table that can be read. Save it as CSV, TSV, Excel, Parquet, "
            "JSON Lines or JSON."
        )


def _legacy_encoding(content: bytes) -> str:
    lines = [line for line in content.splitlines() if not line.isascii()][:2000]
    sample = b"\n".join(lines)
    as_utf8 = sample.decode(errors="replace")
    faults = as_utf8.count("\ufffd")
    if len(re.findall(r"[^\x00-\x7f]", as_utf8)) - faults > 2 * faults:
        return "utf-8"  # With a few bad bytes, which any other reading would spread everywhere.
    # Western accents stand alone among ASCII letters, where detectors often guess wrongly.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(len(run) for run in runs if len(run) > 2) < sum(map(len, runs)) / 3:
        return "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", content) else "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=[*_LEGACY, "big5"]).best()
    return best.encoding if best else "cp1252"
