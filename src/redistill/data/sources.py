"""Where a table's cells are. A DataFrame or a small file is a source of one batch."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from redistill.arrays import Ints, evenly
from redistill.errors import InputError
from redistill.inputs.embeddings import vector_width
from redistill.inputs.picture_files import has_picture_suffix, is_file
from redistill.storage.atomic import replacing, replacing_folder
from redistill.tables.copies import write_as_named, write_copy
from redistill.tables.edits import Edits
from redistill.tables.formats import Hints, as_path, read_bytes, read_table
from redistill.tables.frames import is_picture_record
from redistill.tables.names import LABEL_NAMES, UNNAMED, counted, name_key, name_words, quoted
from redistill.tables.shards import Shard
from redistill.tables.streamed import DelimitedFile, is_delimited
from redistill.tables.table import Dialect, Table, cells_of, is_numeric
from redistill.tables.tools import as_items
from redistill.tables.tools.export import export_of

SHARDS = Dialect("shards")
LARGEST_FILE_HELD = 2**23  # When rows are streamed. A packed file counts five times.
SAMPLED_ROWS, _MOST_SHARDS_SAMPLED = 5000, 16
_SUFFIXES = (".parquet", ".parq", ".pq")
_HELD_OUT_WORDS = {"test", "validation", "valid", "val", "dev"}


@dataclass(frozen=True, eq=False)
class Source:
    """A table held in memory. Columns are chosen on its `sample`, which here is all of it."""

    sample: Table  # Its name, path, dialect, checksum and notes are the source's.
    warnings: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.sample)

    @property
    def sampled(self) -> Ints:
        """The positions of the sample's rows."""
        return np.arange(len(self))

    @property
    def vector_columns(self) -> list[str]:
        """The columns of embeddings. The sample of `Files` leaves them out."""
        widths = {name: vector_width(self.sample, name) for name in self.sample.columns}
        return [name for name, width in widths.items() if width]

    def renamed(self, names: Mapping[str, str]) -> "Source":
        """Give every column a new name, to read it by."""
        columns = {names[name]: values for name, values in self.sample.columns.items()}
        return replace(self, sample=replace(self.sample, columns=columns))

    def spread(self, count: int) -> Ints:
        """Return the positions of up to `count` rows from all along, which are quick to read."""
        return evenly(len(self), count)

    def take(self, positions: Ints | None = None, columns: Sequence[str] | None = None) -> Table:
        """Return some rows, whose positions ascend, of some columns. None stands for all."""
        table = self.sample
        if columns is not None:
            table = replace(table, columns={name: table.columns[name] for name in columns})
        is_all = positions is None or len(positions) == len(self)
        return table if is_all else table.take(np.asarray(positions).tolist())

    def write_copy(self, edits: Edits, out: Path) -> list[str]:
        """Write an edited copy, whole or not at all. Return what the user should know of it."""
        return write_copy(self.sample, edits, out)


@dataclass(frozen=True, eq=False, kw_only=True)
class Files(Source):
    """A table left on the disk. Rows are counted from 0 through all its files."""

    files: Sequence[Any]  # Each a `Shard` or a `DelimitedFile`, which are read alike.
    stored_names: Mapping[str, str]  # The files' name for each of the sample's columns.

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def vector_columns(self) -> list[str]:
        return []

    def renamed(self, names: Mapping[str, str]) -> "Files":
        stored = {names[name]: own for name, own in self.stored_names.items()}
        return replace(self, sample=super().renamed(names).sample, stored_names=stored)

    @cached_property
    def starts(self) -> Ints:
        """Each file's first row, and then the number of rows."""
        return np.cumsum([0, *map(len, self.files)])

    @property
    def sampled(self) -> Ints:
        return self.spread(SAMPLED_ROWS)

    def spread(self, count: int) -> Ints:
        chosen = evenly(len(self.files), _MOST_SHARDS_SAMPLED)
        sizes = np.diff(self.starts)[chosen]
        rows, ends = evenly(sizes.sum(), count), sizes.cumsum()
        owners = np.searchsorted(ends, rows, side="right")
        return np.asarray(rows + (self.starts[chosen] - ends + sizes)[owners])

    def split(self, positions: Ints) -> Iterator[tuple[Any, int, Ints]]:
        """Yield each file that holds some of the positions, its start, and its rows at them."""
        groups = np.split(positions, np.searchsorted(positions, self.starts[1:-1]))
        for file, start, rows in zip(self.files, self.starts.tolist(), groups, strict=False):
            if len(rows):
                yield file, start, rows - start

    def take(self, positions: Ints | None = None, columns: Sequence[str] | None = None) -> Table:
        names = self.stored_names
        names = names if columns is None else {column: names[column] for column in columns}
        size = 2**16 if positions is None else 2**12
        parts = [
            {column: file.column(name, cells[name]) for column, name in names.items()}
            for file, _, rows in self.split(
                np.arange(len(self)) if positions is None else positions
            )
            for _, cells in file.batches(list(names.values()), rows, size)
        ]
        joined = {column: _joined([part.pop(column) for part in parts]) for column in names}
        return replace(self.sample, columns=joined)

    def write_copy(self, edits: Edits, out: Path) -> list[str]:
        write_as_named(self.sample, lambda file: self.files[0].write_copy(edits, file), out)
        return []


