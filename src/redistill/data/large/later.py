"""Opening a large source for a fitted run, with the schema that its training data decided."""

from typing import Any

from redistill.data.assembly import Draft
from redistill.data.large.arrays import ArrayStore
from redistill.data.large.packed import Texts
from redistill.data.large.pieces import Store
from redistill.data.large.sheets import Sheet
from redistill.data.large.stores import ShardStore
from redistill.data.large.streamed import Streamed
from redistill.data.later import check_classes, input_columns, label_column
from redistill.data.schema import Schema
from redistill.data.targets import take_labels
from redistill.errors import InputError
from redistill.tables.formats import as_path
from redistill.tables.names import quoted


def open_test(data: Any, schema: Schema, *, features: Any = None) -> Streamed:
    """Open labelled rows. A class that training never saw is kept, and draws a warning."""
    streamed = open_unlabelled(data, schema, features=features)
    draft, source = streamed.draft, streamed.sheet
    if source is None:
        raise InputError(
            f"{draft.name} has no labels. Pass them as --test, and it as --test-features."
        )
    label = label_column(source.sample, schema)
    table, known = source.column(label), schema.classes
    take_labels(table, draft, label, schema.task, known=known, keep_unlabelled=False)
    if schema.classes:
        check_classes(draft, schema)
    return streamed


def open_unlabelled(
    data: Any, schema: Schema, *, features: Any = None, sheet: str | None = None
) -> Streamed:
    """Open a .npy file, a table beside one, or Parquet shards."""
    path, is_embedded = as_path(data), "embedding" in schema.kinds.values()
    if is_embedded and features is None and (path is None or path.suffix.lower() == ".npy"):
        array = ArrayStore.open(data, None, "")
        return Streamed(Draft(str(path), Texts.row_numbers(array.shape[0]), path), schema, array)
    source = Sheet.open(data, sheet=sheet, expect=filter(None, [*schema.kinds, schema.label]))
    draft = source.draft(source.sample.match(schema.id or "id"))
    store: Store
    if is_embedded and features is not None:
        store = ArrayStore.open(features, len(draft.ids), draft.name)
        draft.features_path = store.path
    elif source.shards is None:
        raise InputError(
            f"{draft.name} cannot be streamed, as it is not Parquet and has no embeddings beside "
            "it. Save it as Parquet, or drop --memory and --cluster."
        )
    elif is_embedded:
        store = ShardStore.of_embeddings(source.shards, _vector_column(source, schema))
    else:
        store = ShardStore.of_columns(source.shards, schema, input_columns(source.sample, schema))
    return Streamed(draft, schema, store, source)


def _vector_column(source: Sheet, schema: Schema) -> str:
    columns = source.vector_columns
    if schema.embedding in columns:
        return schema.embedding or ""
    if len(columns) != 1:
        has = f"several: {quoted(columns)}" if columns else "none"
        raise InputError(
            f"The run was fitted on embeddings, so {source.sample.name} needs one column of "
            f"them, and it has {has}. Store one, or pass a .npy file of them beside it."
        )
    return columns[0]
