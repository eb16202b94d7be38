"""Dates and times as people write them."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC
from typing import Any

import numpy as np

from redistill.arrays import Floats
from redistill.tables.numbers import is_missing

_TIME = r"(?:,?[ T]\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AP]M)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(
    rf"(?!\d\.\d\d?\.\d\d$)(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|\d\d){_TIME}", re.IGNORECASE
)
_MONTH_NAMED = re.compile(
    rf"(?:\d\d?[ -]{_MONTH}[ -](?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}}){_TIME}", re.IGNORECASE
)
_IN_WORDS = re.compile(r"(?=.*(?:(?:19|20)\d\d|\d:\d\d))(?=.*\d\D+\d)(?=.*[^\W\d]).{8,60}$")
# A spreadsheet counts days from 1900. These run from 1941 to 2091.
_SERIAL = re.compile(r"(1[5-9]|[2-6]\d)\d{3}([.,]\d+)?")
_SERIAL_OF_1970 = 25_569


def are_serials(sample: list[str]) -> bool:
    """Whether these could be dates whose cells have lost their format."""
    present = [cell for cell in sample if not is_missing(cell)]
    return bool(present) and all(map(_SERIAL.fullmatch, present))


def are_dates(sample: list[str]) -> bool:
    present = [cell for cell in sample if not is_missing(cell)]
    return sum(map(_is_date, present)) > 0.8 * len(present)


def are_dates_in_words(sample: list[str]) -> bool:
    """It takes long to find that a cell is no date in any language, so few are tried."""
    present = [cell for cell in sample if not is_missing(cell)]
    is_likely = sum(bool(_IN_WORDS.match(cell)) for cell in present) > 0.8 * len(present)
    few = present[:: len(present) // 5 + 1]
    return is_likely and not any(map(np.isnan, _days_in_words(few, "month")))


def _days_in_words(cells: Sequence[str], order: str) -> Iterator[float]:
    from dateparser.date import DateDataParser

    how: Any = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "TIMEZONE": "UTC"}
    how |= {"TO_TIMEZONE": "UTC"} | ({"DATE_ORDER": "DMY"} if order == "day" else {})
    parser = DateDataParser(settings=how, try_previous_locales=True)
    for cell in cells:
        moment = parser.get_date_data(cell).date_obj
        yield moment.replace(tzinfo=UTC).timestamp() / 86_400 if moment else np.nan


def evident_order(cells: Iterable[str]) -> str | None:
    """Return "day" or "month", whichever comes first, or None if the cells leave it open."""
    has_points = False
    for parts in filter(None, map(_YEAR_LAST.fullmatch, cells)):
        if max(int(parts[1]), int(parts[3])) > 12:
            return "day" if int(parts[1]) > 12 else "month"
        has_points |= parts[2] == "."
    return "day" if has_points else None  # No country puts the month first with points.


def depends_on_order(cell: str) -> bool:
    parts = _YEAR_LAST.fullmatch(cell)
    return parts is not None and int(parts[1]) != int(parts[3])


def parse_dates(cells: Sequence[str], order: str, *, in_words: bool = False) -> Floats:
    """Return days since 1970 in UTC, and NaN for a cell that is not a date."""
    days = _days([cell if _YEAR_FIRST.fullmatch(cell) else None for cell in cells], "ISO8601")
    left = [row for row in np.flatnonzero(np.isnan(days)).tolist() if _is_date(cells[row])]
    days[left] = _days([_month_first(cells[row], order) for row in left], "mixed")
    serials = [row for row, cell in enumerate(cells) if _SERIAL.fullmatch(cell)]
    days[serials] = [float(cells[row].replace(",", ".")) - _SERIAL_OF_1970 for row in serials]
    left = [row for row in np.flatnonzero(np.isnan(days)).tolist() if _IN_WORDS.match(cells[row])]
    if in_words and left:
        days[left] = list(_days_in_words([cells[row] for row in left], order))
    return days


def _is_date(cell: str) -> bool:
    return any(shape.fullmatch(cell) for shape in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))


def _month_first(cell: str, order: str) -> str:
    parts = _YEAR_LAST.fullmatch(cell)
    if parts is None:
        return cell
    day, month = parts.group(1, 3) if order == "day" else parts.group(3, 1)
    return f"{month}/{day}/{cell[parts.end(3) + 1 :]}"


def _days(cells: Sequence[str | None], form: str) -> Floats:
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(
            pd.Series(cells, dtype=object), format=form, errors="coerce", utc=True
        )
    exact = moments.dt.tz_localize(None).to_numpy().astype("datetime64[ms]")
    return (exact - np.datetime64(0, "ms")) / np.timedelta64(1, "D")
