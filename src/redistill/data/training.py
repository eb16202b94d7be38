"""Reading the data to fit on, which decides the schema."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from redistill.data import roles
from redistill.data.assembly import Draft
from redistill.data.dataset import Dataset
from redistill.data.folders import labelled_pictures
from redistill.data.labelling import Labelling
from redistill.data.labels import checked_classes
from redistill.data.leaks import leak_warnings
from redistill.data.schema import Schema
from redistill.data.targets import take_labels
from redistill.data.votes import take_votes
from redistill.errors import InputError
from redistill.inputs import arrays as embeddings
from redistill.inputs.values import ValueReader
from redistill.progress import Progress, silent
from redistill.tables.formats import as_path, read_table
from redistill.tables.table import Table


def read_training(
    data: Any,
    *,
    label: str | None = None,
    text: str | Sequence[str] | None = (),
    id: str | None = None,
    group: str | None = None,
    ignore: str | Sequence[str] | None = (),
    features: Any = None,
    sheet: str | None = None,
    task: str | None = None,
    votes: Any = None,
    multi_label: str | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read a table, a DataFrame or a folder of pictures. Each option is the command's flag."""
    labelling = Labelling(task, votes, multi_label)
    texts, ignored = ([c] if isinstance(c, str) else list(c or ()) for c in (text, ignore))
    named_columns = [name for name in (label, id, group, *texts, *ignored) if name is not None]
    path = as_path(data)
    if path is not None and path.is_dir():
        needs_table = sheet or task == "regression" or not labelling.is_plain
        if named_columns or features is not None or needs_table:
            raise InputError(
                f"{path} is a folder of pictures, whose classes are its folders. Options for "
                "columns, sheets, features, votes, several labels or regression need a table with "
                "a column of paths."
            )
        return _read_folder(path, progress)
    if texts and features is not None:
        raise InputError("--text and --features each give the inputs. Pass only one of them.")
    table = read_table(data, sheet=sheet, expect=named_columns)
    named = roles.Named.find(table, label, texts, id, group, ignored)
    draft = Draft.of_table(table)
    return draft.finish(_fill_from_table(draft, table, named, features, labelling), progress)


def _read_folder(root: Path, progress: Progress) -> Dataset:
    draft = labelled_pictures(root, "image", part=0)
    assert draft.labels is not None
    classes = checked_classes(draft.labels, str(root))
    draft.notes.insert(0, f"Label: the folder of each picture, {len(classes):,} classes.")
    return draft.finish(Schema({"image": "image"}, "classification", classes=classes), progress)


def _fill_from_table(
    draft: Draft, whole: Table, named: roles.Named, features: Any, labelling: Labelling
) -> Schema:
    has_votes, separator = labelling.votes is not None, labelling.separator
    label = roles.choose_label(whole, named, has_features=features is not None, has_votes=has_votes)
    task, table = labelling.task_of(whole, label), whole
    if not has_votes:
        table = take_labels(whole, draft, label, task, separator=separator, keep_unlabelled=True)
    found = roles.survey(table, named, label)
    id_column = roles.choose_id(table, named, found)
    if id_column is not None:
        draft.use_ids(whole.cells(id_column))
    if has_votes:
        take_votes(labelling.votes, draft, table, id_column, label)
    assert draft.labels is not None
    classes = labelling.classes(draft, label, task)
    if named.group is not None:
        draft.groups = _groups(table.cells(named.group))
    reader = ValueReader(table, draft.positions, {})
    if features is None:
        kinds = roles.choose_inputs(table, named, found)
        draft.inputs = {column: reader.read(column, kind) for column, kind in kinds.items()}
    else:
        kinds = {embeddings.COLUMN: "embedding"}
        draft.use_embeddings(features)
        draft.captions = {c: reader.read(c, kind) for c, kind in found.items() if kind == "text"}
    draft.warnings += reader.warnings + leak_warnings(draft.inputs, kinds, draft.labels)
    labelling.describe(draft, label, classes)
    draft.notes += [
        *roles.describe_columns(kinds, found, taken=[id_column]),
        describe_id(table, id_column, has_candidates="id" in found.values()),
    ]
    return Schema(kinds, task, label, id_column, named.group, classes, reader.spellings, separator)


def _groups(cells: list[str]) -> Any:
    """A row whose group is empty belongs with no other."""
    names = [cell.strip() or f" row {row}" for row, cell in enumerate(cells, start=1)]
    return np.array(names, dtype=object)


def describe_id(table: Table, column: str | None, *, has_candidates: bool) -> str:
    if column is not None:
        return f"Id: {column!r}."
    cure = " (to use a column, name it with --id)" if has_candidates else ""
    return f"Id: the {'index' if table.index else 'row number'}{cure}."
