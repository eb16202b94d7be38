"""Telling a table's first row from a header, by how like the rows below it is."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest

from redistill.tables.names import TEXT_NAMES, name_key
from redistill.tables.numbers import is_missing

ROWS_COMPARED = 150
_FEWEST_ROWS = 5
_FIGURES = re.compile(r"[+\-(]?[$€£]?[.,]?\d[\d\s.,:/-]*([eE][+-]?\d+)?[%)]?")
_FILE_NAME = re.compile(r"\.(jpe?g|png|webp|gif|bmp|tiff?)$", re.IGNORECASE)
_NEARLY_ALL = 0.9


def starts_with_data(rows: Sequence[Sequence[str]], familiar: Collection[str]) -> bool:
    """The surest sign decides. With none it is a header, unless `familiar` numbers its columns."""
    rows = [rows[0], *(row for row in rows[1:] if row != rows[0] or len(row) < 2)]  # Joined files.
    columns = [
        (name.strip(), [cell.strip() for cell in below if not is_missing(cell)])
        for name, *below in zip_longest(*rows, fillvalue="")
    ]
    if _counts_up([name for name, _ in columns if name]):  # As pandas names an array's columns.
        return False
    columns = [(name, below) for name, below in columns if not is_missing(name)]
    if any(_is_a_name(name, below, familiar) for name, below in columns):
        return False
    is_expected = any(re.fullmatch(r"column\d+", name) for name in familiar)
    if len(rows) <= _FEWEST_ROWS or is_expected:
        return is_expected
    recurs = [_recurs(name, below) for name, below in columns if _holds_classes(below)]
    if 2 * sum(recurs) != len(recurs):
        return 2 * sum(recurs) > len(recurs)
    if columns and all(_FIGURES.fullmatch(name) for name, _ in columns):
        return True
    return any(_is_like_its_column(name, below) for name, below in columns) and not any(
        _words([name]) < 3 and _words(below) > 5 for name, below in columns
    )


def _counts_up(names: list[str]) -> bool:
    if len(names) < 2 or not all(name.isdecimal() and len(name) < 9 for name in names):
        return False
    is_from_zero = int(names[0]) == 0 or len(names) > 3
    return is_from_zero and all(int(b) - int(a) == 1 for a, b in pairwise(names))


def _is_a_name(name: str, below: list[str], familiar: Collection[str]) -> bool:
    """A familiar name, a word above numbers, or a bare word above nothing but sentences."""
    if name in below or _FIGURES.fullmatch(name):
        return False
    if len(name) < 200 and (name_key(name) in familiar or name_key(name) in TEXT_NAMES):
        return True
    if (
        name.isidentifier()
        and name.isascii()
        and len(below) > 20
        and all(" " in c for c in below)
        and _words(below) > 5
    ):
        return True
    return len(below) > 1 and sum(bool(_FIGURES.fullmatch(c)) for c in below) > _NEARLY_ALL * len(
        below
    )


def _recurs(name: str, below: list[str]) -> bool:
    return name.casefold() in map(str.casefold, below)


def _holds_classes(cells: list[str]) -> bool:
    """The share of values seen once is the chance that a further row has a new one."""
    once = sum(count == 1 for count in Counter(cells).values())
    return once < (1 - _NEARLY_ALL) * len(cells)


def _is_like_its_column(name: str, below: list[str]) -> bool:
    is_sentence = _words([name]) > 3 and _words(below) > 3
    return (
        is_sentence
        or (name in below and not _holds_classes(below))
        or _FILE_NAME.search(name) is not None
    )


def _words(cells: list[str]) -> float:
    return sum(len(cell[:500].split()) for cell in cells) / max(len(cells), 1)
