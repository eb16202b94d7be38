"""Tables whose columns have types: Parquet files and pandas DataFrames."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from redistill.errors import InputError
from redistill.tables.limits import check_columns, check_unpacked_size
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


def read_parquet(content: bytes, name: str, dialect: Dialect) -> Table:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(pa.BufferReader(content)) as file:
            check_columns(file.metadata.num_columns, name)
            cells = file.metadata.num_rows * file.metadata.num_columns
            check_unpacked_size(cells, len(content), name)
            stored = file.read()
        while any(pa.types.is_struct(field.type) for field in stored.schema):
            stored = stored.flatten()
        arrays = [as_column(column) for column in stored.columns]
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Copy it again.") from error
    header = ["" if n.startswith("__index_level_") else n for n in stored.column_names]
    return Table(name, dict(zip(column_names(header, name), arrays, strict=True)), dialect)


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
