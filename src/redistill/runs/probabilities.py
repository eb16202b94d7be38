"""Reading `--probabilities`: a row for each of the data's, and a column for each class."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from redistill.arrays import Ints
from redistill.data import Dataset
from redistill.data.packed import Texts
from redistill.errors import InputError
from redistill.estimators.auditing import checked_probabilities
from redistill.estimators.columns import classes_of_columns, named_columns
from redistill.estimators.held_out import LOOKS_FITTED
from redistill.inputs import NUMBER, ValueReader, infer_kind
from redistill.models.probabilities import looks_fitted
from redistill.runs.held_out import PROBABILITIES, StoredPredictions, keys_of
from redistill.tables.formats import as_path, read_table
from redistill.tables.frames import is_frame
from redistill.tables.names import UNNAMED, counted, name_key, name_words, quoted
from redistill.tables.table import Table
from redistill.tasks import cells_for

_CURE = "Save them as a table whose header names each column's class."
_OTHER_COLUMNS = {"id", "label", "predicted", "prediction", "confidence", "fold"}


def read_probabilities(
    given: Any, dataset: Dataset, n_rows: int
) -> tuple[StoredPredictions, list[str]]:
    """Return them with any warnings. The data has `n_rows`, counting those that are left out."""
    schema, cells, path = dataset.schema, cells_for(dataset.schema), as_path(given)
    if not schema.classes:
        raise InputError(
            "--probabilities is for classes, but the label is read as a numeric target. Pass "
            "--task classification, or leave it out."
        )
    name, classes = (
        str(path or "probabilities"),
        np.array(sorted([*cells.classes, *cells.merges]), object),
    )
    if is_frame(given) or (path is not None and path.suffix.lower() != ".npy"):
        table = read_table(given, expect=["id", *classes])
        frame, ids = _class_columns(table, classes, dataset), _ids(table, dataset)
    else:
        frame, ids = _array(given, name), None
    try:
        proba = checked_probabilities(frame, sum_to_one=not cells.blank_is_label)
    except InputError as error:
        raise InputError(f"{name}: {error}" if path else str(error)) from error
    proba = proba[:, _rows(ids, proba.shape[1], dataset, n_rows, name)]

    known, labels = np.flatnonzero(dataset.is_labelled), dataset.as_read
    if len(proba) == len(cells.classes):  # The model was trained after any --merge.
        classes, labels = np.array(cells.classes, object), dataset.labels
    codes = pd.Index(classes).get_indexer(labels[known])
    if cells.blank_is_label or len(set(codes)) < len(classes):  # Too few labels to test the order.
        known, codes = known[:0], codes[:0]
    try:
        names, columns = classes_of_columns(classes, codes, proba[:, known], frame, None, _CURE)
    except InputError as error:
        raise InputError(f"{name}: {error}" if path else str(error)) from error
    warnings = [LOOKS_FITTED] * looks_fitted(proba[:, known], columns[codes])
    if unused := np.delete(names, columns).tolist():
        warnings.append(
            f"{name} has columns that are left out, as no row has their class: "
            f"{quoted(map(str, unused))}."
        )
    joined = cells.indicators(cells.merged(classes)).astype(np.float32)
    values = np.minimum(proba[columns].T @ joined, 1)
    return StoredPredictions(PROBABILITIES, cells.classes, keys_of(dataset), values), warnings


def _array(given: Any, name: str) -> Any:
    if (path := as_path(given)) is None:
        return given.toarray() if sparse.issparse(given) else given
    try:
        return np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{name} cannot be read ({error}). Save an array of (rows, classes) with numpy.save."
        ) from error


def _class_columns(table: Table, classes: Any, dataset: Dataset) -> pd.DataFrame:
    """Pass over other columns, such as ids and texts. Those of one prefix are tried first."""
    others = _OTHER_COLUMNS | {
        name_key(n or "id") for n in (dataset.schema.id, dataset.schema.label)
    }
    others -= set(map(name_key, classes))
    free = [c for c in table.columns if name_key(c) not in others and not c.startswith(UNNAMED)]
    prefixes = dict.fromkeys(name_words(column)[0] for column in free)
    groups = [[c for c in free if name_words(c)[0] == prefix] for prefix in prefixes]
    groups += [[column for column in free if column not in dataset.schema.kinds]]
    groups += [[column for column in free if name_key(column) in set(map(name_key, classes))]]
    needed = np.array(dataset.schema.classes, object)
    named = (one for one in groups if one and named_columns(needed, one) is not None)
    chosen = next(named, None) or [c for c in free if infer_kind(table, c) in (NUMBER.name, "id")]
    reader = ValueReader(table, np.arange(len(table)), {})
    return pd.DataFrame({column: reader.read(column, NUMBER.name) for column in chosen})


def _ids(table: Table, dataset: Dataset) -> pd.Index | None:
    column = table.match(dataset.schema.id or "id") or table.match("id")
    ids = table.index if column is None else Texts.of_ids(table.columns[column]).tolist()
    return pd.Index(ids) if ids else None


def _rows(ids: pd.Index | None, count: int, dataset: Dataset, n_rows: int, name: str) -> Ints:
    """Match rows by their ids if the table has them, and otherwise by their order."""
    if ids is not None and ids.is_unique:
        rows = ids.get_indexer(pd.Index(dataset.ids.tolist()))
        if (rows >= 0).all():
            return rows
        if dataset.schema.id is not None or dataset.origin.kind == "folder":
            lacking = dataset.ids[np.flatnonzero(rows < 0)]
            raise InputError(
                f"{name} has no row for {counted(len(lacking), 'id')} of the data: "
                f"{quoted(lacking)}. Add them, or remove its ids to have its rows taken in order."
            )
    if count != n_rows:
        raise InputError(
            f"{name} has {counted(count, 'row')}, and the data has {n_rows:,}. Pass one row of "
            "held-out probabilities for each row of the data, in its order."
        )
    return dataset.positions
