"""A large source's plain columns, whether they are one table or lie in shards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from redistill.arrays import Ints
from redistill.data.assembly import Draft
from redistill.data.large.packed import Texts
from redistill.data.large.shards import DIALECT, Shards, evenly, is_parquet, shard_paths
from redistill.errors import InputError
from redistill.tables.formats import as_path, read_table
from redistill.tables.names import counted, name_words, quoted
from redistill.tables.table import Table

SAMPLED_ROWS = 5000
_HELD_OUT_WORDS = {"test", "validation", "valid", "val", "dev"}


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns are chosen on `sample`, and only the chosen ones are then read whole."""

    whole: Table | Shards
    positions: Ints  # Of the sample's rows.
    sample: Table

    @classmethod
    def open(cls, data: Any, *, sheet: str | None = None, expect: Iterable[str] = ()) -> "Sheet":
        path = as_path(data)
        if path is not None and path.is_dir() and not shard_paths(path):
            raise InputError(
                f"{path} is not a folder of Parquet shards, so it cannot be streamed. Pictures "
                "are read without --memory and --cluster."
            )
        if path is not None and (path.is_dir() or is_parquet(path)):
            shards = Shards.open(path)
            positions = shards.spread(SAMPLED_ROWS)
            return cls(shards, positions, shards.take(positions))
        table = read_table(data, sheet=sheet, expect=expect)
        if not len(table):
            raise InputError(f"{table.name} has no rows of data below its header.")
        positions = evenly(len(table), SAMPLED_ROWS)
        return cls(table, positions, table.take(positions.tolist()))

    @property
    def shards(self) -> Shards | None:
        return self.whole if isinstance(self.whole, Shards) else None

    @property
    def vector_columns(self) -> list[str]:
        return self.shards.shards[0].vector_columns() if self.shards else []

    def column(self, name: str) -> Table:
        """Return every row of one column."""
        if isinstance(self.whole, Shards):
            return self.whole.select([name])
        return replace(self.whole, columns={name: self.whole.columns[name]})

    def take(self, positions: Ints) -> Table:
        """Return some rows, whose positions ascend."""
        whole = self.whole
        return (
            whole.take(positions) if isinstance(whole, Shards) else whole.take(positions.tolist())
        )

    def keeping(self, columns: Sequence[str]) -> "Sheet":
        """Let go of a table's other columns. Shards hold none in memory."""
        if isinstance(self.whole, Shards):
            return self
        kept = {name: self.whole.columns[name] for name in columns}
        return replace(self, whole=replace(self.whole, columns=kept, index=None))

    @property
    def nbytes(self) -> int:
        held = () if isinstance(self.whole, Shards) else self.whole.columns.values()
        return sum(column.nbytes for column in held)

    def draft(self, id_column: str | None) -> Draft:
        whole = self.whole
        if id_column is not None:
            ids = Texts.of_ids(self.column(id_column).columns[id_column])
        elif isinstance(whole, Table) and whole.index:
            ids = Texts(pa.array(whole.index))
        else:
            ids = Texts.row_numbers(len(whole))
        if isinstance(whole, Table):
            stored = whole.path, whole.dialect, whole.checksum
            return Draft(whole.name, ids, *stored, notes=list(whole.notes))
        note = f"Read as {counted(len(whole.shards), 'shard')} of {len(whole):,} rows in all."
        warnings = _mixed_splits(whole)
        return Draft(str(whole.path), ids, whole.path, DIALECT, notes=[note], warnings=warnings)


def only_one(columns: Sequence[str], name: str) -> str:
    if len(columns) > 1:
        raise InputError(
            f"{name} has several columns of embeddings: {quoted(columns)}. "
            "Keep one, and pass the others as --ignore."
        )
    return columns[0]


def _mixed_splits(shards: Shards) -> list[str]:
    root = shards.path.absolute()
    names = [shard.path.relative_to(root).as_posix() for shard in shards.shards]
    held_out = [name for name in names if _HELD_OUT_WORDS & set(name_words(name))]
    if not 0 < len(held_out) < len(names):
        return []
    return [
        f"Every shard in {shards.path} is read, {quoted(held_out, 3)} too. Keep a test set in a "
        "folder of its own, and pass that as --test."
    ]
