"""One Parquet file, read a batch at a time however large its row groups are."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from redistill.arrays import Floats, Ints, between
from redistill.errors import InputError
from redistill.tables.edits import Edits
from redistill.tables.limits import check_columns
from redistill.tables.names import quoted
from redistill.tables.parquet import edited_column

_BUFFER_BYTES, _COPIED_TOGETHER = 2**20, 2**13
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@dataclass(frozen=True, eq=False)
class Shard:
    """Rows are counted from 0 within the file."""

    path: Path
    schema: pa.Schema
    edges: tuple[int, ...]  # Of its row groups.
    is_seekable = True

    @classmethod
    def open(cls, path: Path) -> "Shard":
        with _opened(path) as file:
            check_columns(file.metadata.num_columns, str(path))
            sizes = (file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
            return cls(path, file.schema_arrow, (0, *accumulate(sizes)))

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
        with _opened(self.path) as file:
            if file.metadata.num_rows != len(self):
                raise InputError(f"{self.path} changed while it was read. Give the command again.")
            for group in np.flatnonzero(np.diff(np.searchsorted(rows, self.edges))).tolist():
                at = self.edges[group]
                last = between(rows, at, self.edges[group + 1])[-1]
                for batch in file.iter_batches(size, [group], columns, use_threads=False):
                    if len(own := between(rows, at, at + len(batch))):
                        yield own, batch if len(own) == len(batch) else batch.take(own - at)
                    if (at := at + len(batch)) > last:
                        break
                else:
                    raise _damaged(self.path, f"it ends at row {at:,} of {len(self):,}")

    def vector_columns(self) -> list[str]:
        """Lists of wide whole numbers are more likely tokens than embeddings."""
        kinds = {one.name: getattr(one.type, "storage_type", one.type) for one in self.schema}
        cells = {name: kind.value_type for name, kind in kinds.items() if isinstance(kind, _LISTS)}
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
        column, schema = edits.column, self.schema
        if is_new := column not in schema.names:
            schema = schema.append(pa.field(column, pa.string()))
        elif not (edits.typed or edits.removed):
            shutil.copyfile(self.path, out)
            return
        place, changed = schema.get_field_index(column), np.sort([*edits.typed, *edits.removed])
        codec = parquet.read_metadata(self.path).row_group(0).column(0).compression
        every = self.batches(self.schema.names, np.arange(len(self)), _COPIED_TOGETHER)
        with parquet.ParquetWriter(
            out, schema, compression=codec.replace("UNCOMPRESSED", "NONE")
        ) as writer:
            for rows, batch in every:
                own = _counted_from(edits, between(changed, rows[0], rows[-1] + 1), rows[0])
                cells = batch.columns + [pa.nulls(len(rows), pa.string())] * is_new
                try:
                    cells[place] = edited_column(cells[place], own)
                except pa.ArrowException as error:
                    raise InputError(
                        f"{self.path}: a new label does not fit the type of {column!r}, which is "
                        f"{cells[place].type}. Store that column as text, and export again."
                    ) from error
                kept = np.delete(np.arange(len(rows)), list(own.removed))
                writer.write_batch(pa.record_batch(cells, schema).take(kept))


def _counted_from(edits: Edits, rows: Ints, start: int) -> Edits:
    typed = {at - start: edits.typed[at] for at in rows.tolist() if at in edits.typed}
    removed = {at - start for at in rows.tolist() if at in edits.removed}
    return replace(edits, typed=typed, removed=removed)


@contextmanager
def _opened(path: Path) -> Iterator[parquet.ParquetFile]:
    """Name the file in any fault of reading it."""
    try:
        with parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            yield file
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path} is gone, or may not be read. Check the file.") from error
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise _damaged(path, str(error).strip().partition("\n")[0].rstrip(".")) from error


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} is truncated or damaged ({reason}). Copy it again, or move it out of the folder."
    )
