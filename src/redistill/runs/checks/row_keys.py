"""Finding a row again after its source was sorted, edited or read with other options."""

from dataclasses import dataclass

from redistill.readers import Dataset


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
        self._given = [str(label) for label in dataset.labels]
        self._rows = {position: row for row, position in enumerate(dataset.positions.tolist())}
        # A picture can change while the table that names it does not.
        self._file = None if "image" in dataset.schema.kinds.values() else dataset.source.checksum
        self._twins: dict[str, list[int]] = {}
        self._copy = [0] * len(dataset)
        for row in sorted(range(len(dataset)), key=self._given.__getitem__):
            twins = self._twins.setdefault(dataset.hashes[row], [])
            self._copy[row] = len(twins)
            twins.append(row)

    def key(self, position: int) -> RowKey:
        dataset, row = self.dataset, self._rows[position]
        content = dataset.hashes[row]
        return RowKey(
            id=dataset.ids[row],
            hash=content,
            given=self._given[row],
            copy=self._copy[row],
            copies=len(self._twins[content]),
            column=dataset.schema.label,
            position=position,
            file=self._file,
        )

    def find(self, key: RowKey) -> int | None:
        """Return the row's position in the source, or None if it is not surely there."""
        if key.column != self.dataset.schema.label:
            return None
        if self._file is not None and key.file == self._file and key.position in self._rows:
            return key.position
        row = self._among(self._twins.get(key.hash, []), key)
        return None if row is None else int(self.dataset.positions[row])

    def _among(self, twins: list[int], key: RowKey) -> int | None:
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
