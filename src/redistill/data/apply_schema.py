"""Opening data for a fitted run, with the schema that its training data decided."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from redistill.data.dataset import Draft
from redistill.data.folders import labelled_pictures, table_in, unlabelled_pictures
from redistill.data.infer_schema import (
    LabelReader,
    kept_sample,
    read_names,
    store_of,
    take_labels,
    without_headers,
)
from redistill.data.packed import Texts
from redistill.data.roles import NamedColumns, choose_label
from redistill.data.schema import ReadOptions, Schema
from redistill.data.sources import Source, is_parquet, open_source, shard_paths
from redistill.data.stores import vector_store
from redistill.errors import InputError
from redistill.inputs import PICTURE, TEXT, TOKENS, infer_kind
from redistill.inputs.picture_files import is_picture
from redistill.tables.conll import is_conll
from redistill.tables.formats import as_path, read_lines
from redistill.tables.frames import is_frame
from redistill.tables.names import counted, numbered_column, quoted
from redistill.tables.table import Table, cell_text
from redistill.tables.tools.export import export_of, is_tagged


def open_labelled(
    data: Any, schema: Schema, task: LabelReader, options: ReadOptions, *, is_batch: bool = False
) -> Draft:
    """Open labelled rows. A class that training never saw is kept, and draws a warning.

    A batch keeps its rows without a label too, and its schema names its own column of labels.
    """
    path = as_path(data := table_in(data) if schema.label else data)
    if path is not None and _holds_pictures(path):
        if not schema.classes:
            raise InputError(f"{path} is a folder, but a numeric target needs a table to test on.")
        draft = labelled_pictures(path, _of_pictures(schema, path), part=1)
        draft.streamed = options.asks_to_stream
    else:
        draft, source = _open_table(data, schema, options)
        label = _label_column(source.sample, schema)
        if schema.has_tokens and not (is_tagged(source.sample, label) or is_frame(data)):
            raise InputError(
                f"{draft.name} holds no token tags. Give it the form of the run's data."
            )
        labels = without_headers(draft, source.take(columns=[label]), label)
        take_labels(draft, labels, label, task, keep=is_batch)
        _open_inputs(draft, source, options.features)
        read_names(draft, source, None, schema.group and source.sample.match(schema.group))
        if is_batch:
            draft.schema = replace(schema, label=label, id=source.sample.match(schema.id or "id"))
    task.merge(draft)
    if schema.classes:
        _check_classes(draft, task)
    return draft


def open_unlabelled(data: Any, schema: Schema, options: ReadOptions) -> Draft:
    """Open a path, a DataFrame, embeddings, or a list of texts, pictures or rows, to predict."""
    path, is_text = as_path(data), list(schema.kinds.values()) in ([TEXT.name], [TOKENS.name])
    is_array = path.suffix.lower() == ".npy" if path else not _has_vectors(data, schema)
    if schema.is_embedded and options.features is None and is_array:
        draft = Draft(str(path or "The array"), Texts.of([]), schema, path)
        draft.use_embeddings(data)
    elif path is not None and _holds_pictures(path):
        draft = unlabelled_pictures(path, _of_pictures(schema, path))
    elif path is not None and is_picture(path):
        draft = Draft(str(path), Texts.of([cell_text(path.name)]), _of_pictures(schema, path), path)
        draft.hold({name: [path.absolute()] for name in schema.kinds})
    elif path and is_text and (lines := _text_lines(path, schema, options)):
        draft = _open_items(lines, schema)
    elif path is not None or is_frame(data):
        draft, source = _open_table(data, schema, options)
        _open_inputs(draft, source, options.features)
    else:
        draft = _open_items(_as_list(data), schema)
    draft.streamed |= options.asks_to_stream
    return draft


def _text_lines(path: Path, schema: Schema, options: ReadOptions) -> list[str] | None:
    """Return the lines of a .txt file that holds texts alone."""
    lines = read_lines(path, min(schema.kinds), options.encoding)
    if not (lines and schema.rules.tables_in_txt):
        return lines
    is_tabbed = schema.width and all("\t" in line for line in lines if line.strip())
    if schema.has_tokens and is_conll("".join(lines)):
        return None
    return None if is_tabbed or "__label__" in lines[0] else lines


def _has_vectors(data: Any, schema: Schema) -> bool:
    """A frame may hold a column of embeddings, or be an array of them itself."""
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return True
    names = getattr(data, "column_names", None) or (data.columns if is_frame(data) else ())
    return schema.embedding in list(names)


def _holds_pictures(path: Path) -> bool:
    return path.is_dir() and not shard_paths(path)


def _of_pictures(schema: Schema, path: Path) -> Schema:
    if list(schema.kinds.values()) != [PICTURE.name]:
        raise InputError(
            f"{path} is not a table. The run needs one with the columns {quoted(schema.kinds)}."
        )
    return schema


def _open_table(data: Any, schema: Schema, options: ReadOptions) -> tuple[Draft, Source]:
    path, needs_vectors = as_path(data), schema.is_embedded and options.features is None
    stream = options.asks_to_stream or bool(needs_vectors and path and is_parquet(path))
    how: dict[str, Any] = {"expect": [*schema.kinds, schema.label], "sheet": options.sheet}
    how |= {"header": options.header, "rules": schema.rules, "pictures": as_path(options.pictures)}
    source = open_source(data, **how, encoding=options.encoding, stream=stream)
    pages = {one for one in (schema.encoding, source.sample.dialect.encoding) if one}
    if options.encoding is None and sum(not page.startswith("utf") for page in pages) == 2:
        source = open_source(data, **how, encoding=schema.encoding, stream=stream)
    if schema.width is not None:
        source = _by_position(source, schema, schema.width)
    draft = Draft.of_source(source, schema, data, stream=stream)
    if column := source.sample.match(schema.id or "id"):
        draft.ids = Texts.of_ids(source.take(columns=[column]).columns[column])
    return draft, source


def _by_position(source: Source, schema: Schema, width: int) -> Source:
    """The run's data had no header, so these columns are its own, with or without its label."""
    table, every = source.sample, [numbered_column(at + 1) for at in range(width)]
    if not table.is_headless and all(map(table.match, schema.kinds)):
        return source
    names = [name for name in every if name != schema.label or len(table.columns) == width]
    if len(names) != len(table.columns):
        raise InputError(
            f"{table.name} has {counted(len(table.columns), 'column')}, and the run's data had "
            f"{width}, without a header. Give it the same columns, with or without the label."
        )
    return source.renamed(dict(zip(table.columns, names, strict=True)))


