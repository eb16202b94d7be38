"""Which labels an export changes, and on whose word."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Labels
from redistill.checks.ledger import Ledger
from redistill.data import Dataset, Source
from redistill.data.label_cells import within_object
from redistill.runs.lines import beliefs_of, read_lines
from redistill.runs.reopening import Reopened
from redistill.tables.edits import Edits
from redistill.tasks import cells_for, view_for

PERSON, MODEL, VOTES, MERGE, RETAG = "person", "model", "votes", "merge", "retag"


@dataclass(frozen=True, slots=True)
class Change:
    row: int  # In the dataset.
    id: str
    before: Any  # None for a row that had no label.
    after: Any  # None for a row that is dropped.
    by: str
    p_wrong: float | None = None  # Of `before`.
    confidence: float | None = None  # In `after`.
    time: str | None = None

    @property
    def kind(self) -> str:
        return "drop" if self.after is None else "fill" if self.before is None else "relabel"


def find_changes(
    run: Reopened, ledger: Ledger, written: Labels, threshold: float | None
) -> list[Change]:
    """A person's word stands, even where it keeps a label that the model doubts.

    `written` holds the labels that the source has, which need not be those that were fitted.
    """
    dataset, cells = run.finder.dataset, ledger.cells
    befores = np.where(cells.is_labelled(written), written, np.array(None))
    found = {
        row: {"after": dataset.labels[row], "by": VOTES}
        for row in np.flatnonzero(~cells.is_labelled(written) & dataset.is_labelled).tolist()
        if cells.are_votes
    }
    merged = cells.merged(retagged := cells.retagged(written))
    for row in np.flatnonzero(cells.is_labelled(written) & (merged != written)).tolist():
        found[row] = {"after": merged[row], "by": MERGE if retagged[row] == written[row] else RETAG}
    if threshold:
        found.update(_proposals(run, befores, threshold))
    for at, label in ledger.answers().items():
        row = int(np.searchsorted(dataset.positions, at))
        after = None if label is None else cells.value(label)
        found[row] = {"after": after, "by": PERSON, "time": ledger.decided[at].time}
    rows = [
        r for r in sorted(found) if found[r]["after"] is None or found[r]["after"] != befores[r]
    ]
    ids = dataset.ids[np.array(rows, dtype=np.int64)]
    return [Change(r, name, befores[r], **found[r]) for r, name in zip(rows, ids, strict=True)]


def as_edits(source: Source, dataset: Dataset, changes: list[Change]) -> Edits:
    """A label that the column already holds is copied from there, with its type and spelling."""
    column, sample = dataset.schema.label or "", source.sample
    after = {int(dataset.positions[change.row]): change.after for change in changes}
    labels = set(after.values()) - {""}
    cells = source.take(columns=[column]).cells(column) if column in sample.columns else []
    holders = {cell.strip(): at for at, cell in enumerate(cells) if cell.strip() in labels}
    holders |= {cell: at for at, cell in enumerate(cells) if cell in labels}
    task = cells_for(dataset.schema)
    write, are_lists = task.formatter(sample, column)
    kept = {at: label for at, label in after.items() if label is not None}
    is_class = cells and task.form == "class"
    inner = {at: new for at in kept if is_class and (new := within_object(cells[at], kept[at]))}
    rest = {at: label for at, label in kept.items() if at not in inner}
    return Edits(
        column,
        copied={at: holders[label] for at, label in rest.items() if label in holders},
        typed={at: write(label) for at, label in rest.items() if label not in holders} | inner,
        removed=after.keys() - kept.keys(),
        are_lists=are_lists,
    )


def changes_table(changes: list[Change]) -> pd.DataFrame:
    lines = [
        (c.id, c.kind, c.before, c.after, c.by, _rounded(c.p_wrong), _rounded(c.confidence), c.time)
        for c in changes
    ]
    columns = ["id", "change", "before", "after", "by", "p_wrong", "confidence", "time"]
    return pd.DataFrame(lines, columns=columns, dtype=object)


def _proposals(run: Reopened, befores: Labels, threshold: float) -> Iterator[tuple[int, Any]]:
    """Only the lines of doubtful rows are unpacked, unless the source has labels of its own."""
    dataset, view = run.finder.dataset, view_for(run.finder.dataset.schema)
    least = threshold * view.cells.labels_in_table
    for lines in read_lines(run.folder, run.lines, dataset.positions, least):
        rows = np.searchsorted(dataset.positions, lines.index)
        beliefs = beliefs_of(dataset.take(rows), lines)
        for at, row in enumerate(rows.tolist()):
            given = dataset.labels[row] if dataset.is_labelled[row] else None
            if proposal := view.propose(beliefs, at, befores[row], given, threshold):
                yield row, proposal | {"by": MODEL}


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(float(share), 6)
