"""Reading a run's data, with the task that its labels need."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from redistill.data import Dataset, Draft, ReadOptions, Schema
from redistill.data.apply_schema import open_labelled
from redistill.data.folders import is_labelled, split_folders
from redistill.data.infer_schema import infer_schema
from redistill.data.labels import read_merges
from redistill.errors import InputError
from redistill.progress import Observer, Progress, silent
from redistill.runs.codebook import codebook_warnings
from redistill.runs.options import FitOptions
from redistill.tables.names import quoted
from redistill.tasks import cells_for, choose_task
from redistill.tasks.classes import Classes


def open_training(
    data: Any, options: FitOptions, progress: Progress = silent, **recorded: Any
) -> Draft:
    """`recorded` is what `infer_schema` takes from a run that opens its source again."""
    draft = infer_schema(data, options, choose_task, **recorded)
    cells_for(draft.schema).complete(draft, options, progress)
    draft.warnings += codebook_warnings(draft.schema, options.classes)
    if options.merge:
        merges = read_merges(options.merge, draft.schema.classes)
        classes = [name for name in draft.schema.classes if name not in merges]
        draft.schema = replace(draft.schema, classes=classes, merges=merges)
        cells_for(draft.schema).merge(draft)
        pairs = "; ".join(f"{quoted([old])} into {quoted([new])}" for old, new in merges.items())
        draft.notes.append(f"Merged {pairs}, which leaves {len(classes):,} classes.")
    return draft


def read_training(data: Any, *, progress: Progress = silent, **flags: Any) -> Dataset:
    """Read data as `redistill fit` would with these flags."""
    return open_training(data, FitOptions(**flags)).finish(progress)


def open_batch(data: Any, schema: Schema, options: FitOptions) -> Draft:
    """Open rows for a run to audit. They have one label each, even if the run had votes."""
    name = schema.task if cells_for(schema).labels_in_table else Classes.name
    label, id_column = options.label or schema.label, options.id or schema.id
    schema = replace(schema, task=name, group=None, time=None, label=label, id=id_column)
    data = folders[1] if (folders := split_folders(data)) else data
    draft = open_labelled(data, schema, cells := cells_for(schema), options, is_batch=True)
    for flag, column in (("label", options.label), ("id", options.id)):
        if column is not None and not (draft.source and draft.source.sample.match(column)):
            raise InputError(f"{draft.name} has no column {column!r}. Check --{flag}.")
    classes = sorted({*schema.classes, *cells.classes_in(draft.labels)})
    draft.schema = replace(draft.schema, classes=classes)
    return draft


def remark(
    dataset: Dataset, observer: Observer, *, notes: Sequence[str] = (), warnings: Sequence[str] = ()
) -> Dataset:
    """Say something now, and keep it for the report."""
    observer.hear(notes, warnings)
    return replace(dataset, notes=(*dataset.notes, *notes), warnings=(*dataset.warnings, *warnings))


def test_folder(data: Any, observer: Observer) -> Path | None:
    """Return the test set that a folder of pictures holds beside its training set."""
    if (folders := split_folders(data)) is None:
        return None
    test = folders[1] if is_labelled(folders[1]) else None
    observer.note(f"Test set: {test}." if test else f"{folders[1]} has no labels to score by.")
    return test


def open_test(
    data: Any, schema: Schema, options: FitOptions, observer: Observer, *, stream: bool = False
) -> Draft | None:
    """Open --test, or else the test folder that lies beside the training folder in `data`."""
    if options.test_features is not None and not schema.is_embedded:
        raise InputError("--test-features is for a fit on embeddings. Pass --features as well.")
    if (test := test_folder(data, observer) if options.test is None else options.test) is None:
        return None
    flags = "encoding", "header", "memory", "cluster", "pictures"
    how = ReadOptions(features=options.test_features, **{n: getattr(options, n) for n in flags})
    draft = open_labelled(test, schema, cells_for(schema), how)
    draft.streamed |= stream
    return draft
