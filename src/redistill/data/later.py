"""Reading data for a fitted run, with the schema that its training data decided."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from redistill.data.assembly import Draft, row_numbers
from redistill.data.dataset import Dataset
from redistill.data.folders import labelled_pictures, unlabelled_pictures
from redistill.data.roles import Named, choose_label
from redistill.data.schema import Schema
from redistill.data.targets import take_labels
from redistill.errors import InputError
from redistill.inputs.items import as_list, as_picture, plain_lines
from redistill.inputs.kinds import infer_kind
from redistill.inputs.picture_files import is_picture
from redistill.inputs.values import ValueReader, clean_text
from redistill.progress import Progress, silent
from redistill.tables.formats import as_path, read_table
from redistill.tables.frames import is_frame
from redistill.tables.names import counted, quoted
from redistill.tables.table import Table, cell_text


def read_test(
    data: Any,
    schema: Schema,
    *,
    features: Any = None,
    sheet: str | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read labelled rows. A class that training never saw is kept, and draws a warning."""
    path = as_path(data)
    if path is not None and path.is_dir():
        if schema.task == "regression":
            raise InputError(f"{path} is a folder, but a numeric target needs a table to test on.")
        draft = labelled_pictures(path, _picture_column(schema, path), part=1, known=schema.classes)
    else:
        whole = _table(data, schema, sheet)
        draft = _draft(whole, schema)
        label = label_column(whole, schema)
        table = take_labels(
            whole,
            draft,
            label,
            schema.task,
            separator=schema.separator,
            known=schema.classes,
            keep_unlabelled=False,
        )
        _read_inputs(draft, table, schema, features)
    if schema.classes:
        check_classes(draft, schema)
    return draft.finish(schema, progress)


def read_unlabelled(
    data: Any,
    schema: Schema,
    *,
    features: Any = None,
    sheet: str | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read a path, a DataFrame, embeddings, or a list of texts, pictures or rows, to predict."""
    path = as_path(data)
    is_embedded = "embedding" in schema.kinds.values()
    if is_embedded and features is None and (path is None or path.suffix.lower() == ".npy"):
        draft = Draft(str(path or "The array"), [], path)
        draft.use_embeddings(data)
    elif path is not None and path.is_dir():
        draft = unlabelled_pictures(path, _picture_column(schema, path))
    elif path is not None and is_picture(path):
        inputs = {_picture_column(schema, path): [path.absolute()]}
        draft = Draft(str(path), [cell_text(path.name)], path, inputs=inputs)
    elif path is not None and (lines := plain_lines(path, schema)):
        draft = _from_items(lines, schema)
    elif path is not None or is_frame(data):
        draft = _from_table(_table(data, schema, sheet), schema, features)
    else:
        draft = _from_items(as_list(data), schema)
    return draft.finish(schema, progress)


def _table(data: Any, schema: Schema, sheet: str | None) -> Table:
    return read_table(data, sheet=sheet, expect=filter(None, [*schema.kinds, schema.label]))


def _draft(table: Table, schema: Schema) -> Draft:
    draft = Draft.of_table(table)
    if column := table.match(schema.id or "id"):
        draft.use_ids(table.cells(column))
    return draft


def _from_table(table: Table, schema: Schema, features: Any) -> Draft:
    draft = _draft(table, schema)
    _read_inputs(draft, table, schema, features)
    return draft


def label_column(table: Table, schema: Schema) -> str:
    if schema.label and (column := table.match(schema.label)):
        return column
    inputs = [column for name in schema.kinds if (column := table.match(name))]
    try:
        return choose_label(table, Named(None, [], None, None, inputs), has_features=False)
    except InputError as error:
        raise InputError(
            f"{table.name} needs its labels in a column named {schema.label or 'label'!r}. "
            f"Its columns are {quoted(table.columns, most=20)}."
        ) from error


def _read_inputs(draft: Draft, table: Table, schema: Schema, features: Any) -> None:
    if "embedding" in schema.kinds.values():
        if features is None:
            raise InputError(
                f"The run was fitted on embeddings, so {table.name} needs its own. To predict, "
                "pass their .npy file as the data; to test, pass it as --test-features."
            )
        draft.use_embeddings(features)
        return
    reader = ValueReader(table, draft.positions, schema.spellings)
    for name, column in input_columns(table, schema).items():
        draft.inputs[name] = reader.read(column, schema.kinds[name], known_as=name)
    draft.warnings += reader.warnings


def input_columns(table: Table, schema: Schema) -> dict[str, str]:
    """Return the table's column for each of the model's inputs."""
    columns = {name: _input_column(table, name, schema) for name in schema.kinds}
    if lacking := [name for name, column in columns.items() if column is None]:
        raise InputError(
            f"{table.name} has no column {quoted(lacking)}, which the model needs. "
            f"Its columns are {quoted(table.columns, most=20)}."
        )
    return {name: column or name for name, column in columns.items()}


def _input_column(table: Table, name: str, schema: Schema) -> str | None:
    """A run fitted on a folder has no name for its pictures, so any one column of them serves."""
    if (column := table.match(name)) or schema.label is not None:
        return column
    pictures = [column for column in table.columns if infer_kind(table, column) == "image"]
    return pictures[0] if len(pictures) == 1 else None


def check_classes(draft: Draft, schema: Schema) -> None:
    assert draft.labels is not None
    named = schema.classes_in(draft.labels)
    unseen = named - set(schema.classes)
    if unseen == named:
        raise InputError(
            f"{draft.name} has the labels {quoted(sorted(unseen), 4)}, and training had "
            f"{quoted(schema.classes, 4)}. Give the classes the same names in both."
        )
    if unseen:
        rows = sum(bool(unseen & schema.classes_in([label])) for label in draft.labels)
        draft.warnings.append(
            f"{draft.name} has {counted(rows, 'row')} of classes that training lacks, "
            f"which no model can get right: {quoted(sorted(unseen))}."
        )


def _picture_column(schema: Schema, path: Path) -> str:
    if list(schema.kinds.values()) != ["image"]:
        raise InputError(
            f"{path} is not a table. The run needs one with the columns {quoted(schema.kinds)}."
        )
    return next(iter(schema.kinds))


def _from_items(items: list[Any], schema: Schema) -> Draft:
    draft = Draft("The list", row_numbers(len(items)))
    (name, kind), *others = schema.kinds.items()
    if not items:
        draft.inputs = {name: [] for name in schema.kinds}
    elif isinstance(items[0], Mapping):
        return _from_table(read_table(items), schema, None)
    elif kind == "image" and not others:
        draft.inputs = {name: [as_picture(item) for item in items]}
    elif any(isinstance(item, list | tuple | np.ndarray) for item in items) or others:
        raise InputError(
            f"The run reads the columns {quoted(schema.kinds)}. Pass a DataFrame, or each row as "
            "a dictionary with those keys."
        )
    elif kind == "text":
        draft.inputs = {name: [clean_text(cell_text(item)) for item in items]}
    else:
        return _from_table(read_table([{name: item} for item in items]), schema, None)
    return draft
