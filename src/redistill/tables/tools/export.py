"""A file whose lines are annotations, seen as its items, and the way back from an edit of those."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from redistill.tables.edits import Edits, cells_or_blanks
from redistill.tables.names import counted
from redistill.tables.respelling import respelt
from redistill.tables.table import Table, cell_text, text_array

ANYONE = "(unnamed)"
# By line and stored column. A value is text to type, or else a list or an object to write as JSON.
NewCells: TypeAlias = dict[tuple[int, str], Any]


class Vote(NamedTuple):
    annotator: str
    label: str


@dataclass(frozen=True, eq=False)
class Question:
    """Something that annotators were asked. Several labels in one answer are a JSON list."""

    votes: Sequence[Sequence[Vote]]  # Of each line.
    write: Callable[[list[int], list[str]], NewCells]  # Gives one item's lines these labels.
    takes_lists: bool = False


@dataclass(frozen=True, eq=False)
class Export:
    """What a tool's file holds. An item has the cells of its first line."""

    tool: str
    stored: Table
    questions: Mapping[str, Question]
    bookkeeping: Collection[str] = ()  # Columns that are never inputs.
    id: str | None = None
    keys: Sequence[Any] | None = None  # Of each line. Lines with one key are one item.
    annotators: Sequence[str] | None = None  # Of each line, if any column may be a question.
    names: Mapping[str, str] = field(default_factory=dict)  # For stored columns that are renamed.
    made: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Further columns, by line.
    notes: Sequence[str] = ()
    refusal: str | None = None  # Why it cannot be fitted on by itself.
    by_model: bool = False  # The answers are a language model's, which may refuse to give one.
    tagged: str | None = None  # The column of sentences, if the answers are their tokens' tags.
    usual: str | None = None  # The question to fit, if the user names none of several.
    rivals: Sequence[str] = ()  # Columns of which the file does not say which holds the answers.
    is_several: bool = False  # An answer may be several labels, whatever the user says.

    @cached_property
    def lines(self) -> list[list[int]]:
        """The lines of each item."""
        found: dict[Any, list[int]] = {}
        for line, key in enumerate(self.keys or range(len(self.stored))):
            found.setdefault((line,) if key == "" else key, []).append(line)
        return list(found.values())

    def items(self) -> "Items":
        """Return a row for each item, with its commonest answer to each question."""
        first = np.array([lines[0] for lines in self.lines], dtype=np.int64)
        cells = {self.names.get(name, name): one for name, one in self.stored.columns.items()}
        cells |= {name: text_array(one) for name, one in self.made.items()}
        columns = {name: one.take(first) for name, one in cells.items()}
        for name in self.questions:
            counts = (Counter(vote.label for vote in votes) for votes in self.votes(name))
            columns[name] = text_array(max(one, key=one.__getitem__, default="") for one in counts)
        note = f"{self.stored.name} is {self.tool}, with {counted(len(first), 'item')}."
        notes = (*self.stored.notes, note, *self.notes)
        index = self.stored.index and [self.stored.index[line] for line in first]
        stored = {one.name: getattr(self.stored, one.name) for one in fields(Table)}
        stored.update(columns=columns, index=index, notes=notes)
        return Items(**stored, export=self)

    def question(self, column: str) -> Question:
        if column in self.questions:
            return self.questions[column]
        stored = next((old for old, new in self.names.items() if new == column), column)
        return plain_question(self.stored, stored, self.annotators)

    def votes(self, column: str) -> list[list[Vote]]:
        """Return each item's votes."""
        votes = self.question(column).votes
        return [[vote for line in lines for vote in votes[line]] for lines in self.lines]

    def stored_edits(self, items: Table, edits: Edits) -> Iterator[Edits]:
        """Turn an edit of the items into edits of the file, to be made in this order."""
        question, cells = self.question(edits.column), cells_or_blanks(items, edits.column)
        stored = cache(partial(cells_or_blanks, self.stored))
        typed: dict[tuple[str, bool], dict[int, str]] = {}
        for row, label in (edits.typed | {r: cells[h] for r, h in edits.copied.items()}).items():
            labels = labels_in(label) if question.takes_lists else [label]
            for (line, column), value in question.write(self.lines[row], labels).items():
                is_json = not isinstance(value, str)
                text = respelt(stored(column)[line], value) if is_json else value
                typed.setdefault((column, is_json), {})[line] = text
        for (column, is_json), values in typed.items():
            yield Edits(column, {}, values, set(), are_lists=is_json)
        removed = {line for row in edits.removed for line in self.lines[row]}
        yield Edits(next(iter(self.stored.columns)), {}, {}, removed)


