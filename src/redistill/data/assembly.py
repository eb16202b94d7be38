"""The last steps of every reader: ids, hashes, and the rows that cannot be kept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Ints, Labels
from redistill.data.dataset import Dataset, Skipped, Source, Vote
from redistill.data.schema import Schema
from redistill.errors import InputError
from redistill.inputs import arrays as embeddings
from redistill.inputs.hashes import row_hashes, source_digest
from redistill.progress import Progress
from redistill.tables.formats import as_path
from redistill.tables.names import counted, quoted
from redistill.tables.table import Dialect, Table


@dataclass(eq=False)
class Draft:
    """A dataset while a reader is filling it in."""

    name: str
    ids: Sequence[str]  # Of all the source's rows, kept or not.
    path: Path | None = None
    dialect: Dialect | None = None
    checksum: str | None = None
    features_path: Path | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    captions: dict[str, list[str]] = field(default_factory=dict)
    labels: Labels | None = None
    votes: list[list[Vote]] | None = None
    groups: Labels | None = None
    reasons: dict[int, str] = field(default_factory=dict)  # By position, for rows left out.
    strays: list[Skipped] = field(default_factory=list)  # Files that are not rows.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_table(cls, table: Table) -> "Draft":
        if not len(table):
            raise InputError(f"{table.name} has no rows of data below its header.")
        ids = table.index or row_numbers(len(table))
        return cls(
            table.name, ids, table.path, table.dialect, table.checksum, notes=list(table.notes)
        )

    @property
    def positions(self) -> Ints:
        return np.delete(np.arange(len(self.ids)), list(self.reasons))

    def use_ids(self, cells: Sequence[str]) -> None:
        self.ids = [cell.strip() or f"row {row}" for row, cell in enumerate(cells, start=1)]

    def use_embeddings(self, features: Any) -> None:
        """Take the inputs from an array, which also gives the rows if no table has."""
        vectors = embeddings.read_embeddings(features, len(self.ids) or None, self.name)
        self.ids = self.ids or row_numbers(len(vectors))
        self.inputs = {embeddings.COLUMN: vectors[self.positions] if self.reasons else vectors}
        self.features_path = as_path(features)

    def finish(self, schema: Schema, progress: Progress) -> Dataset:
        positions = self.positions
        ids = [self.ids[position] for position in positions]
        hashes, unreadable = row_hashes(self.inputs, schema.kinds, progress)
        if len(unreadable) == len(ids) and self.labels is not None:
            raise InputError(f"{self.name}: none of its pictures can be read.")
        dropped = [Skipped(self.ids[at], reason, at) for at, reason in sorted(self.reasons.items())]
        source = Source(
            kind="memory" if self.path is None else "table" if self.dialect else "folder",
            path=None if self.path is None else str(self.path.absolute()),
            digest=source_digest(ids, hashes, self.labels),
            dialect=self.dialect,
            features_path=str(self.features_path.absolute()) if self.features_path else None,
            checksum=self.checksum,
        )
        repeated = [name for name, count in Counter(ids).items() if count > 1]
        return Dataset(
            *(ids, self.inputs, self.labels, self.groups, hashes, positions, schema, source),
            skipped=(*dropped, *self.strays),
            notes=tuple(self.notes),
            warnings=(*self.warnings, *self.about_repeats(repeated)),
            votes=self.votes,
            captions=self.captions,
        ).without(unreadable)

    def about_repeats(self, repeated: Sequence[str]) -> list[str]:
        if not repeated:
            return []
        return [
            f"{self.name} has {counted(len(repeated), 'repeated id')}: {quoted(repeated)}. "
            "Every row is kept. If such rows belong together, pass that column as --group too."
        ]


def row_numbers(count: int) -> list[str]:
    return [str(row) for row in range(1, count + 1)]
