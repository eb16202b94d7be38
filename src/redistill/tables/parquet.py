"""Parquet files. An edit keeps the type and values of every other column, and the metadata."""

import io
import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from redistill.errors import InputError
from redistill.storage.reading_rules import ReadingRules
from redistill.tables.edits import Edits, only_as_csv
from redistill.tables.files import File, Format
from redistill.tables.frames import class_names, table_from_arrow
from redistill.tables.limits import check_columns, check_unpacked_size
from redistill.tables.names import quoted
from redistill.tables.table import Table

# Spark's INT96 times run to the year 9999, which Arrow's usual nanoseconds cannot hold.
INT96_UNIT = "us"


def _read(source: File) -> Table:
    content, name = source.content, source.name
    unit = INT96_UNIT if source.dialect.rules.wide_timestamps else None
    try:
        with _opened(content, unit) as file:
            check_columns(file.metadata.num_columns, name)
            cells = file.metadata.num_rows * file.metadata.num_columns
            check_unpacked_size(cells, len(content), name)
            stored = file.read()
        return table_from_arrow(stored, name, replace(source.dialect, format="parquet"))
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Copy it again.") from error


def _edit(source: File, table: Table, edits: Edits) -> bytes:
    with _opened(source.content, None) as file, _opened(source.content, INT96_UNIT) as coarse:
        options = writing_options(file)
        stored = file.read()
        if options["use_deprecated_int96_timestamps"]:
            wide = coarse.read()
            stored = with_columns_of(stored, wide, far_times(stored, wide))
    sink = io.BytesIO()
    parquet.write_table(
        edited_rows(stored, edits, table.name, table.dialect.rules), sink, **options
    )
    return sink.getvalue()


def _opened(content: bytes, unit: str | None) -> parquet.ParquetFile:
    return parquet.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit=unit)


def writing_options(file: parquet.ParquetFile) -> dict[str, Any]:
    """Return what a writer needs to store a copy as this file is stored."""
    compression = file.metadata.row_group(0).column(0).compression
    has_int96 = any(column.physical_type == "INT96" for column in file.schema)
    return {
        "compression": compression.replace("UNCOMPRESSED", "NONE"),
        "use_deprecated_int96_timestamps": has_int96,
    }


def far_times(fine: pa.Table, coarse: pa.Table) -> set[int]:
    """Return the places of the columns that nanoseconds may not hold, given both readings."""
    found = set()
    for at, (exact, wide) in enumerate(zip(fine.columns, coarse.columns, strict=True)):
        if exact.type != wide.type and not pa.types.is_timestamp(exact.type):
            found.add(at)
        elif exact.type != wide.type:
            gaps = pc.subtract(pc.divide(exact.cast(pa.int64()), 1000), wide.cast(pa.int64()))
            found.update([at] * ((pc.max(pc.abs(gaps)).as_py() or 0) > 1))
    return found


def with_columns_of(fine: pa.Table, coarse: pa.Table, places: Collection[int]) -> pa.Table:
    for at in places:
        fine = fine.set_column(at, coarse.field(at), coarse.column(at))
    return fine


def edited_rows(
    stored: pa.Table,
    edits: Edits,
    name: str,
    rules: ReadingRules,
    refusal: Callable[[str, str], InputError] = only_as_csv,
) -> pa.Table:
    """Apply the edits, or raise the `refusal` that the file's `name` and the cause give."""
    names = [column.strip() for column in stored.column_names]
    if edits.column not in names:
        if any(edits.column.startswith(f"{outer}.") for outer in names):
            raise refusal(name, f"{edits.column!r} lies inside another field")
        stored = stored.append_column(edits.column, pa.nulls(len(stored), pa.string()))
        names.append(edits.column)
    at = names.index(edits.column)
    if rules.typed_columns and (classes := class_names(stored.schema).get(stored.field(at).name)):
        labels = {r: json.loads(c) if edits.are_lists else [c] for r, c in edits.typed.items()}
        if new := sorted({label for own in labels.values() for label in own} - set(classes)):
            raise refusal(name, f"{quoted(new)} is not among the classes that it declares")
        codes = {row: [str(classes.index(one)) for one in own] for row, own in labels.items()}
        typed = {row: json.dumps(own) if edits.are_lists else own[0] for row, own in codes.items()}
        edits = replace(edits, typed=typed)
    try:
        column = _edited_column(stored.column(at).combine_chunks(), edits)
    except pa.ArrowException as error:
        kind = stored.field(at).type
        cause = f"a new label does not fit the type of {edits.column!r}, which is {kind}"
        raise refusal(name, cause) from error
    stored = stored.set_column(at, stored.field(at), column)
    if added := edits.added:
        for new_name, values in zip(added.names, added.values.T, strict=True):
            stored = stored.append_column(new_name, pa.array(values, from_pandas=True))
    # Arrow can slice a column of any type, but can take rows only from some.
    cuts = sorted(edits.removed)
    spans = zip([0, *(row + 1 for row in cuts)], [*cuts, len(stored)], strict=True)
    return pa.concat_tables([stored.slice(start, stop - start) for start, stop in spans])


def _edited_column(column: pa.Array, edits: Edits) -> pa.Array:
    """Add the new values below the old ones, and let each row choose among them all."""
    if column.type == pa.string_view():
        texts = _edited_column(pa.array(column.to_pylist(), pa.large_string()), edits)
        return pa.array(texts.to_pylist(), column.type)
    chosen = np.arange(len(column))
    chosen[list(edits.copied)] = list(edits.copied.values())
    chosen[list(edits.typed)] = len(column) + np.arange(len(edits.typed))
    if not edits.typed:
        return column.take(chosen) if edits.copied else column
    new = pa.array(edits.typed.values(), pa.string())
    if edits.are_lists and pa.types.is_nested(column.type):
        new = pa.array(map(json.loads, edits.typed.values()))
    elif pa.types.is_dictionary(column.type):
        new = new.cast(column.type.value_type).dictionary_encode()
    elif pa.types.is_integer(column.type) and "." in "".join(edits.typed.values()):
        new = pa.array(new.cast(pa.float64()).to_numpy().round())
    return pa.concat_arrays([column, new.cast(column.type)]).take(chosen)


PARQUET = Format(("parquet",), _read, _edit, magic=(b"PAR1\x15",))