@dataclass(frozen=True, eq=False, kw_only=True)
class Items(Table):
    """A row for each item of a tool's file."""

    export: Export

    def takes_lists(self, column: str) -> bool:
        return column in self.export.questions and self.export.questions[column].takes_lists

    def match(self, wanted: str) -> str | None:
        is_renamed = wanted in self.export.names and wanted not in self.columns
        return self.export.names[wanted] if is_renamed else super().match(wanted)


def export_of(table: Table) -> Export | None:
    return table.export if isinstance(table, Items) else None


def is_tagged(table: Table, column: str) -> bool:
    """Whether a column holds the tags of sentences."""
    return bool((export := export_of(table)) and export.tagged and column in export.questions)


def plain_question(stored: Table, column: str, annotators: Sequence[str] | None) -> Question:
    """A column in which each line has its answer as it is."""
    cells = cells_or_blanks(stored, column)
    return line_question(cells, annotators, lambda line, labels: {column: labels[0]})


def line_question(
    answers: Sequence[str],
    annotators: Sequence[str] | None,
    write: Callable[[int, list[str]], dict[str, Any]],
    *,
    takes_lists: bool = False,
) -> Question:
    """One answer or none on each line. A new label replaces every answer that its item has."""
    pairs = zip(annotators or [""] * len(answers), answers, strict=True)
    votes = [[Vote(who.strip() or ANYONE, one)] if one.strip() else [] for who, one in pairs]

    def write_all(lines: list[int], labels: list[str]) -> NewCells:
        chosen = [line for line in lines if votes[line]] or lines[:1]
        return {(at, name): new for at in chosen for name, new in write(at, labels).items()}

    return Question(votes, write_all, takes_lists)


def varying_columns(stored: Table, keys: Sequence[Any]) -> list[str]:
    """Return the columns in which an item's lines differ, but for a text that was edited once."""
    items, found = len(set(keys)), []
    for column in stored.columns:
        cells = stored.cells(column)
        slips = items // 20 if len(set(cells)) > items / 2 else 0
        if len(set(zip(keys, cells, strict=True))) > items + slips:
            found.append(column)
    return found


def without_prefix(stored: Table, prefix: str, taken: Collection[str] = ()) -> dict[str, str]:
    """Name columns as they were before the tool had them, where that name is free."""
    short = {name: name.removeprefix(prefix) for name in stored.columns if name.startswith(prefix)}
    return {old: new for old, new in short.items() if new not in (*stored.columns, *taken)}


def parsed(cell: str) -> Any:
    """Return the list or object that a cell holds as JSON, or None."""
    try:
        return json.loads(cell, strict=False) if cell.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def as_answer(labels: Sequence[Any]) -> str:
    """Write one label as it is, and none or several as a list.

    >>> as_answer(["joy"]), as_answer([]), labels_in(as_answer(["joy", "awe"]))
    ('joy', '[]', ['awe', 'joy'])
    """
    names = sorted(map(cell_text, labels))
    return names[0] if len(names) == 1 else cell_text(names)


def labels_in(answer: str) -> list[str]:
    found = parsed(answer)
    return list(map(cell_text, found)) if isinstance(found, list) else [answer] * bool(answer)
