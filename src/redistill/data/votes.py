"""Reading `--votes`: one line for each label that an annotator gave a row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from redistill.arrays import Ints, Labels
from redistill.data.assembly import Draft
from redistill.data.dataset import Vote
from redistill.data.labels import merge_spellings
from redistill.errors import InputError
from redistill.noise.ballots import Ballots
from redistill.tables.formats import read_table
from redistill.tables.names import counted, quoted
from redistill.tables.table import Table

THE_TABLE = "(the table)"
_ID_NAMES = ("id", "task", "item", "row")
_ANNOTATOR_NAMES = ("annotator", "annotator id", "worker", "worker id", "rater", "rule")
_LABEL_NAMES = ("label", "vote", "answer")


def take_votes(source: Any, draft: Draft, data: Table, id_column: str | None, label: str) -> None:
    """Put each row's votes in the draft, with their majority as its label.

    A label in the data itself is often that majority, so it counts only where there is no vote.
    """
    names = (id_column, *_ID_NAMES), _ANNOTATOR_NAMES, (*_LABEL_NAMES, label)
    table = read_table(source, expect=[name for each in names for name in each if name])
    cast = list(_cast(table, [_column(table, each) for each in names], draft))
    if not cast:
        raise InputError(f"{table.name} holds no votes. Fill in its column of labels.")
    draft.notes += [*table.notes, *_describe(cast)]
    if label in data.columns:
        voted = {row for row, _, _ in cast}
        cells = enumerate(data.cells(label))
        own = [(row, THE_TABLE, cell) for row, cell in cells if cell.strip() and row not in voted]
        cast += own
        use = f"a vote on the {counted(len(own), 'row')} with no other" if own else "not used"
        draft.notes.append(f"The labels in the column {label!r} are {use}.")
    spelt, merges = merge_spellings([typed for _, _, typed in cast])
    votes: list[list[Vote]] = [[] for _ in draft.ids]
    for (row, annotator, _), name in zip(cast, spelt, strict=True):
        votes[row].append(Vote(annotator, name))
    draft.notes += merges
    draft.warnings += _repeated(votes, draft.ids, table.name)
    draft.votes = [sorted(set(each)) for each in votes]
    draft.labels = _majority(draft.votes)


def long_form(votes: Sequence[Sequence[Vote]]) -> tuple[Ints, Ints, Labels, list[str]]:
    """Return each vote's row, annotator's number and label, and the annotators' names."""
    rows = np.repeat(np.arange(len(votes)), [len(each) for each in votes])
    annotators, names = _numbered([vote.annotator for each in votes for vote in each])
    labels = np.array([vote.label for each in votes for vote in each], dtype=object)
    return rows, annotators, labels, names.tolist()


def in_words(votes: Sequence[Vote]) -> str:
    """Count a row's votes, the commonest first.

    >>> in_words([Vote("a", "pop"), Vote("b", "rock"), Vote("c", "rock")])
    'rock ×2, pop ×1'
    """
    counts = Counter(vote.label for vote in votes)
    return ", ".join(f"{label} ×{count}" for label, count in counts.most_common())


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


def _cast(table: Table, columns: list[str], draft: Draft) -> Iterator[tuple[int, str, str]]:
    """Yield the row, annotator and label of each vote. An empty label is an abstention."""
    rows, counts = {name: row for row, name in enumerate(draft.ids)}, Counter(draft.ids)
    lines = zip(*([cell.strip() for cell in table.cells(name)] for name in columns), strict=True)
    for number, (name, annotator, label) in enumerate(lines, start=1):
        if not label:
            continue
        place = f"{table.name}, data row {number}"
        if not counts[name]:
            raise InputError(
                f"{place}: no row of {draft.name} has the id {quoted([name])}. Its ids are "
                f"{quoted(draft.ids, 3)}. Remove the vote, or name the right column with --id."
            )
        if counts[name] > 1:
            raise InputError(
                f"{place}: {counts[name]:,} rows of {draft.name} have the id {quoted([name])}. "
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


def _repeated(votes: list[list[Vote]], ids: Sequence[str], name: str) -> list[str]:
    rows = [
        ids[row] for row, each in enumerate(votes) if len({v.annotator for v in each}) < len(each)
    ]
    warning = (
        f"{name}: an annotator voted more than once on {counted(len(rows), 'row')}, with the ids "
        f"{quoted(rows)}. A repeated vote counts once, and differing votes each count."
    )
    return [warning] if rows else []


def _majority(votes: list[list[Vote]]) -> Labels:
    rows, annotators, labels, names = long_form(votes)
    codes, classes = _numbered(labels.tolist())
    shape = len(votes), len(names)
    given = Ballots.of(rows, annotators, codes, shape=shape, classes=len(classes)).given
    return np.where(given >= 0, classes[given], "")
