"""The one record that every reader returns, and its draft."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.data.packed import DIGEST_BYTES, Digests, Texts
from redistill.data.schema import Schema
from redistill.data.sources import Files, Source
from redistill.data.stores import ArrayFile, Batch, HeldInputs, InputStore, Piece
from redistill.errors import InputError
from redistill.inputs import row_hashes
from redistill.inputs.embeddings import COLUMN, open_embeddings, read_embeddings
from redistill.progress import Progress, silent
from redistill.tables.formats import as_path
from redistill.tables.names import counted, quoted
from redistill.tables.table import Dialect

MOST_WARNINGS_OF_BATCHES = 5
_DIGESTED_TOGETHER = 2**16
_NO_INPUTS = HeldInputs({}, np.arange(0))


@dataclass(frozen=True)
class Skipped:
    """A row or file that was left out."""

    id: str
    reason: str
    position: int | None  # Among the source's rows, from 0. None for a file that is not a row.


@dataclass(frozen=True)
class Origin:
    """Where the rows came from, and how they were read."""

    kind: str  # "table", "folder" or "memory"
    path: str | None  # Absolute.
    digest: str  # Of every row's id, inputs and label, so a new dialect does not change it.
    dialect: Dialect | None = None
    features_path: str | None = None
    checksum: str | None = None  # Of a table's file, whichever of its columns are used.
    streamed: bool = False  # The rows' inputs and features are never all in memory.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows ready to encode. Every array has shape (n_samples,), for the rows that were kept.

    A label is text or a number, as its `Task` writes it. The inputs stay in `store` until they
    are asked for, so `take` the few rows that are needed before reading `inputs` or `texts`.
    """

    ids: Texts
    positions: Ints  # Among the source's rows, from 0, ascending.
    hashes: Digests  # Of the inputs alone.
    labels: Labels
    is_labelled: Bools
    groups: Ints | None  # Hashes of their names.
    store: InputStore
    schema: Schema
    origin: Origin
    captions: InputStore = _NO_INPUTS  # Texts beside embeddings.
    annotations: Any = None  # What the task read besides the labels, by position.
    confidence: Floats | None = None  # The labeller's, by position.
    times: Floats | None = None  # By position.
    unmerged: Labels | None = None  # The labels before --merge.
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # What was chosen or merged.
    warnings: tuple[str, ...] = ()  # What the user should look into.

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def as_read(self) -> Labels:
        return self.labels if self.unmerged is None else self.unmerged

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """The values of each of `schema.kinds`, as its `InputKind` reads them."""
        return self.store.at(self.positions)

    @property
    def texts(self) -> dict[str, list[str]]:
        """The columns of text that tell a person what a row is."""
        return self.shown_as("text") | self.captions.at(self.positions)

    def shown_as(self, form: str) -> dict[str, Any]:
        """Return the inputs that a person sees as a "text", a "picture" or a "value"."""
        kinds = self.schema.input_kinds
        return {name: self.inputs[name] for name in kinds if kinds[name].shown_as == form}

    def take(self, rows: Ints) -> "Dataset":
        """Return some rows. If their inputs are to be read, they must ascend."""
        return replace(
            self,
            ids=self.ids[rows],
            positions=self.positions[rows],
            hashes=self.hashes[rows],
            labels=self.labels[rows],
            is_labelled=self.is_labelled[rows],
            groups=None if self.groups is None else self.groups[rows],
            unmerged=None if self.unmerged is None else self.unmerged[rows],
        )

    def without(self, reasons: Mapping[int, str]) -> "Dataset":
        """Move some rows, given by their index here, to `skipped`."""
        if not reasons:
            return self
        kept = np.delete(np.arange(len(self)), list(reasons))
        dropped = [
            Skipped(self.ids[row], reason, int(self.positions[row]))
            for row, reason in sorted(reasons.items())
        ]
        return replace(self.take(kept), skipped=(*self.skipped, *dropped))


# Calls a job on every batch of some pieces, and yields the results in order.
Each = Callable[[Callable[[Batch], Any], Iterable[Piece]], Iterable[Any]]


def each_batch(job: Callable[[Batch], Any], pieces: Iterable[Piece]) -> Iterator[Any]:
    return (job(batch) for piece in pieces for batch in piece.batches())


