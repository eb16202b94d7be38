"""A large source whose ids and labels are read, and whose inputs are still on the disk."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from redistill.arrays import Ints, Labels
from redistill.data.assembly import Draft
from redistill.data.dataset import Dataset, Skipped, Source
from redistill.data.large.packed import DIGEST_BYTES, Digests, Texts
from redistill.data.large.pieces import Batch, Store
from redistill.data.large.sheets import Sheet
from redistill.data.schema import Schema
from redistill.inputs.hashes import row_hashes
from redistill.inputs.values import ValueReader
from redistill.progress import silent

_MOST_WARNINGS = 5
_DIGESTED_TOGETHER = 2**16


@dataclass(frozen=True, eq=False)
class Streamed:
    draft: Draft  # Its ids are `Texts`, and it has no inputs.
    schema: Schema
    store: Store
    sheet: Sheet | None = None  # None for an array without a table.
    captions: Sequence[str] = ()  # The sheet's columns of text, beside embeddings.

    @property
    def ids(self) -> Texts:
        assert isinstance(self.draft.ids, Texts)
        return self.draft.ids

    @property
    def is_embedded(self) -> bool:
        return "embedding" in self.schema.kinds.values()

    def lean(self) -> "Streamed":
        """Let go of the cells that have been read."""
        return replace(self, sheet=self.sheet and self.sheet.keeping(self.captions))

    def showing(self, dataset: Dataset, rows: Ints) -> Dataset:
        """Give a dataset what a person needs to see of some rows. They must ascend."""
        positions = dataset.positions[rows]

        def by_row(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {name: dict(zip(rows, cells, strict=True)) for name, cells in columns.items()}

        if not self.is_embedded:
            return replace(dataset, inputs=by_row(self.store.at(positions)))
        if self.sheet is None or not self.captions:
            return dataset
        reader = ValueReader(self.sheet.take(positions), positions, {})
        return replace(dataset, captions=by_row({c: reader.read(c, "text") for c in self.captions}))

    def finish(self, hashed: Sequence[tuple[bytes, Sequence[str]]]) -> Dataset:
        """Return the rows without their inputs, given what `hash_batch` made of every batch."""
        draft, ids, hashes = self.draft, self.ids, Digests.joined(part for part, _ in hashed)
        assert draft.labels is not None
        positions = draft.positions
        dropped = tuple(Skipped(ids[at], why, at) for at, why in sorted(draft.reasons.items()))
        if dropped:
            ids, hashes = ids[positions], hashes[positions]
        digest = _digest(ids, hashes, draft.labels)
        source = Source(
            kind="memory" if draft.path is None else "table",
            path=None if draft.path is None else str(draft.path.absolute()),
            digest=digest,
            dialect=draft.dialect,
            features_path=str(draft.features_path) if draft.features_path else None,
            checksum=draft.checksum or (digest if draft.path else None),
        )
        doubts = islice((warning for _, warnings in hashed for warning in warnings), _MOST_WARNINGS)
        return Dataset(
            *(ids, {}, draft.labels, draft.groups, hashes, positions, self.schema, source),
            skipped=dropped,
            notes=tuple(draft.notes),
            warnings=(
                *draft.warnings,
                *dict.fromkeys(doubts),
                *draft.about_repeats(ids.repeated()),
            ),
        )


def hash_batch(kinds: Mapping[str, str], batch: Batch) -> tuple[bytes, Sequence[str]]:
    """Return the hashes that the rows would have in a small run, and the batch's warnings."""
    return bytes.fromhex("".join(row_hashes(batch.inputs, kinds, silent)[0])), batch.warnings


def _digest(ids: Texts, hashes: Digests, labels: Labels) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(hashes.values).data)
    for start in range(0, len(ids), _DIGESTED_TOGETHER):
        some = slice(start, start + _DIGESTED_TOGETHER)
        digest.update("\0".join([*ids[some], *map(str, labels[some].tolist())]).encode())
    return digest.hexdigest()[: 2 * DIGEST_BYTES]
