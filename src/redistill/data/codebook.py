"""The classes that a label may name, with what each means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from redistill.errors import InputError
from redistill.tables.formats import read_table
from redistill.tables.names import quoted
from redistill.tables.table import Table

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Definition:
    name: str
    description: str = ""
    examples: tuple[str, ...] = ()

    @property
    def words(self) -> str:
        """The name as a text would have it: `card_lost` is "card lost"."""
        return " ".join(self.name.replace("_", " ").lower().split())


Codebook: TypeAlias = tuple[Definition, ...]


def read_codebook(source: Any) -> Codebook | None:
    """Read a table, a list of names, or a mapping from name to description.

    A class may have several lines, each with an example.
    """
    if source is None or (isinstance(source, tuple) and source and _is_read(source)):
        return source
    if isinstance(source, Mapping):
        source = [{"class": name, "description": words} for name, words in source.items()]
    elif isinstance(source, list | tuple):
        source = [one if isinstance(one, Mapping) else {"class": one} for one in source]
    table = read_table(source, expect=["class", "description", "example"])
    if (column := table.match("class") or table.match("label")) is None:
        raise InputError(
            f"{table.name} needs a column 'class' to be used as --classes, and may have "
            f"'description' and 'example'. Its columns are {quoted(table.columns, most=20)}."
        )
    columns = column, table.match("description"), table.match("example")
    cells = (map(str.strip, table.cells(one)) if one else [""] * len(table) for one in columns)
    found: dict[str, Definition] = {}
    for number, (name, description, example) in enumerate(zip(*cells, strict=True), start=1):
        place, old = (
            f"{table.name}, data row {number}",
            found.get(name.casefold(), Definition(name)),
        )
        if not name:
            if description or example:
                raise InputError(f"{place} names no class. Fill in its {column!r}.")
            continue
        if old.name != name or (old.description and description not in ("", old.description)):
            raise InputError(f"{place}: {quoted([old.name])} is defined further up. Keep one.")
        examples = (*old.examples, example) if example else old.examples
        found[name.casefold()] = Definition(name, old.description or description, examples)
    if not 2 <= len(found) <= MOST_CLASSES:
        raise InputError(
            f"{table.name} names {len(found):,} classes. Give --classes from 2 to {MOST_CLASSES:,}."
        )
    return tuple(found.values())


def column_of(table: Table, codebook: Codebook) -> str | None:
    """Return the only column that mostly holds the codebook's names, unless those are numbers."""
    names = {one.name.casefold() for one in codebook if not one.name.isdecimal()}
    samples = {column: table.sample(column, 200) for column in table.columns}
    found = [
        column
        for column, cells in samples.items()
        if sum(cell.strip().casefold() in names for cell in cells) > len(cells) / 2
    ]
    return found[0] if len(found) == 1 and not table.match("label") else None


def as_lines(codebook: Codebook) -> list[dict[str, str]]:
    """Return the lines of a table that `read_codebook` reads back."""
    return [
        {"class": one.name, "description": one.description, "example": example}
        for one in codebook
        for example in one.examples or [""]
    ]


def _is_read(entries: tuple[Any, ...]) -> bool:
    return all(isinstance(one, Definition) for one in entries)
