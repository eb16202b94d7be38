"""Reading a run's data, with the task that its labels need."""

from typing import Any

from redistill.data import Dataset, Draft, ReadOptions, Schema
from redistill.data.apply_schema import open_labelled
from redistill.data.folders import split_folders
from redistill.data.infer_schema import infer_schema
from redistill.errors import InputError
from redistill.progress import Progress, silent
from redistill.runs.observer import Observer
from redistill.runs.options import FitOptions
from redistill.tasks import choose_task, task_of


def open_training(data: Any, options: FitOptions, **recorded: Any) -> Draft:
    """`recorded` is what `infer_schema` takes from a run that opens its source again."""
    return infer_schema(data, options, choose_task, **recorded)


def read_training(data: Any, *, progress: Progress = silent, **flags: Any) -> Dataset:
    """Read data as `redistill fit` would with these flags."""
    return open_training(data, FitOptions(**flags)).finish(progress)


def read_test(data: Any, schema: Schema, **flags: Any) -> Dataset:
    return open_labelled(data, schema, task_of(schema), ReadOptions(**flags)).finish()


def open_test(
    data: Any, schema: Schema, options: FitOptions, observer: Observer, *, stream: bool = False
) -> Draft | None:
    """Open --test, or else the test folder that lies beside the training folder in `data`."""
    if options.test_features is not None and not schema.is_embedded:
        raise InputError("--test-features is for a fit on embeddings. Pass --features as well.")
    test = options.test
    if test is None and (folders := split_folders(data)):
        test = folders[1]
        observer.note(f"Test set: {test}.")
    if test is None:
        return None
    flags = {name: getattr(options, name) for name in ("encoding", "header", "memory", "cluster")}
    how = ReadOptions(features=options.test_features, **flags)
    draft = open_labelled(test, schema, task_of(schema), how)
    draft.streamed |= stream
    return draft