class Shards(Files):
    """A Parquet file, or a folder of them. The first gives the columns."""

    @property
    def vector_columns(self) -> list[str]:
        return list(self.files[0].vector_columns())

    def write_copy(self, edits: Edits, out: Path) -> list[str]:
        """Write a folder for a folder and a file for a file."""
        source = Path(self.sample.name).absolute()
        if out.suffix.lower() not in ("", ".parquet", source.suffix.lower()):
            cure = "Pass a new folder to --out." if source.is_dir() else "End --out in .parquet."
            raise InputError(f"The copy of {source} stays Parquet, so not {out.name}. {cure}")
        typed = dict(edits.typed)
        if holders := sorted(set(edits.copied.values())):
            cells = self.take(np.array(holders), [edits.column]).cells(edits.column)
            held = dict(zip(holders, cells, strict=True))
            typed |= {row: held[holder] for row, holder in edits.copied.items()}
        column = self.stored_names.get(edits.column, edits.column)
        edits = replace(edits, column=column, copied={}, typed=typed)
        out.parent.mkdir(parents=True, exist_ok=True)
        with (replacing_folder if source.is_dir() else replacing)(out) as partial:
            for shard, rows in zip(self.files, pairwise(self.starts.tolist()), strict=True):
                copy = partial / shard.path.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shard.write_copy(edits.between(*rows)[0], copy)
        return []


def open_source(data: Any, *, stream: bool = False, **known: Any) -> Source:
    """Open a table. With `stream`, Parquet and a large delimited file stay on the disk.

    The other keywords are the fields of `Hints`.
    """
    path, hints = as_path(data), Hints(**known)
    source: Source
    if path is None or not (path.is_dir() or stream) or is_held(path, hints):
        source = Source(read_table(data, **known))
    elif path.is_dir() or is_parquet(path):
        source = _open_shards(path, hints)
    elif export_of(as_items((file := DelimitedFile.open(path, hints)).head)) is None:
        source = Files(file.head, files=[file], stored_names={c: c for c in file.head.columns})
    else:  # An item's lines may lie anywhere in a tool's export.
        source = Source(read_table(data, **known))
    if not len(source):
        raise InputError(f"{source.sample.name} has no rows of data below its header.")
    return replace(source, sample=replace(source.take(source.sampled), pictures=hints.pictures))


def is_held(path: Path, hints: Hints) -> bool:
    """Whether a file is read whole even when rows are streamed."""
    if path.is_dir() or is_parquet(path):
        return False
    return unpacked_size(path) <= LARGEST_FILE_HELD or not is_delimited(path, hints)


def unpacked_size(path: Path) -> int:
    """Return about how many bytes of text a file holds."""
    return path.stat().st_size * (5 if is_file(path) and read_bytes(path, 2) == b"\x1f\x8b" else 1)


def is_parquet(path: Path) -> bool:
    return is_file(path) and read_bytes(path, 4) == b"PAR1"


def shard_paths(folder: Path) -> list[Path]:
    """Return the Parquet files at any depth, with part-2 before part-10. None beside pictures."""
    paths = []
    for parent, folders, names in os.walk(folder):
        if any(map(has_picture_suffix, names)):
            return []
        folders[:] = [name for name in folders if name[0] not in "._"]
        if not {"manifest.json", "rows.parquet"} <= set(names):  # A run that was put here.
            shown = (name for name in names if name[0] not in "._")
            paths += [Path(parent, name) for name in shown if name.lower().endswith(_SUFFIXES)]
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _open_shards(path: Path, hints: Hints) -> Shards:
    """Read every file's footer, so that a truncated one is named before any work is done."""
    root = path.absolute()
    shards = [Shard.open(one, hints.rules) for one in shard_paths(root) or [root]]
    shards = list(filter(len, shards))
    if not shards:
        raise InputError(f"{path} has no rows. Pass a folder of Parquet files that do.")
    vectors, names = shards[0].vector_columns(), {}
    for place, field in enumerate(shards[0].schema):
        name, kind = field.name, field.type
        is_binary = kind in (pa.binary(), pa.large_binary())
        is_opaque = hasattr(kind, "storage_type") or (is_binary and not hints.rules.typed_columns)
        is_embedding = name in vectors and (
            not hints.rules.finds_embeddings or name_key(name) not in LABEL_NAMES[0]
        )
        could_be_labels = name_key(name) in hints.familiar - {"id", "text"} and not is_embedding
        is_picture = is_picture_record(kind) and hints.rules.typed_columns
        if not is_opaque and (could_be_labels or is_picture or not kind.num_fields):
            names[f"{UNNAMED}{place}" if name.startswith("__index_level_") else name] = name
    note = f"Read as {counted(len(shards), 'shard')} of {sum(map(len, shards)):,} rows in all."
    places = [shard.path.relative_to(root).as_posix() for shard in shards]
    held_out = [place for place in places if _HELD_OUT_WORDS & set(name_words(place))]
    warning = (
        f"Every shard in {path} is read, {quoted(held_out, 3)} too. Keep a test set in a "
        "folder of its own, and pass that as --test."
    )
    return Shards(
        Table(str(path), {}, replace(SHARDS, rules=hints.rules), shards[0].path, notes=(note,)),
        [warning] * (0 < len(held_out) < len(places)),
        files=shards,
        stored_names=names,
    )


def _joined(columns: Sequence[pa.Array]) -> pa.Array:
    """One shard may store as numbers what another stores as text."""
    if len({column.type for column in columns}) > 1:
        columns = [
            pa.array(cells_of(column), pa.large_string()) if is_numeric(column) else column
            for column in columns
        ]
    return pa.concat_arrays(columns) if columns else pa.array([], pa.large_string())
