"""The one record that every reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from redistill.arrays import Bools, Ints, Labels
from redistill.data.schema import Schema
from redistill.tables.table import Dialect


@dataclass(frozen=True)
class Skipped:
    """A row or file that was left out."""

    id: str
    reason: str
    position: int | None  # Among the source's rows, from 0. None for a file that is not a row.


class Vote(NamedTuple):
    annotator: str
    label: str


@dataclass(frozen=True)
class Source:
    """Where the rows came from."""

    kind: str  # "table", "folder" or "memory"
    path: str | None  # Absolute.
    digest: str  # Of every row's id, inputs and label, so a new dialect does not change it.
    dialect: Dialect | None = None
    features_path: str | None = None
    checksum: str | None = None  # Of a table's file, whichever of its columns are used.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows ready to encode. Every list and array has one entry for each row that was kept.

    `inputs` has one entry for each of `schema.kinds`:

    | kind      | values                                           |
    |-----------|--------------------------------------------------|
    | text      | list of str                                      |
    | category  | list of str, "" where empty                      |
    | number    | float64 array, NaN where empty                   |
    | date      | float64 array of days since 1970, NaN where empty |
    | image     | list of absolute Path, or of a file's bytes      |
    | embedding | 2-D array                                        |

    A row without a label has "" for a class and NaN for a target. With `votes`, a row's label is
    its majority's. With `schema.separator`, it is a set of classes, and "" is the empty set.

    A streamed source has packed `ids` and `hashes`, and its inputs stay on the disk.
    """

    ids: Sequence[str]
    inputs: dict[str, Any]
    labels: Labels | None  # str objects for classes, float64 for a target, None when unlabelled.
    groups: Labels | None
    hashes: Sequence[str]  # Of the inputs alone.
    positions: Ints  # Among the source's rows, from 0.
    schema: Schema
    source: Source
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # What was chosen or merged.
    warnings: tuple[str, ...] = ()  # What the user should look into.
    votes: list[list[Vote]] | None = None
    captions: dict[str, list[str]] = field(default_factory=dict)  # Texts beside embeddings.

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def texts(self) -> dict[str, list[str]]:
        """The columns of text that tell a person what a row is."""
        kinds = self.schema.kinds
        return {name: self.inputs[name] for name in kinds if kinds[name] == "text"} | self.captions

    @property
    def is_labelled(self) -> Bools:
        assert self.labels is not None
        return has_label(self.labels) | (self.schema.separator is not None)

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

    def unpacked(self) -> "Dataset":
        return replace(self, ids=list(self.ids), hashes=list(self.hashes))

    def take(self, kept: Ints) -> "Dataset":
        return replace(
            self,
            ids=_take(self.ids, kept),
            inputs={name: _take(values, kept) for name, values in self.inputs.items()},
            labels=_take(self.labels, kept),
            groups=_take(self.groups, kept),
            captions={name: _take(texts, kept) for name, texts in self.captions.items()},
            votes=_take(self.votes, kept),
            hashes=_take(self.hashes, kept),
            positions=self.positions[kept],
        )


def has_label(labels: Labels) -> Bools:
    return labels != "" if labels.dtype == object else ~np.isnan(labels)


def _take(values: Any, rows: Ints) -> Any:
    if isinstance(values, list):
        return [values[row] for row in rows]
    return None if values is None else values[rows]
