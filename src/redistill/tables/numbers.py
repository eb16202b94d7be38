"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 5 %, $3 and 70 kg."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_MISSING = re.compile(
    r"|n/?a|n\.a\.|<na>|nan|nat|null|none|nil|missing|unknown|[-–—?.]+|[+-]?inf(inity)?|#[\w/]+[!?]?",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[+-])?(?:[$€£¥₹] ?)?(?P<inner_sign>-)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,400}\d)?\.?)(?P<exponent>[eE][+-]?\d{1,4})?(?P<late_sign>-)?"
    r"(?: ?[%$€£¥₹]|(?P<unit> ?°\w?| [^\W\d][\w/]{0,5}))?(?(open)\))"
)
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{other}' ])(\d{{2}}(?P=gap))*\d{{3}}((?P=gap)\d{{3}})*)"
        rf"([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    """Tell whether a cell among numbers or dates says that there is no value."""
    return _MISSING.fullmatch(cell.strip()) is not None


def parse_number(cell: str, mark: str) -> float:
    """Return the value of a cell whose decimal mark is `mark`, or NaN.

    >>> parse_number("1.234,5 €", ","), parse_number("(1,200)", "."), parse_number("1,2,3", ".")
    (1234.5, -1200.0, nan)
    """
    parts = _parts(cell)
    if parts is None or not _SHAPES[mark].fullmatch(parts["digits"]):
        return math.nan
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    value = float(digits + (parts["exponent"] or ""))
    is_negative = parts["open"] or "-" in parts.group("sign", "inner_sign", "late_sign")
    return -value if is_negative else value


def possible_marks(cell: str) -> str:
    """Return the decimal marks under which the cell is a number: both, one or none."""
    parts = _parts(cell)
    return "".join(m for m in _SHAPES if _SHAPES[m].fullmatch(parts["digits"])) if parts else ""


def evident_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, if some cells can be read in only one way."""
    votes = Counter(possible_marks(cell) for cell in cells if "," in cell or "." in cell)
    return max(".,", key=votes.__getitem__) if votes["."] or votes[","] else None


def are_numbers(sample: list[str]) -> bool:
    """Tell whether a column holds numbers, allowing for a few stray words."""
    if sample and all(map(_PLAIN.fullmatch, sample)):
        return True
    present = [cell for cell in sample if not is_missing(cell)]
    numbers = [cell for cell in present if possible_marks(cell)]
    units = {parts["unit"] for cell in numbers if (parts := _parts(cell))} - {None}
    strays = len(present) - len(numbers)
    return len(units) <= 1 and strays <= max(1, len(present) / 10) and len(numbers) > 2 * strays


def _parts(cell: str) -> re.Match[str] | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    return _NUMBER.fullmatch(cell.strip())