def _open_inputs(draft: Draft, source: Source, features: Any) -> None:
    schema, vectors = draft.schema, source.vector_columns
    if not schema.is_embedded:
        names = _input_columns(source.sample, schema)
        draft.store = store_of(draft, *kept_sample(draft, source), schema.kinds, names)[0]
    elif features is not None:
        draft.use_embeddings(features)
    elif not vectors:
        raise InputError(
            f"The run was fitted on embeddings, so {draft.name} needs its own. To predict, "
            "pass their .npy file as the data; to test, pass it as --test-features."
        )
    elif schema.embedding in vectors or len(vectors) == 1:
        column = schema.embedding if schema.embedding in vectors else vectors[0]
        draft.store = vector_store(source, str(column))
    else:
        raise InputError(
            f"The run was fitted on embeddings, so {draft.name} needs one column of them, and it "
            f"has several: {quoted(vectors)}. Store one, or pass a .npy file of them beside it."
        )


def _label_column(table: Table, schema: Schema) -> str:
    if schema.label and (column := table.match(schema.label)):
        return table.single(column)
    inputs = [column for name in schema.kinds if (column := table.match(name))]
    try:
        return choose_label(table, NamedColumns(None, [], None, None, inputs), has_features=False)
    except InputError as error:
        raise InputError(
            f"{table.name} needs its labels in a column named {schema.label or 'label'!r}. "
            f"Its columns are {quoted(table.columns, most=20)}."
        ) from error


def _input_columns(table: Table, schema: Schema) -> dict[str, str]:
    """Return the table's column for each of the model's inputs."""
    columns = {name: _input_column(table, name, schema) for name in schema.kinds}
    if lacking := [name for name, column in columns.items() if column is None]:
        raise InputError(
            f"{table.name} has no column {quoted(lacking)}, which the model needs. "
            f"Its columns are {quoted(table.columns, most=20)}."
        )
    return {name: column or name for name, column in columns.items()}


def _input_column(table: Table, name: str, schema: Schema) -> str | None:
    """A run fitted on a folder has no name for its input, so any one column of that kind serves."""
    if schema.has_tokens:
        names = [(export := export_of(table)) and export.tagged, name, "tokens", "text"]
        return next(filter(None, (table.match(one) for one in names if one)), None)
    if (column := table.match(name)) or schema.label is not None:
        return column
    alike = [column for column in table.columns if infer_kind(table, column) == schema.kinds[name]]
    return alike[0] if len(alike) == 1 else None


def _check_classes(draft: Draft, task: LabelReader) -> None:
    named, classes = task.classes_in(draft.labels), draft.schema.classes
    unseen = named - set(classes)
    if unseen == named:
        raise InputError(
            f"{draft.name} has the labels {quoted(sorted(unseen), 4)}, and training had "
            f"{quoted(classes, 4)}. Give the classes the same names in both."
        )
    if unseen:
        rows = sum(bool(unseen & task.classes_in([label])) for label in draft.labels)
        draft.warnings.append(
            f"{draft.name} has {counted(rows, 'row')} of classes that training lacks, "
            f"which no model can get right: {quoted(sorted(unseen))}."
        )


def _as_list(data: Any) -> list[Any]:
    if isinstance(data, Mapping | bytes) or hasattr(data, "getbands"):
        return [data]
    if hasattr(data, "isna"):
        return [None if gap else item for item, gap in zip(data, data.isna(), strict=True)]
    if not isinstance(data, Iterable):
        raise InputError(f"Data of type {type(data).__name__} cannot be read. Pass a list.")
    return list(data)


def _open_items(items: list[Any], schema: Schema) -> Draft:
    draft = Draft("The list", Texts.row_numbers(len(items)), schema)
    (name, kind), *others = schema.input_kinds.items()
    if not items:
        draft.hold({name: [] for name in schema.kinds})
        return draft
    if not isinstance(items[0], Mapping):
        is_nested = any(isinstance(item, list | tuple | np.ndarray) for item in items)
        if others or (is_nested and kind not in (PICTURE, TOKENS)):
            raise InputError(
                f"The run reads the columns {quoted(schema.kinds)}. Pass a DataFrame, or each row "
                "as a dictionary with those keys."
            )
        if (values := kind.from_items(items)) is not None:
            draft.hold({name: values})
            return draft
        items = [{name: item} for item in items]
    draft, source = _open_table(items, schema, ReadOptions())
    _open_inputs(draft, source, None)
    return draft
