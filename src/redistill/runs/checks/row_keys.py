"""Finding a row again after its source was sorted, edited or read with other options."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.data import Dataset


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


class RowFinder:
    """Makes the keys of a dataset's rows, and finds the rows of earlier keys."""

    def __init__(self, dataset: Dataset) -> None:
        assert dataset.labels is not None
        self.dataset = dataset
        self._given = dataset.labels
        # A picture can change while the table that names it does not.
        self._file = None if "image" in dataset.schema.kinds.values() else dataset.source.checksum
        self._index()

    def key(self, position: int) -> RowKey:
        dataset, row = self.dataset, self._row_at(position)
        assert row is not None
        content = dataset.hashes[row]
        return RowKey(
            id=dataset.ids[row],
            hash=content,
            given=str(self._given[row]),
            copy=self._copy_of(row),
            copies=len(self._rows_with(content)),
            column=dataset.schema.label,
            position=position,
            file=self._file,
        )

    def find(self, key: RowKey) -> int | None:
        """Return the row's position in the source, or None if it is not surely there."""
        if key.column != self.dataset.schema.label:
            return None
        is_same_file = self._file is not None and key.file == self._file
        if is_same_file and self._row_at(key.position) is not None:
            return key.position
        row = self._among(self._rows_with(key.hash), key)
        return None if row is None else int(self.dataset.positions[row])

    def draw(self, positions: Ints, seed: int) -> Floats:
        """Return a random number for each row, fixed by its content and not by its id or place."""
        names = (f"{seed} {key.hash} {key.copy}" for key in map(self.key, positions.tolist()))
        digests = (hashlib.sha256(name.encode()).digest() for name in names)
        return np.array([int.from_bytes(digest[:6]) for digest in digests]) / 2**48

    def _index(self) -> None:
        dataset = self.dataset
        self._rows = {position: row for row, position in enumerate(dataset.positions.tolist())}
        self._twins: dict[str, list[int]] = {}
        self._copy = [0] * len(dataset)
        for row in sorted(range(len(dataset)), key=lambda row: str(self._given[row])):
            twins = self._twins.setdefault(dataset.hashes[row], [])
            self._copy[row] = len(twins)
            twins.append(row)

    def _row_at(self, position: int | None) -> int | None:
        return self._rows.get(position)

    def _rows_with(self, content: str) -> Sequence[int]:
        """Return the rows with this hash, by label and then in order."""
        return self._twins.get(content, [])

    def _copy_of(self, row: int) -> int:
        return self._copy[row]

    def _among(self, twins: Sequence[int], key: RowKey) -> int | None:
        """Tell apart rows with the same inputs: by a true id, by their labels, or by place."""
        ids, positions = self.dataset.ids, self.dataset.positions
        namesakes = [row for row in twins if ids[row] == key.id]
        namesake = namesakes[0] if len(namesakes) == 1 else None
        if namesake is not None and key.id != str(positions[namesake] + 1):
            return namesake
        if len(twins) != key.copies or not 0 <= key.copy < key.copies:
            return namesake if namesake is not None and self._given[namesake] == key.given else None
        counterpart = twins[key.copy]
        return counterpart if key.copies == 1 or self._given[counterpart] == key.given else namesake
