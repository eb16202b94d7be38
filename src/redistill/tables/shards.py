"""One Parquet file, read a batch at a time however large its row groups are."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from redistill.arrays import Floats, Ints, between
from redistill.errors import InputError
from redistill.storage.reading_rules import ReadingRules
from redistill.tables.edits import Edits
from redistill.tables.frames import LISTS, as_column, class_names
from redistill.tables.limits import check_columns
from redistill.tables.names import quoted
from redistill.tables.parquet import (
    INT96_UNIT,
    edited_rows,
    far_times,
    with_columns_of,
    writing_options,
)

_BUFFER_BYTES, _COPIED_TOGETHER = 2**20, 2**13


@dataclass(frozen=True, eq=False)
class Shard:
    """Rows are counted from 0 within the file."""

    path: Path
    schema: pa.Schema
    edges: tuple[int, ...]  # Of its row groups.
    rules: ReadingRules
    time_unit: str | None  # In which INT96 times are read. None is nanoseconds.
    is_seekable = True

    @classmethod
    def open(cls, path: Path, rules: ReadingRules) -> "Shard":
        return cls._with_unit(path, rules, INT96_UNIT if rules.wide_timestamps else None)

    @classmethod
    def _with_unit(cls, path: Path, rules: ReadingRules, unit: str | None) -> "Shard":
        with _opened(path, unit) as file:
            check_columns(file.metadata.num_columns, str(path))
            sizes = (file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
            return cls(path, file.schema_arrow, (0, *accumulate(sizes)), rules, unit)

    def __len__(self) -> int:
        return self.edges[-1]

    def narrowed(self, start: int, stop: int) -> "Shard":
        return self

    def batches(
        self, columns: Sequence[str], rows: Ints, size: int
    ) -> Iterator[tuple[Ints, pa.RecordBatch]]:
        """Row groups that hold none of the rows are not read."""
        if lacking := [name for name in columns if self.schema.get_field_index(name) < 0]:
            raise InputError(
                f"{self.path} needs one column named {quoted(lacking)}, as the other shards have. "
                f"Its columns are {quoted(self.schema.names, most=20)}. Write it again, or move "
                "it out of the folder."
            )
        with _opened(self.path, self.time_unit) as file:
            if file.metadata.num_rows != len(self):
                raise InputError(f"{self.path} changed while it was read. Give the command again.")
            for group in np.flatnonzero(np.diff(np.searchsorted(rows, self.edges))).tolist():
                at = self.edges[group]
                last = between(rows, at, self.edges[group + 1])[-1]
                for batch in file.iter_batches(size, [group], columns, use_threads=False):
                    if len(own := between(rows, at, at + len(batch))):
                        yield own, batch if len(own) == len(batch) else _taken(batch, own - at)
                    if (at := at + len(batch)) > last:
                        break
                else:
                    raise _damaged(self.path, f"it ends at row {at:,} of {len(self):,}")

    def column(self, name: str, cells: pa.Array) -> pa.Array:
        """Return a batch's cells as a `Table` holds them."""
        if not self.rules.typed_columns:
            return as_column(cells)
        return as_column(cells, class_names(self.schema).get(name), keep_type=True)

    def vector_columns(self) -> list[str]:
        """Lists of wide whole numbers are more likely tokens than embeddings."""
        kinds = {one.name: getattr(one.type, "storage_type", one.type) for one in self.schema}
        cells = {name: kind.value_type for name, kind in kinds.items() if isinstance(kind, LISTS)}
        floats = [name for name, cell in cells.items() if pa.types.is_floating(cell)]
        return floats or [name for name, cell in cells.items() if cell in (pa.int8(), pa.uint8())]

    def vectors(self, cells: pa.Array, column: str, rows: Ints, width: int | None) -> Floats:
        """Return the cells at `rows` with shape (len(rows), width), by default the first's."""
        if column not in self.vector_columns():
            raise InputError(
                f"{self.path}: {column!r} holds {cells.type}, where the other shards have lists "
                "of numbers. Write it again, or move it out of the folder."
            )
        cells = getattr(cells, "storage", cells)
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        if not lengths.all():
            raise InputError(
                f"{self.path}, row {rows[lengths.argmin()] + 1}: {column!r} is empty. "
                "Embed that row, or remove it."
            )
        if (odd := np.flatnonzero(lengths != (width := width or lengths[0]))).size:
            raise InputError(
                f"{self.path}, row {rows[odd[0]] + 1}: {column!r} holds {lengths[odd[0]]:,} "
                f"numbers, where the other rows have {width:,}. Embed them all with one model."
            )
        return cells.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)

    def write_copy(self, edits: Edits, out: Path) -> None:
        """Shards differ in their types, so the edits may type cells but copy none."""
        if edits.column in self.schema.names and not (edits.typed or edits.removed or edits.added):
            shutil.copyfile(self.path, out)
            return
        with _opened(self.path, None) as file:
            options = writing_options(file)
        with ExitStack() as stack:
            writer = None
            for rows, stored in self._whole_rows(options["use_deprecated_int96_timestamps"]):
                own, _ = edits.between(rows[0], rows[-1] + 1)
                edited = edited_rows(stored, own, str(self.path), self.rules, _refusal)
                if writer is None:
                    writer = parquet.ParquetWriter(out, edited.schema, **options)
                    stack.enter_context(writer)
                writer.write_table(edited)

    def _whole_rows(self, has_int96: bool) -> Iterator[tuple[Ints, pa.Table]]:
        """Yield every row, with each column of times in a unit that holds all of its values."""

        def read(unit: str | None) -> Iterator[tuple[Ints, pa.Table]]:
            shard, rows = self._with_unit(self.path, self.rules, unit), np.arange(len(self))
            for some, batch in shard.batches(self.schema.names, rows, _COPIED_TOGETHER):
                stored = pa.Table.from_batches([batch])
                yield some, stored.replace_schema_metadata(self.schema.metadata)

        def in_both_units() -> Iterator[tuple[Ints, pa.Table, pa.Table]]:
            for (rows, fine), (_, coarse) in zip(read(None), read(INT96_UNIT), strict=True):
                yield rows, fine, coarse

        if not has_int96:
            return read(None)
        far = {at for _, fine, coarse in in_both_units() for at in far_times(fine, coarse)}
        return ((rows, with_columns_of(fine, wide, far)) for rows, fine, wide in in_both_units())


def _refusal(name: str, cause: str) -> InputError:
    return InputError(f"{name}: {cause}. Store that column as text, and export again.")


def _taken(batch: pa.RecordBatch, rows: Ints) -> pa.RecordBatch:
    """Arrow cannot take rows from its views of strings."""
    columns = [
        pa.array(one.to_pylist(), pa.large_string()) if one.type == pa.string_view() else one
        for one in batch.columns
    ]
    return pa.record_batch(columns, batch.schema.names).take(rows)


@contextmanager
def _opened(path: Path, unit: str | None) -> Iterator[parquet.ParquetFile]:
    """Name the file in any fault of reading it."""
    try:
        with parquet.ParquetFile(
            path, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=unit
        ) as file:
            yield file
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path} is gone, or may not be read. Check the file.") from error
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise _damaged(path, str(error).strip().partition("\n")[0].rstrip(".")) from error


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} is truncated or damaged ({reason}). Copy it again, or move it out of the folder."
    )
