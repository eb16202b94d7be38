"""Parquet files. An edit keeps the type of every column, and the metadata."""

import io
import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from redistill.errors import InputError
from redistill.tables.edits import Edits, only_as_csv
from redistill.tables.files import File, Format
from redistill.tables.frames import as_column
from redistill.tables.limits import check_columns, check_unpacked_size
from redistill.tables.table import Table, column_names


def _read(source: File) -> Table:
    content, name, dialect = source.content, source.name, replace(source.dialect, format="parquet")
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


def _edit(source: File, table: Table, edits: Edits) -> bytes:
    with parquet.ParquetFile(pa.BufferReader(source.content)) as file:
        stored, compression = file.read(), file.metadata.row_group(0).column(0).compression
    if edits.column not in table.columns:
        stored = stored.append_column(edits.column, pa.nulls(len(stored), pa.string()))
    names = [name.strip() for name in stored.column_names]
    if edits.column not in names:
        raise only_as_csv(table.name, f"{edits.column!r} lies inside another field")
    place = names.index(edits.column)
    try:
        column = edited_column(stored.column(place).combine_chunks(), edits)
    except pa.ArrowException as error:
        raise only_as_csv(
            table.name, f"a new label does not fit the type of {edits.column!r}"
        ) from error
    stored = stored.set_column(place, stored.field(place), column)
    kept = np.delete(np.arange(len(stored)), list(edits.removed))
    sink = io.BytesIO()
    parquet.write_table(
        stored.take(kept), sink, compression=compression.replace("UNCOMPRESSED", "NONE")
    )
    return sink.getvalue()


def edited_column(column: pa.Array, edits: Edits) -> pa.Array:
    """Add the new values below the old ones, and let each row choose among them all."""
    chosen = np.arange(len(column))
    chosen[list(edits.copied)] = list(edits.copied.values())
    chosen[list(edits.typed)] = len(column) + np.arange(len(edits.typed))
    if not edits.typed:
        return column.take(chosen)
    new = pa.array(edits.typed.values(), pa.string())
    if edits.are_lists and pa.types.is_nested(column.type):
        new = pa.array(map(json.loads, edits.typed.values()), pa.list_(pa.string()))
    elif pa.types.is_dictionary(column.type):
        new = new.cast(column.type.value_type).dictionary_encode()
    elif pa.types.is_integer(column.type) and "." in "".join(edits.typed.values()):
        new = pa.array(new.cast(pa.float64()).to_numpy().round())
    return pa.concat_arrays([column, new.cast(column.type)]).take(chosen)


PARQUET = Format(("parquet",), _read, _edit, magic=(b"PAR1\x15",))
