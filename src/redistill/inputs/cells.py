"""A table's cells, as a kind of input sees them to tell a column and to read it."""

import re
import unicodedata
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.tables.names import counted, name_words, quoted
from redistill.tables.numbers import evident_mark, is_missing
from redistill.tables.table import Table, is_numeric

_COLUMNS_SEARCHED_FOR_A_MARK = 200
_SAVED_FORMS = (("\r\n", "\n"), ("\r", "\n"), ("\u00a0", " "), ("\0", ""))


def clean_text(text: str) -> str:
    """Remove the differences that come from how a text was saved."""
    for saved, plain in _SAVED_FORMS:
        text = text.replace(saved, plain)
    return unicodedata.normalize("NFC", text).strip()


class Column:
    """The facts by which a column's kind is told."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self.values = table, name, table.columns[name]
        self.last_word = name_words(name)[-1]
        self.sample = table.sample(name, 200)  # Cells that are not empty, from all along.

    @property
    def is_empty(self) -> bool:
        is_missing_alike = all(map(is_missing, self.sample)) and len(pc.unique(self.values)) <= 1
        return is_missing_alike or not self.sample

    @cached_property
    def counts(self) -> tuple[int, int]:
        """The number of distinct values, and of cells that are not empty."""
        values = self.values
        kept = values.drop_null() if is_numeric(values) else values.filter(pc.not_equal(values, ""))
        return len(pc.unique(kept)), len(kept)

    @cached_property
    def mean_words(self) -> float:
        """Two characters count as a word in scripts that are written without spaces."""
        starts = [cell[:300] for cell in self.sample]
        unspaced = len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]", "".join(starts)))
        return (sum(len(start.split()) for start in starts) + unspaced / 2) / len(starts)

    @cached_property
    def has_digits(self) -> bool:
        """Whether nearly every cell has a digit, as codes do."""
        return sum(any(map(str.isdigit, cell)) for cell in self.sample) > 0.9 * len(self.sample)

    @property
    def is_one_word(self) -> bool:
        return self.mean_words < 1.2 or (self.mean_words < 2.2 and self.has_digits)


class CellReader:
    """A table that is being read, with what was decided and doubted on the way."""

    def __init__(self, table: Table, positions: Ints) -> None:
        self.table = table
        self.positions = positions  # (n_samples,): each row's place in the file, for messages.
        self.spellings: dict[str, str] = {}  # By column: a decimal mark, or the order of a date.
        self.warnings: list[str] = []

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the table as a whole shows, if any."""
        columns = list(self.table.columns)[:_COLUMNS_SEARCHED_FOR_A_MARK]
        return evident_mark(cell for column in columns for cell in self.table.sample(column, 50))

    def distinct(self, column: str) -> tuple[list[str], Ints]:
        """Return the column's distinct cells, and the index among them of each row's."""
        indices: dict[str, int] = {}
        rows = [indices.setdefault(cell.strip(), len(indices)) for cell in self.table.cells(column)]
        return list(indices), np.array(rows, dtype=np.intp)

    def report_strays(
        self, column: str, noun: str, cells: list[str], rows: Ints, parsed: Floats
    ) -> None:
        """Warn of `distinct` cells that were parsed as NaN, or refuse a column of mostly such."""
        unread = [at for at in np.flatnonzero(np.isnan(parsed)) if not is_missing(cells[at])]
        strays = np.flatnonzero(np.isin(rows, unread))
        if not len(strays):
            return
        fault = (
            f"{self.table.name}, data row {self.positions[strays[0]] + 1}: "
            f"{quoted([cells[rows[strays[0]]]])} in column {column!r} is not a {noun}."
        )
        if len(strays) > np.count_nonzero(~np.isnan(parsed[rows])):
            raise InputError(f"{fault} That column must hold {noun}s, or be left empty.")
        self.warnings.append(f"{fault} {counted(len(strays), 'such cell')} counted as empty.")