@dataclass(eq=False)
class Draft:
    """A dataset while a reader fills it in. No streamed input is read before `finish`."""

    name: str
    ids: Texts  # Of all the source's rows, kept or not.
    schema: Schema
    path: Path | None = None
    source: Source | None = None
    streamed: bool = False
    store: InputStore = _NO_INPUTS
    captions: InputStore = _NO_INPUTS
    features_path: Path | None = None
    labels: Labels = field(default_factory=lambda: np.empty(0, object))  # Of the kept rows.
    is_labelled: Bools = field(default_factory=lambda: np.empty(0, bool))
    groups: Ints | None = None
    annotations: Any = None
    confidence: Floats | None = None
    times: Floats | None = None
    unmerged: Labels | None = None
    reasons: dict[int, str] = field(default_factory=dict)  # By position, for rows left out.
    strays: list[Skipped] = field(default_factory=list)  # Files that are not rows.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_source(cls, source: Source, schema: Schema, data: Any, *, stream: bool) -> "Draft":
        sample = source.sample
        ids = Texts.of(sample.index) if sample.index else Texts.row_numbers(len(source))
        draft = cls(sample.name, ids, schema, as_path(data), source)
        draft.streamed = stream or isinstance(source, Files)
        draft.notes, draft.warnings = list(sample.notes), list(source.warnings)
        return draft

    @property
    def positions(self) -> Ints:
        return np.delete(np.arange(len(self.ids)), list(self.reasons))

    def hold(self, inputs: dict[str, Any]) -> None:
        """Take the kept rows' inputs."""
        self.store = HeldInputs(inputs, self.positions)

    def use_embeddings(self, features: Any) -> None:
        """Take the inputs from an array, which also gives the rows if no table has."""
        rows, self.features_path = len(self.ids) or None, as_path(features)
        if self.features_path is None:
            vectors = read_embeddings(features, rows, self.name)
            self.store = HeldInputs({COLUMN: vectors}, np.arange(len(vectors)))
        else:
            vectors = open_embeddings(features, rows, self.name)
            self.store = ArrayFile(self.features_path.absolute(), vectors.shape)
        self.ids = self.ids if rows else Texts.row_numbers(len(vectors))

    def finish(self, progress: Progress = silent, each: Each = each_batch) -> Dataset:
        """Pass over the inputs once, to hash them and to find any fault in them."""
        positions, kinds = self.positions, self.schema.kinds
        if self.streamed or not isinstance(self.store, HeldInputs):
            parts = list(each(partial(_hashed, kinds, silent), self.store.pieces(positions)))
        else:
            parts = [_hashed(kinds, progress, Batch(positions, self.store.at(positions)))]
        hashes = Digests.joined(part[0] for part in parts)
        unreadable = {at: reason for part in parts for at, reason in part[1].items()}
        if unreadable and len(unreadable) == len(positions):
            raise InputError(f"{self.name}: none of its pictures can be read.")
        doubts = islice((one for part in parts for one in part[2]), MOST_WARNINGS_OF_BATCHES)
        ids = self.ids[positions] if self.reasons else self.ids
        dropped = [Skipped(self.ids[at], reason, at) for at, reason in sorted(self.reasons.items())]
        rows = np.searchsorted(positions, list(unreadable)).tolist()
        return Dataset(
            *(ids, positions, hashes, self.labels, self.is_labelled, self.groups, self.store),
            schema=self.schema,
            origin=self._origin(_digest(ids, hashes, self.labels)),
            captions=self.captions,
            annotations=self.annotations,
            confidence=self.confidence,
            times=self.times,
            unmerged=self.unmerged,
            skipped=(*dropped, *self.strays),
            notes=tuple(self.notes),
            warnings=(*self.warnings, *dict.fromkeys(doubts), *self.about_repeats(ids)),
        ).without(dict(zip(rows, unreadable.values(), strict=True)))

    def about_repeats(self, ids: Texts) -> list[str]:
        if not (repeated := ids.repeated()):
            return []
        return [
            f"{self.name} has {counted(len(repeated), 'repeated id')}: {quoted(repeated)}. "
            "Every row is kept."
            + " If such rows belong together, pass that column as --group too."
            * (self.groups is None)
        ]

    def _origin(self, digest: str) -> Origin:
        table = None if self.source is None else self.source.sample
        return Origin(
            kind="memory" if self.path is None else "folder" if table is None else "table",
            path=None if self.path is None else str(self.path.absolute()),
            digest=digest,
            dialect=None if table is None else table.dialect,
            features_path=str(self.features_path.absolute()) if self.features_path else None,
            # Shards have no checksum of their bytes, which would cost another pass.
            checksum=None if table is None or self.path is None else table.checksum or digest,
            streamed=self.streamed,
        )


def _hashed(
    kinds: Mapping[str, str], progress: Progress, batch: Batch
) -> tuple[bytes, dict[int, str], Sequence[str]]:
    """Return the rows' hashes, why any cannot be read by its position, and the warnings."""
    hashes, unreadable = row_hashes(batch.inputs, kinds, progress)
    faults = {int(batch.positions[row]): reason for row, reason in unreadable.items()}
    return bytes.fromhex("".join(hashes)), faults, batch.warnings


def _digest(ids: Texts, hashes: Digests, labels: Labels) -> str:
    digest = hashlib.sha256()
    for column in (ids, hashes, labels):
        for start in range(0, len(column), _DIGESTED_TOGETHER):
            cells = map(str, column[start : start + _DIGESTED_TOGETHER].tolist())
            digest.update(("\0" * (start > 0) + "\0".join(cells)).encode())
    return digest.hexdigest()[: 2 * DIGEST_BYTES]
