"""What every format's writer is asked to do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints, between
from redistill.errors import InputError
from redistill.tables.numbers import evident_mark
from redistill.tables.table import Table

Splice: TypeAlias = tuple[int, int, str]  # A start, an end, and what replaces the text between.

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]\d+)?")


@dataclass(frozen=True, eq=False)
class Added:
    """Columns of numbers, to go at the right."""

    names: Sequence[str]
    values: Floats  # (n_rows, n_names), with NaN for an empty cell.

    def cells(self, row: int) -> list[str]:
        return ["" if value != value else f"{value:.6g}" for value in self.values[row].tolist()]


@dataclass(frozen=True)
class Edits:
    """Rows are counted from 0 among the table's own."""

    column: str  # Added at the right, if the table lacks it.
    copied: dict[int, int]  # A row, and the row whose cell it gets, with its type and spelling.
    typed: dict[int, str]  # Values that the column does not hold yet.
    removed: set[int]
    are_lists: bool = False  # The typed values are lists, written as JSON.
    added: Added | None = None

    def between(self, start: int, stop: int) -> tuple["Edits", list[int]]:
        """Return the edits of a run of rows, and the rows from which they copy cells.

        The edits are for a table of those rows, which they remove, followed by the run.
        """
        rows = between(self._changed, start, stop).tolist()
        lent = sorted({self.copied[at] for at in rows if at in self.copied})
        shift, place = len(lent) - start, {holder: at for at, holder in enumerate(lent)}
        added = self.added
        if added is not None:
            blanks = np.full((len(lent), len(added.names)), np.nan, added.values.dtype)
            added = Added(added.names, np.vstack([blanks, added.values[start:stop]]))
        return replace(
            self,
            copied={at + shift: place[self.copied[at]] for at in rows if at in self.copied},
            typed={at + shift: self.typed[at] for at in rows if at in self.typed},
            removed={*place.values(), *(at + shift for at in rows if at in self.removed)},
            added=added,
        ), lent

    @cached_property
    def _changed(self) -> Ints:
        return np.sort([*self.copied, *self.typed, *self.removed]).astype(np.int64)


def cells_or_blanks(table: Table, column: str) -> list[str]:
    return table.cells(column) if column in table.columns else [""] * len(table)


def decimal_mark(table: Table, *columns: str) -> str:
    """Return the mark with which to type a number into a column, or beside several."""
    marks = (evident_mark(table.cells(c)) for c in columns if table.dialect.format == "csv")
    return next(filter(None, marks), ".")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Change some stretches of a text, which may not overlap, and nothing else.

    >>> spliced("a,b,c", [(4, 5, "z"), (0, 2, "")])
    'b,z'
    """
    parts, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


def only_as_csv(name: str, cause: str) -> InputError:
    suffix = ".tsv" if name.lower().endswith(".csv") else ".csv"
    return InputError(f"{name} cannot be copied as it is: {cause}. Give --out a {suffix} name.")
