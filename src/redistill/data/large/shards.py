"""A folder of Parquet files as one table."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from redistill.arrays import Ints
from redistill.data.large.shard import Shard
from redistill.errors import InputError
from redistill.inputs.picture_files import has_picture_suffix, is_file
from redistill.tables.formats import read_bytes
from redistill.tables.frames import as_column
from redistill.tables.names import UNNAMED
from redistill.tables.table import Dialect, Table, cells_of, is_numeric

DIALECT = Dialect("shards")
ROWS_READ_TOGETHER = 4096
_SUFFIXES = (".parquet", ".parq", ".pq")
_MOST_SHARDS_SAMPLED = 16


def shard_paths(folder: Path) -> list[Path]:
    """Return the Parquet files at any depth, with part-2 before part-10. None beside pictures."""
    paths = []
    for parent, folders, names in os.walk(folder):
        if any(map(has_picture_suffix, names)):
            return []
        folders[:] = [name for name in folders if name[0] not in "._"]
        if not {"manifest.json", "rows.parquet"} <= set(names):  # A run that was put here.
            paths += [Path(parent, name) for name in names if _is_shard_name(name)]
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def is_parquet(path: Path) -> bool:
    return is_file(path) and read_bytes(path, 4) == b"PAR1"


@dataclass(frozen=True, eq=False)
class Shards:
    """Rows are counted from 0 through all the shards. The first shard gives the columns."""

    path: Path
    shards: Sequence[Shard]  # Those that hold rows.

    @classmethod
    def open(cls, path: Path) -> "Shards":
        """Read every file's footer, so that a truncated one is named before any work is done."""
        paths = shard_paths(path.absolute()) if path.is_dir() else [path.absolute()]
        shards = [shard for shard in map(Shard.open, paths) if len(shard)]
        if not shards:
            raise InputError(f"{path} has no rows. Pass a folder of Parquet files that do.")
        return cls(path, shards)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> Ints:
        """Each shard's first row, and then the number of rows."""
        return np.cumsum([0, *map(len, self.shards)])

    @cached_property
    def stored_names(self) -> dict[str, str]:
        """The files' name for each column of plain cells, by the name that a `Table` gives it."""
        return {
            f"{UNNAMED}{place}"
            if field.name.startswith("__index_level_")
            else field.name: field.name
            for place, field in enumerate(self.shards[0].schema)
            if not field.type.num_fields and not _is_opaque(field.type)
        }

    def select(self, columns: Sequence[str]) -> Table:
        """Return every row of some columns."""
        names = [self.stored_names[column] for column in columns]
        batches = [b for shard in self.shards for _, b in shard.batches(names, 2**16)]
        return self._table(columns, batches)

    def take(self, positions: Ints, columns: Sequence[str] | None = None) -> Table:
        """Return some rows, whose positions ascend."""
        columns = list(self.stored_names) if columns is None else columns
        names = [self.stored_names[column] for column in columns]
        parts = [
            shard.take(names, ROWS_READ_TOGETHER, rows) for shard, rows in self.split(positions)
        ]
        return self._table(columns, parts)

    def spread(self, count: int) -> Ints:
        """Return the positions of up to `count` rows from all along, within a few of the shards."""
        chosen = evenly(len(self.shards), _MOST_SHARDS_SAMPLED)
        sizes = np.diff(self.starts)[chosen]
        rows, ends = evenly(sizes.sum(), count), sizes.cumsum()
        owners = np.searchsorted(ends, rows, side="right")
        return np.asarray(rows + (self.starts[chosen] - ends + sizes)[owners])

    def split(self, positions: Ints) -> Iterator[tuple[Shard, Ints]]:
        """Yield each shard that holds some of the positions, with its own numbers for them."""
        groups = np.split(positions, np.searchsorted(positions, self.starts[1:-1]))
        for shard, start, rows in zip(self.shards, self.starts, groups, strict=False):
            if len(rows):
                yield shard, rows - start

    def _table(self, columns: Sequence[str], parts: Sequence[pa.RecordBatch | pa.Table]) -> Table:
        joined = {name: _joined([p[self.stored_names[name]] for p in parts]) for name in columns}
        return Table(str(self.path), joined, DIALECT, self.shards[0].path)


def evenly(total: int, count: int) -> Ints:
    """Return up to `count` distinct indices, spread from the first to the last."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(np.int64)


def _joined(parts: Sequence[pa.Array]) -> pa.Array:
    """One shard may store as numbers what another stores as text."""
    columns = [as_column(part) for part in parts]
    if len({column.type for column in columns}) > 1:
        columns = [
            pa.array(cells_of(column), pa.large_string()) if is_numeric(column) else column
            for column in columns
        ]
    return pa.concat_arrays(columns) if columns else pa.array([], pa.large_string())


def _is_shard_name(name: str) -> bool:
    return name[0] not in "._" and name.lower().endswith(_SUFFIXES)


def _is_opaque(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary()) or hasattr(kind, "storage_type")
