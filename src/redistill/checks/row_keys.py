"""Finding a row again after its source was sorted, edited or read with other options."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints
from redistill.data import Dataset
from redistill.progress import silent
from redistill.tables.table import cell_text

MOST_SEEN = 100  # Columns.
Keyed = TypeVar("Keyed", bound=Any)


@dataclass(frozen=True)
class RowKey:
    """A row as it was when someone looked at it."""

    id: str
    hash: str
    given: str
    copy: int  # Which of the rows with this hash it is, from 0.
    copies: int
    column: str | None  # Of the label, since another column asks another question.
    position: int | None = None
    file: str | None = None  # The source's checksum. While that holds, so does `position`.
    # A short digest of each cell that was shown, by which it is found under other columns.
    seen: Mapping[str, str] | None = field(default=None, compare=False)


def seen_of(cells: Iterable[tuple[str, Any]]) -> dict[str, str]:
    def digest(cell: Any) -> str:
        text = " ".join(str(cell).split())
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]

    return {name: digest(cell) for name, cell in cells}


class RowFinder:
    """Makes the keys of a dataset's rows, and finds the rows of earlier keys."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._given = dataset, dataset.labels
        # A picture can change while the table that names it does not.
        self._file = None if dataset.schema.reads_files else dataset.origin.checksum
        self._words = words = dataset.hashes.values
        order = np.lexsort((pd.factorize(self._given, sort=True)[0], words[:, 1], words[:, 0]))
        self._order = order.astype(np.min_scalar_type(len(order)))  # By hash, label and place.

    def key(self, position: int) -> RowKey:
        dataset, row = self.dataset, self._row_at(position)
        assert row is not None
        twins = self._rows_with(content := dataset.hashes[row])
        return RowKey(
            id=dataset.ids[row],
            hash=content,
            given=cell_text(self._given[row]),
            copy=twins.index(row),
            copies=len(twins),
            column=dataset.schema.label,
            position=position,
            file=self._file,
        )

    def given(self, position: int) -> str:
        return cell_text(self._given[self._row_at(position)])

    @cached_property
    def has_own_ids(self) -> bool:
        """Whether rows are named by more than their places."""
        ids, positions = self.dataset.ids, self.dataset.positions
        is_numbered = all(ids[row] == str(positions[row] + 1) for row in (0, len(ids) - 1))
        return self.dataset.schema.id is not None or not is_numbered

    def with_what_was_seen(self, decisions: Iterable[Keyed]) -> list[Keyed]:
        """Add the digests of their rows' cells to decisions that have keys from this finder."""
        decisions = list(decisions)
        rows = [self._row_at(decision.row.position) for decision in decisions]
        known = sorted({row for row in rows if row is not None})
        seen = dict(zip(known, self._seen(np.array(known, int)), strict=True))
        return [
            decision
            if row is None
            else replace(decision, row=replace(decision.row, seen=seen[row]))
            for decision, row in zip(decisions, rows, strict=True)
        ]

    def find(self, key: RowKey) -> int | None:
        """Return the row's position in the source, or None if it is not surely there."""
        if key.column != self.dataset.schema.label:
            return None
        is_same_file = self._file is not None and key.file == self._file
        if is_same_file and self._row_at(key.position) is not None:
            return key.position
        row = (
            self._among(twins, key) if (twins := self._rows_with(key.hash)) else self._as_seen(key)
        )
        return None if row is None else int(self.dataset.positions[row])

    def draw(self, positions: Ints, seed: int) -> Floats:
        """Return a random number for each row, fixed by its content and not by its id or place."""
        words, order = self._words, self._order
        places = np.arange(len(order))
        is_first = np.r_[True, (words[order[1:]] != words[order[:-1]]).any(axis=1)]
        copies = np.empty(len(order), np.uint64)
        copies[order] = places - np.maximum.accumulate(places * is_first)
        rows = np.searchsorted(self.dataset.positions, positions)
        if self.dataset.origin.streamed:  # Millions of rows need a quicker hash.
            salts = pd.util.hash_array(copies[rows] << 32 | seed)
            return np.asarray(pd.util.hash_array(words[rows, 0] ^ salts) / 2**64)
        pairs = zip(self.dataset.hashes[rows], copies[rows].tolist(), strict=True)
        digests = (hashlib.sha256(f"{seed} {one} {copy}".encode()).digest() for one, copy in pairs)
        return np.array([int.from_bytes(digest[:6]) for digest in digests]) / 2**48

    def _seen(self, rows: Ints) -> list[dict[str, str] | None]:
        kinds = self.dataset.schema.input_kinds
        if not len(rows) or len(kinds) > MOST_SEEN:
            return [None] * len(rows)
        shown = self.dataset.take(rows)
        cells = {n: map(kinds[n].preview, own) for n, own in shown.shown_as("value").items()}
        columns: dict[str, Any] = {**cells, **shown.texts}
        for name, files in shown.shown_as("picture").items():
            columns[name] = (one.hex() for one in kinds[name].digest(files, {}, silent))
        return [
            seen_of(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)
        ] or [None] * len(rows)

    def _as_seen(self, key: RowKey) -> int | None:
        """Find a row after its columns have changed: all those that remain must be as they were."""
        if not key.seen or (self.dataset.origin.streamed and not self.has_own_ids):
            return None
        if not self._all_names or self._all_names == key.seen.keys():
            return None
        if self.has_own_ids:
            rows = np.flatnonzero(self.dataset.ids.matching(key.id))
            candidates = self._seen(rows)
        else:
            rows, candidates = np.arange(len(self.dataset)), self._all_seen
        shared = self._all_names & key.seen.keys()
        same = [
            r
            for r, own in zip(rows, candidates, strict=True)
            if own and all(own[n] == key.seen[n] for n in shared)
        ]
        return int(same[0]) if shared and len(same) == 1 else None

    @cached_property
    def _all_names(self) -> set[str]:
        return {*(self._seen(np.zeros(1, int))[0] or {})}

    @cached_property
    def _all_seen(self) -> list[dict[str, str] | None]:
        return self._seen(np.arange(len(self.dataset)))

    def _row_at(self, position: int | None) -> int | None:
        if not isinstance(position, int | np.integer):
            return None
        positions = self.dataset.positions
        row = bisect_left(positions, position)
        return row if row < len(positions) and positions[row] == position else None

    def _rows_with(self, content: str) -> list[int]:
        """Return the rows with this hash, by label and then in order."""

        def content_of(row: int) -> str:
            return str(self._words[row].tobytes().hex())

        start = bisect_left(self._order, str(content), key=content_of)
        stop = bisect_right(self._order, str(content), start, key=content_of)
        return list(self._order[start:stop].tolist())

    def _among(self, twins: Sequence[int], key: RowKey) -> int | None:
        """Tell apart rows with the same inputs: by a true id, by their labels, or by place."""
        ids, positions = self.dataset.ids, self.dataset.positions
        namesakes = [row for row in twins if ids[row] == key.id]
        namesake = namesakes[0] if len(namesakes) == 1 else None
        if namesake is not None and key.id != str(positions[namesake] + 1):
            return namesake
        if len(twins) != key.copies or not 0 <= key.copy < key.copies:
            return namesake if namesake is not None and self._is_as_given(namesake, key) else None
        counterpart = twins[key.copy]
        return counterpart if key.copies == 1 or self._is_as_given(counterpart, key) else namesake

    def _is_as_given(self, row: int, key: RowKey) -> bool:
        return cell_text(self._given[row]) == key.given
