"""Tables in memory whose columns have types: DataFrames of any library, and Arrow's own."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.storage.reading_rules import ReadingRules
from redistill.tables.table import Dialect, Table, cell_text, column_names, is_numeric, text_array

_NAME = "The DataFrame"
LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


def is_frame(data: Any) -> bool:
    """A column has Arrow's stream interface too, but no columns of its own."""
    has_columns = any(hasattr(type(data), name) for name in ("columns", "column_names"))
    is_known = any(hasattr(type(data), name) for name in ("iloc", "__arrow_c_stream__"))
    return has_columns and (is_known or _is_of_datasets(data))


def read_frame(frame: Any, rules: ReadingRules) -> Table:
    dialect = Dialect("memory", rules=rules)
    if not hasattr(type(frame), "iloc"):
        stored = frame.with_format("arrow")[:] if _is_of_datasets(frame) else pa.table(frame)
        return table_from_arrow(stored, _NAME, dialect)
    names = column_names([str(column) for column in frame.columns], _NAME)
    columns = {name: _from_series(frame.iloc[:, at], rules) for at, name in enumerate(names)}
    is_numbered = list(frame.index) == list(range(len(frame)))
    index = None if is_numbered else [cell_text(value) for value in frame.index]
    return Table(_NAME, columns, dialect, index=index)


def table_from_arrow(stored: pa.Table, name: str, dialect: Dialect) -> Table:
    """A field inside another is named as `outer.inner`, unless the outer one is a picture."""
    is_typed = dialect.rules.typed_columns
    classes = class_names(stored.schema) if is_typed else {}
    for at, field in enumerate(stored.schema):
        if is_typed and is_picture_record(field.type):
            stored = stored.set_column(at, field.name, _picture_cells(stored.column(at)))
    while any(pa.types.is_struct(field.type) for field in stored.schema):
        stored = stored.flatten()
    arrays = [
        as_column(values, classes.get(column), keep_type=is_typed)
        for column, values in zip(stored.column_names, stored.columns, strict=True)
    ]
    header = ["" if n.startswith("__index_level_") else n for n in stored.column_names]
    return Table(name, dict(zip(column_names(header, name), arrays, strict=True)), dialect)


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the names that Hugging Face's `ClassLabel` gives to each such column's numbers."""
    found = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = [*json.loads(schema.metadata[b"huggingface"])["info"]["features"].items()]
        for column, feature in features:
            feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if "_type" not in feature:
                features += [(f"{column}.{name}", inner) for name, inner in feature.items()]
            if feature.get("_type") == "ClassLabel" and feature.get("names"):
                found[column] = list(map(str, feature["names"]))
    return found


def as_column(
    values: pa.Array, classes: Sequence[str] | None = None, *, keep_type: bool = False
) -> pa.Array:
    """Return text or numbers. With `keep_type`, bytes and lists of floats stay as they are."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if keep_type and isinstance(getattr(values.type, "storage_type", None), LISTS):
        values = values.storage
    if keep_type and is_picture_record(values.type):
        values = _picture_cells(values)
    if classes is not None:
        return text_array(_named(cell, classes) for cell in values.to_pylist())
    if pa.types.is_dictionary(values.type):
        if values.type.value_type == pa.string_view():  # Arrow cannot decode these.
            return text_array(values.to_pylist())
        values = values.dictionary_decode()
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        values.validate(full=True)
        return values.cast(pa.large_string()).fill_null("")
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
        return pc.if_else(pc.is_nan(values), None, values)
    if keep_type and values.type in _BYTES:
        return values.cast(pa.large_binary())
    if (
        keep_type
        and isinstance(values.type, LISTS)
        and pa.types.is_floating(values.type.value_type)
    ):
        return values.cast(pa.large_list(values.type.value_type))
    return values if is_numeric(values) else text_array(values.to_pylist())


def _named(cell: Any, classes: Sequence[str]) -> Any:
    """A row without a label has -1."""
    if isinstance(cell, list):
        return [name for one in cell if (name := _named(one, classes)) is not None]
    if not isinstance(cell, int) or cell >= len(classes):
        return cell
    return classes[cell] if cell >= 0 else None


def _is_of_datasets(data: Any) -> bool:
    return hasattr(type(data), "with_format") and hasattr(type(data), "features")


def is_picture_record(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and {field.name for field in kind} == {"bytes", "path"}


def _picture_cells(records: pa.ChunkedArray) -> pa.Array:
    """Hugging Face stores a picture's bytes, or else only its path."""
    content = pc.struct_field(records, "bytes")
    return content if content.null_count < len(content) else pc.struct_field(records, "path")


def _from_series(series: Any, rules: ReadingRules) -> pa.Array:
    if series.dtype.kind in "iuf":
        is_sparse = hasattr(series.dtype, "fill_value")
        return as_column(pa.array(series.to_numpy() if is_sparse else series))
    pairs = zip(series.tolist(), series.isna().tolist(), strict=True)
    cells = [None if is_missing else cell for cell, is_missing in pairs]
    first = next((cell for cell in cells if cell is not None), None)
    is_picture = isinstance(first, bytes) or (isinstance(first, dict) and "bytes" in first)
    is_vector = isinstance(first, list | np.ndarray) and np.array(first, object).ndim == 1
    if rules.typed_columns and (is_picture or is_vector):
        with suppress(pa.ArrowException, OverflowError):  # Cells of mixed types are text.
            return as_column(pa.array(cells), keep_type=True)
    return text_array(cells)
