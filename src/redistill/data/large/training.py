"""Opening a large source to fit on, which decides the schema."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from redistill.arrays import Ints
from redistill.data import roles
from redistill.data.assembly import Draft
from redistill.data.labelling import Labelling
from redistill.data.large.arrays import ArrayStore
from redistill.data.large.packed import Texts
from redistill.data.large.pieces import Store
from redistill.data.large.shards import evenly
from redistill.data.large.sheets import Sheet, only_one
from redistill.data.large.stores import ShardStore
from redistill.data.large.streamed import Streamed
from redistill.data.leaks import leak_warnings
from redistill.data.schema import Schema
from redistill.data.targets import take_labels
from redistill.data.training import describe_id
from redistill.errors import InputError
from redistill.inputs.arrays import COLUMN
from redistill.inputs.values import ValueReader

_LABELS_TO_GUESS_FROM = 100_000


def open_training(
    data: Any,
    *,
    label: str | None = None,
    text: Sequence[str] = (),
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    features: Any = None,
    sheet: str | None = None,
    task: str | None = None,
) -> Streamed:
    """Open a table beside a .npy file, or Parquet shards. Each option is the command's flag."""
    labelling = Labelling(task, None, None)
    if text and features is not None:
        raise InputError("--text and --features each give the inputs. Pass only one of them.")
    source = Sheet.open(data, sheet=sheet, expect=filter(None, [label, id, group, *text, *ignore]))
    sample, lists = source.sample, source.vector_columns
    named = roles.Named.find(sample, label, text, id, group, [c for c in ignore if c not in lists])
    vectors = [column for column in lists if column not in ignore and not text]
    label = roles.choose_label(sample, named, has_features=features is not None or bool(vectors))
    found = roles.survey(sample, named, label)
    id_column = roles.choose_id(sample, named, found)
    draft = source.draft(id_column)
    schema = _read_labels(source, draft, label, labelling)
    schema = replace(schema, id=id_column, group=named.group)
    if named.group is not None:
        draft.groups = _groups(source, named.group)[draft.positions]
    store: Store
    if features is not None:
        store = ArrayStore.open(features, len(draft.ids), draft.name)
        draft.features_path = store.path
    elif source.shards is None:
        raise InputError(
            f"{draft.name} cannot be streamed, as it is not Parquet and has no --features. Pass "
            "its embeddings as --features, save it as Parquet, or drop --memory and --cluster."
        )
    elif vectors:
        schema = replace(schema, embedding=only_one(vectors, draft.name))
        store = ShardStore.of_embeddings(source.shards, vectors[0])
        draft.notes.append(f"Embeddings: {vectors[0]!r}.")
    else:
        schema = _with_inputs(schema, source, draft, roles.choose_inputs(sample, named, found))
        store = ShardStore.of_columns(source.shards, schema, {name: name for name in schema.kinds})
    draft.notes += [
        *roles.describe_columns(schema.kinds, found, taken=[id_column]),
        describe_id(sample, id_column, has_candidates="id" in found.values()),
    ]
    texts = [name for name, kind in found.items() if kind == "text" and name not in schema.kinds]
    return Streamed(draft, schema, store, source, texts)


def _read_labels(source: Sheet, draft: Draft, label: str, labelling: Labelling) -> Schema:
    table = source.column(label)
    task = labelling.task_of(table.take(evenly(len(table), _LABELS_TO_GUESS_FROM).tolist()), label)
    take_labels(table, draft, label, task, keep_unlabelled=True)
    classes = labelling.classes(draft, label, task)
    labelling.describe(draft, label, classes)
    return Schema({COLUMN: "embedding"}, task, label, classes=classes)


def _with_inputs(schema: Schema, source: Sheet, draft: Draft, kinds: dict[str, str]) -> Schema:
    """How numbers and dates are written is decided once, on the sample."""
    assert draft.labels is not None
    if pictures := [column for column, kind in kinds.items() if kind == "image"]:
        raise InputError(
            f"{draft.name}: pictures cannot be streamed. Store their embeddings in a column, or "
            f"pass --ignore {pictures[0]!r}."
        )
    _, rows, in_sample = np.intersect1d(draft.positions, source.positions, True, True)
    reader = ValueReader(source.sample.take(in_sample.tolist()), source.positions[in_sample], {})
    inputs = {column: reader.read(column, kind) for column, kind in kinds.items()}
    draft.warnings += leak_warnings(inputs, kinds, draft.labels[rows])
    return replace(schema, kinds=kinds, spellings=reader.spellings)


def _groups(source: Sheet, column: str) -> Ints:
    """Number the groups. A row whose group is empty belongs with no other, as with ids."""
    names = Texts.of_ids(source.column(column).columns[column])
    return np.array(pc.dictionary_encode(names.values).indices)
