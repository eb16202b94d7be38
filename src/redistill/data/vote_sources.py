"""Finding each vote's row, annotator and label, wherever the votes are and however laid out."""

import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from redistill.data.dataset import Draft
from redistill.data.schema import SchemaOptions
from redistill.data.vote_layouts import ANNOTATOR_NAMES, ID_NAMES, VOTE_NAMES, VoteLayout, VoteTable
from redistill.errors import InputError
from redistill.inputs.embeddings import open_embeddings
from redistill.tables.formats import as_path, read_table
from redistill.tables.lists import listed
from redistill.tables.names import counted, name_key, quoted
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import Export, Items


class Cast(NamedTuple):
    row: int  # In the data's source.
    annotator: str
    label: str  # As typed.


def find_votes(draft: Draft, options: SchemaOptions) -> tuple[Table, list[Cast]]:
    """Return the votes' table and its votes, and note how they were read.

    `options.votes` is the user's or, if the data holds them, its layout or its table of items.
    """
    source, label = options.votes, draft.schema.label or ""
    if isinstance(source, Items):
        votes = source.export.votes(label)
        return source, [Cast(row, *vote) for row, own in enumerate(votes) for vote in own]
    if isinstance(source, VoteLayout):
        assert draft.source is not None
        table, layout = draft.source.take(columns=source.columns), source
    elif (matrix := _matrix(source)) is not None:
        table, layout = matrix, VoteLayout(None, list(matrix.columns))
    else:
        expect = [draft.schema.id, label, options.vote_id, options.vote_label, *options.annotator]
        expect += [*ID_NAMES, *ANNOTATOR_NAMES, *VOTE_NAMES]
        table = read_table(
            source, expect=expect, encoding=options.encoding, rules=draft.schema.rules
        )
        draft.notes += table.notes
        if isinstance(table, Items):
            return table, list(_of_export(table, table.export, draft, options))
        layout = VoteTable(table, options, set(draft.ids.tolist())).layout(draft.schema.id, label)
    draft.notes.append(str(layout))
    return table, list(_laid_out(table, layout, draft))


def _matrix(source: Any) -> Table | None:
    """Read an array of shape (n_samples, n_annotators), as Snorkel's rules give one."""
    if (path := as_path(source)) is not None and path.suffix.lower() == ".npy":
        source = open_embeddings(path, None, "")
    if not isinstance(source, np.ndarray):
        return None
    if source.ndim != 2:
        raise InputError(f"The votes have shape {source.shape}. Give each annotator a column.")
    frame = pd.DataFrame(np.ma.filled(source.astype(object), np.nan))
    table = read_table(frame.add_prefix("annotator "))
    return Table(str(path or "The array of votes"), table.columns, table.dialect)


def _laid_out(table: Table, layout: VoteLayout, draft: Draft) -> Iterator[Cast]:
    """An empty label is an abstention."""
    if layout.item is None and len(table) != len(draft.ids):
        raise InputError(
            f"{table.name} has {counted(len(table), 'row')} and no ids, but {draft.name} has "
            f"{len(draft.ids):,}. They must match row for row, or name the ids with --vote-id."
        )
    finder = layout.item and _Rows(table, layout.item, draft)
    for column in layout.votes:
        names = table.cells(layout.annotator) if layout.annotator else [column] * len(table)
        for line, (name, label) in enumerate(zip(names, table.cells(column), strict=True)):
            if not label.strip():
                continue
            rows = finder.of(line) if finder else [line]
            if layout.are_lists:
                votes = _listed_votes(label, name if layout.annotator else "", table, line)
                yield from (Cast(row, *vote) for vote in votes for row in rows)
                continue
            if not name.strip():
                raise InputError(
                    f"{table.name}, data row {line + 1}: {layout.annotator!r} is empty. Name "
                    "whoever gave this label."
                )
            yield from (Cast(row, name.strip(), label.strip()) for row in rows)


def _listed_votes(labels: str, names: str, table: Table, line: int) -> Iterator[tuple[str, str]]:
    """A list holds labels, or objects that each name an annotator and a label."""
    votes = listed(labels.strip()) or []
    annotators = listed(names.strip()) or [f"annotator {at + 1}" for at in range(len(votes))]
    if votes and len(annotators) != len(votes):
        raise InputError(
            f"{table.name}, data row {line + 1} lists {counted(len(votes), 'vote')} and "
            f"{counted(len(annotators), 'annotator')}. Name one for each."
        )
    for who, vote in zip(annotators, votes, strict=False):
        if isinstance(vote, dict):
            fields = {name_key(str(name)): value for name, value in vote.items()}
            who = next((fields[k] for k in map(name_key, ANNOTATOR_NAMES) if k in fields), who)
            vote = next((fields[key] for key in VOTE_NAMES if key in fields), vote)
        yield cell_text(who), cell_text(vote)


