"""Reading `--votes`: one line for each label that an annotator gave a row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from redistill.arrays import Ints, Labels
from redistill.data.dataset import Draft
from redistill.data.labels import merge_spellings
from redistill.errors import InputError
from redistill.tables.formats import read_table
from redistill.tables.names import counted, quoted
from redistill.tables.table import Table

THE_TABLE = "(the table)"
_ID_NAMES = ("id", "task", "item", "row")
_ANNOTATOR_NAMES = ("annotator", "annotator id", "worker", "worker id", "rater", "rule")
_LABEL_NAMES = ("label", "vote", "answer")


@dataclass(frozen=True, eq=False)
class CastVotes:
    """Arrays of shape (n_votes,), sorted by position, annotator and label."""

    positions: Ints  # Of the rows in their source.
    annotators: Ints  # Indices into `names`.
    codes: Ints  # Indices into `classes`.
    names: Labels
    classes: Labels

    @property
    def nbytes(self) -> int:
        return 3 * self.positions.nbytes

    def of(self, position: int) -> list[tuple[str, str]]:
        """Return one row's annotators, each with its label."""
        own = slice(*np.searchsorted(self.positions, [position, position + 1]))
        labels = self.classes[self.codes[own]]
        return list(zip(self.names[self.annotators[own]], labels, strict=True))


def read_votes(source: Any, draft: Draft, encoding: str | None) -> CastVotes:
    """Return the votes on a draft's rows, and add to its notes and warnings.

    A label in the data itself is often their majority, so it counts only where there is no vote.
    """
    label, ids = draft.schema.label or "", draft.ids.tolist()
    names = (draft.schema.id, *_ID_NAMES), _ANNOTATOR_NAMES, (*_LABEL_NAMES, label)
    expect = [name for each in names for name in each if name]
    table = read_table(source, expect=expect, encoding=encoding)
    cast = list(_cast(table, [_column(table, each) for each in names], ids, draft.name))
    if not cast:
        raise InputError(f"{table.name} holds no votes. Fill in its column of labels.")
    draft.notes += [*table.notes, *_describe(cast)]
    if draft.source is not None and label in draft.source.sample.columns:
        voted = {row for row, _, _ in cast}
        cells = enumerate(draft.source.take(columns=[label]).cells(label))
        own = [(row, THE_TABLE, cell) for row, cell in cells if cell.strip() and row not in voted]
        cast += own
        use = f"a vote on the {counted(len(own), 'row')} with no other" if own else "not used"
        draft.notes.append(f"The labels in the column {label!r} are {use}.")
    spelt, merges = merge_spellings([typed for _, _, typed in cast])
    rows = np.array([row for row, _, _ in cast])
    annotators, voters = _numbered([annotator for _, annotator, _ in cast])
    codes, classes = _numbered(spelt.tolist())
    draft.notes += merges
    pairs, counts = np.unique(rows * len(voters) + annotators, return_counts=True)
    if repeated := [ids[row] for row in np.unique(pairs[counts > 1] // len(voters))]:
        draft.warnings.append(
            f"{table.name}: an annotator voted more than once on {counted(len(repeated), 'row')}, "
            f"with the ids {quoted(repeated)}. A repeated vote counts once, and differing votes "
            "each count."
        )
    rows, annotators, codes = np.unique([rows, annotators, codes], axis=1)
    return CastVotes(rows, annotators, codes, voters, classes)


def _numbered(names: list[str]) -> tuple[Ints, Labels]:
    """Return each name's place among the distinct ones, and those sorted."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.array([places[name] for name in names]), np.array(list(places), dtype=object)


def _column(table: Table, names: Sequence[str | None]) -> str:
    found = next(filter(None, (table.match(name) for name in names if name)), None)
    if found is None:
        raise InputError(
            f"{table.name} needs the columns 'id', 'annotator' and 'label' to be used as --votes, "
            f"with one vote on each line. Its columns are {quoted(table.columns, most=20)}."
        )
    return found


def _cast(
    table: Table, columns: list[str], ids: list[str], data: str
) -> Iterator[tuple[int, str, str]]:
    """Yield the row, annotator and label of each vote. An empty label is an abstention."""
    rows, counts = {name: row for row, name in enumerate(ids)}, Counter(ids)
    lines = zip(*([cell.strip() for cell in table.cells(name)] for name in columns), strict=True)
    for number, (name, annotator, label) in enumerate(lines, start=1):
        if not label:
            continue
        place = f"{table.name}, data row {number}"
        if not counts[name]:
            raise InputError(
                f"{place}: no row of {data} has the id {quoted([name])}. Its ids are "
                f"{quoted(ids, 3)}. Remove the vote, or name the right column with --id."
            )
        if counts[name] > 1:
            raise InputError(
                f"{place}: {counts[name]:,} rows of {data} have the id {quoted([name])}. "
                "Give each its own, so that a vote can name it."
            )
        if not annotator:
            raise InputError(f"{place}: {columns[1]!r} is empty. Name whoever gave this label.")
        yield rows[name], annotator, label


def _describe(cast: list[tuple[int, str, str]]) -> Iterator[str]:
    counts = Counter(annotator for _, annotator, _ in cast)
    rows = len({row for row, _, _ in cast})
    yield f"Votes: {len(cast):,} by {counted(len(counts), 'annotator')} on {counted(rows, 'row')}."
    if lone := sorted(name for name, count in counts.items() if count == 1):
        yield f"Annotators with a single vote, of whose accuracy little is known: {quoted(lone)}."
