"""A sheet's merged cells, whose value only the first of them holds."""

import re
from typing import NamedTuple

from redistill.tables.grid import Record

_MERGE = re.compile(
    r'<mergeCell\b[^>]*?\bref="([A-Z]+)(\d+):([A-Z]+)(\d+)"[^>]*?(?:/>|></mergeCell>)'
)


class Merge(NamedTuple):
    rows: range  # From 0.
    columns: range
    xml: str


def column_number(letters: str) -> int:
    """Count from 1."""
    return sum((ord(one) - 64) * 26**place for place, one in enumerate(reversed(letters)))


def merges_in(sheet: str) -> list[Merge]:
    found = ((m, column_number(m[1]), column_number(m[3])) for m in _MERGE.finditer(sheet))
    return [Merge(range(int(m[2]) - 1, int(m[4])), range(a - 1, z), m[0]) for m, a, z in found]


def filled(records: list[Record], merges: list[Merge]) -> list[Record]:
    """Give each row of a merge its value, and make a header of two tiers into one row."""
    merges = [m for m in merges if m.rows[0] < len(records) and m.columns[0] < len(records[0])]
    for rows, columns, _ in merges:
        for row in records[rows.start + 1 : rows.stop]:
            row[columns.start] = records[rows.start][columns.start]
    tall = {m.rows.start for m in merges if len(m.rows) == 2 and len(m.columns) == 1}
    wide = [m for m in merges if len(m.rows) == 1 and m.rows.start in tall]
    if wide and (top := min(m.rows.start for m in wide)) == min(tall):
        upper, lower = records[top : top + 2]
        names = [below or above for above, below in zip(upper, lower, strict=True)]
        for own in (m.columns for m in wide if m.rows.start == top):
            for at in (at for at in own if at < len(lower) and lower.count(lower[at]) > 1):
                names[at] = f"{upper[own.start]} {lower[at]}"
        records[top : top + 2] = [""] * len(upper), names
    return records


def without(sheet: str, merges: list[Merge]) -> str:
    for merge in merges:
        sheet = re.sub(r"<mergeCells\b[^>]*>", "<mergeCells>", sheet.replace(merge.xml, ""))
    return re.sub(r"<mergeCells>\s*</mergeCells>", "", sheet)
