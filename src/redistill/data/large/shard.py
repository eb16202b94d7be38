"""One Parquet file, read a batch at a time however large its row groups are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.inputs.arrays import finite_vectors
from redistill.tables.limits import check_columns
from redistill.tables.names import quoted

_BUFFER_BYTES = 2**20
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@dataclass(frozen=True, eq=False)
class Shard:
    """Rows are counted from 0 within the file."""

    path: Path
    schema: pa.Schema
    edges: tuple[int, ...]  # Of its row groups.

    @classmethod
    def open(cls, path: Path) -> "Shard":
        with opened(path) as file:
            check_columns(file.metadata.num_columns, str(path))
            sizes = (file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
            return cls(path, file.schema_arrow, (0, *accumulate(sizes)))

    def __len__(self) -> int:
        return self.edges[-1]

    def require(self, columns: Sequence[str]) -> None:
        if lacking := [name for name in columns if self.schema.get_field_index(name) < 0]:
            raise InputError(
                f"{self.path} needs one column named {quoted(lacking)}, as the other shards have. "
                f"Its columns are {quoted(self.schema.names, most=20)}. Write it again, or move "
                "it out of the folder."
            )

    def batches(
        self, columns: Sequence[str], size: int, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yield the rows from `start` to `stop`, each batch with its first row."""
        self.require(columns)
        stop = len(self) if stop is None else stop
        groups = range(self._group_of(start), self._group_of(stop - 1) + 1)
        with opened(self.path) as file:
            if file.metadata.num_rows != len(self):
                raise InputError(f"{self.path} changed while it was read. Give the command again.")
            at = self.edges[groups.start]
            for batch in file.iter_batches(size, groups, columns, use_threads=False):
                if at + len(batch) > start:
                    yield max(at, start), batch[max(start - at, 0) : stop - at]
                if (at := at + len(batch)) >= stop:
                    return
        raise _damaged(self.path, f"it ends at row {at:,} of {len(self):,}")

    def take(self, columns: Sequence[str], size: int, rows: Ints) -> pa.Table:
        """Return some rows, which ascend. Row groups that hold none of them are not read."""
        taken = []
        for some in np.split(rows, np.searchsorted(rows, self.edges[1:-1])):
            for at, batch in (
                self.batches(columns, size, some[0], some[-1] + 1) if len(some) else ()
            ):
                taken.append(batch.take(some[(some >= at) & (some < at + len(batch))] - at))
        return pa.Table.from_batches(taken)

    def vector_columns(self) -> list[str]:
        """Lists of wide whole numbers are more likely tokens than embeddings."""
        kinds = {field.name: _stored_type(field.type) for field in self.schema}
        cells = {name: kind.value_type for name, kind in kinds.items() if isinstance(kind, _LISTS)}
        floats = [name for name, cell in cells.items() if pa.types.is_floating(cell)]
        return floats or [name for name, cell in cells.items() if cell in (pa.int8(), pa.uint8())]

    def width(self, column: str) -> int:
        """Return the length of the first row's embedding."""
        [(_, batch)] = self.batches([column], 1, 0, 1)
        return int(self._lengths(batch[column], column, np.arange(1))[0])

    def vectors(self, cells: pa.Array, column: str, rows: Ints, width: int) -> Floats:
        """Return a column's cells at `rows` as a matrix of finite float32."""
        lengths = self._lengths(cells, column, rows)
        if (odd := np.flatnonzero(lengths != width)).size:
            raise InputError(
                f"{self.path}, row {rows[odd[0]] + 1}: {column!r} holds {lengths[odd[0]]:,} "
                f"numbers, where the other rows have {width:,}. Embed them all with one model."
            )
        numbers = _stored(cells).flatten().to_numpy(zero_copy_only=False)
        return finite_vectors(numbers.reshape(-1, width), str(self.path), int(rows[0]))

    def _lengths(self, cells: pa.Array, column: str, rows: Ints) -> Ints:
        if column not in self.vector_columns():
            raise InputError(
                f"{self.path}: {column!r} holds {cells.type}, where the other shards have lists "
                "of numbers. Write it again, or move it out of the folder."
            )
        lengths = pc.list_value_length(_stored(cells)).fill_null(0).to_numpy()
        if not lengths.all():
            raise InputError(
                f"{self.path}, row {rows[lengths.argmin()] + 1}: {column!r} is empty. "
                "Embed that row, or remove it."
            )
        return np.asarray(lengths)

    def _group_of(self, row: int) -> int:
        return int(np.searchsorted(self.edges, row, side="right")) - 1


@contextmanager
def opened(path: Path) -> Iterator[parquet.ParquetFile]:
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


def _stored_type(kind: pa.DataType) -> pa.DataType:
    return getattr(kind, "storage_type", kind)


def _stored(cells: pa.Array) -> pa.Array:
    return getattr(cells, "storage", cells)
