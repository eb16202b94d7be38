"""Tables in memory whose columns have types: DataFrames and Arrow arrays."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from redistill.tables.table import Dialect, Table, cell_text, column_names, is_numeric, text_array


def is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def read_frame(frame: Any) -> Table:
    name = "The DataFrame"
    names = column_names([str(column) for column in frame.columns], name)
    columns = {column: _from_series(frame.iloc[:, place]) for place, column in enumerate(names)}
    is_numbered = list(frame.index) == list(range(len(frame)))
    index = None if is_numbered else [cell_text(value) for value in frame.index]
    return Table(name, columns, Dialect("memory"), index=index)


def _from_series(series: Any) -> pa.Array:
    if series.dtype.kind in "iuf":
        return as_column(pa.array(series.to_numpy() if _is_sparse(series) else series))
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return text_array(None if is_missing else cell for cell, is_missing in cells)


def _is_sparse(series: Any) -> bool:
    return hasattr(series.dtype, "fill_value")


def as_column(values: pa.Array) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        values.validate(full=True)
        return values.cast(pa.large_string()).fill_null("")
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
        return pc.if_else(pc.is_nan(values), None, values)
    return values if is_numeric(values) else text_array(values.to_pylist())