def _of_export(
    table: Table, export: Export, draft: Draft, options: SchemaOptions
) -> Iterator[Cast]:
    """A tool numbers its items itself, so a column that the data has too is the surer link."""
    asked = list(export.questions)
    if options.vote_label is not None:
        asked = [table.find(options.vote_label, "--vote-label")]
    elif not asked or len(asked) > 1:
        asked = [c for c in map(table.match, (draft.schema.label or "", *VOTE_NAMES)) if c][:1]
    if not asked:
        raise InputError(
            f"{table.name}: it is not clear which column holds the votes. Name it with "
            f"--vote-label, from {quoted(export.questions or table.columns, most=20)}."
        )
    others = [c for c in table.columns if c not in {export.id, *export.bookkeeping, *asked}]
    own_id = [export.id] if export.id and export.id in export.names.values() else []
    shared = (c for c in (*own_id, *others) if _shared_cells(table, c, draft))
    item = table.find(options.vote_id, "--vote-id") if options.vote_id else next(shared, export.id)
    if item is None:
        raise InputError(
            f"{table.name}: none of its columns matches one of {draft.name}. Name the one that "
            f"holds the data's ids with --vote-id, from {quoted(table.columns, most=20)}."
        )
    draft.notes.append(f"Votes are read from {asked[0]!r}, on the row in {item!r}.")
    finder = _Rows(table, item, draft)
    for line, votes in enumerate(export.votes(asked[0])):
        yield from (Cast(row, *vote) for vote in votes for row in finder.of(line))


class _Rows:
    """The data's rows that each line names: by id, or by a cell that both tables have."""

    def __init__(self, table: Table, column: str, draft: Draft) -> None:
        self._table, self._data, self._ids = table, draft.name, draft.ids.tolist()
        self._names = [cell.strip() for cell in table.cells(column)]
        is_by_id = set(self._names) <= set(self._ids)
        # A batch's own numbers may count from 0, where the rows' count from 1.
        is_counted = isinstance(table, Items) and table.export.by_model and draft.schema.id is None
        is_by_id &= not (is_counted and draft.schema.rules.reads_more_shapes)
        is_sure = is_by_id and draft.schema.id is not None
        is_sure |= not draft.schema.rules.matches_votes_by_cells
        self._cells = None if is_sure else _shared_cells(table, column, draft)
        if isinstance(table, Items) and not (is_by_id or self._cells):
            self._names = _without_prefix(self._names, table, draft)
        self._rows: dict[str, list[int]] = {}
        for row, name in enumerate(self._cells or self._ids):
            self._rows.setdefault(name, []).append(row)

    def of(self, line: int) -> list[int]:
        name = self._names[line]
        rows, place = self._rows.get(name, []), f"{self._table.name}, data row {line + 1}"
        if not rows:
            raise InputError(
                f"{place}: no row of {self._data} has the id {quoted([name])}. Its ids are "
                f"{quoted(self._ids, 3)}. Remove the vote, or name the right column with --id."
            )
        if len(rows) > 1 and self._cells in (None, self._ids):
            raise InputError(
                f"{place}: {len(rows):,} rows of {self._data} have the id {quoted([name])}. "
                "Give each its own, so that a vote can name it."
            )
        return rows


def _shared_cells(table: Table, column: str, draft: Draft) -> list[str] | None:
    """Return the data's column of this name, if it tells rows apart and has all these cells."""
    if draft.source is None or (own := draft.source.sample.match(column)) is None:
        return None
    cells = [cell.strip() for cell in draft.source.take(columns=[own]).cells(own)]
    distinct = set(cells)
    is_covered = all(cell.strip() in distinct for cell in table.cells(column))
    return cells if is_covered and len(distinct) > 0.8 * len(cells) else None


def _without_prefix(names: Sequence[str], table: Table, draft: Draft) -> list[str]:
    """A batch's requests are usually named by a word and then the row's id or number."""
    prefix = re.sub(r"\d+$", "", commonprefix(list(names)))  # noqa: RUF071 (they are not paths)
    bare = [name.removeprefix(prefix) for name in names]
    ids = draft.ids.tolist()
    if draft.schema.id is not None and set(bare) <= set(ids):
        return bare
    if not all(map(str.isdecimal, bare)):
        return list(names)
    numbers = list(map(int, bare))
    if draft.schema.id is not None:
        return list(map(str, numbers))
    if min(numbers) > 0 and max(numbers) < len(draft.ids):
        raise InputError(
            f"{table.name}: it is not clear whether {quoted(names[:1])} counts the rows of "
            f"{draft.name} from 0 or from 1. Give the data a column 'id' with these names."
        )
    first = min(min(numbers), 1)
    return [ids[n - first] if n - first < len(ids) else str(n) for n in numbers]
