"""The interface of a kind of input, and of the encoder that turns its columns into features."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from redistill.arrays import Matrix
from redistill.inputs.cells import CellReader, Column, clean_text
from redistill.progress import Progress, silent
from redistill.records import ItemFeatures


@dataclass(frozen=True, eq=False)
class Encoded:
    """Features, and what happened on the way to them."""

    features: Matrix  # (n_samples - len(unreadable), n_features)
    unreadable: dict[int, str] = field(default_factory=dict)  # These rows have no features.
    cut_short: int = 0  # Texts of which only the start was read.
    notes: tuple[str, ...] = ()
    embedding: Matrix | None = None  # If it tells better than the features how alike rows are.
    items: ItemFeatures | None = None  # What a model learns from, if a row holds several items.

    @property
    def fitted(self) -> Any:
        return self.features if self.items is None else self.items

    @property
    def points(self) -> Matrix:
        """The rows as they are compared, to find near duplicates and outliers."""
        return self.features if self.embedding is None else self.embedding


@dataclass(frozen=True)
class EncodeOptions:
    """How one call is to be run. None of it changes the features."""

    progress: Progress = silent
    cache: bool = True


@dataclass(frozen=True)
class ModelChoice:
    """What the user asked for in the way of a pretrained model."""

    name: str | None = None  # --encoder, if it is meant for this kind. At load, a local copy.
    device: str | None = None
    notes: list[str] = field(default_factory=list)  # A kind that chooses for itself says so here.
    progress: Progress = silent
    hypothesis: str | None = None  # If texts are also to be read beside this sentence.


class ColumnEncoder(Protocol):
    """Turns all the columns of one kind into one block of features.

    Trees read each feature as a number, unless it has a `layout`: the `NativeColumns` of its block.
    """

    name: ClassVar[str]  # Stored beside its state, and shown in a run's summary.

    def encode(self, columns: Sequence[Any], options: EncodeOptions) -> Encoded: ...

    def state(self) -> dict[str, Any]:
        """Return the JSON values and arrays from which `InputKind.load` makes it again."""


class InputKind(ABC):
    """What a column may hold. A subclass in `kinds.KINDS` works on every route.

    A column's values are a list or an array with one entry for each row. The defaults here suit
    values that are short strings.
    """

    name: str  # Stored in a run's schema.
    title: str  # As in "Pictures: 'photo'."
    shown_as: Literal["text", "picture", "value"] | None = "value"
    in_files: bool = False  # Its cells are paths, which may also serve as the rows' ids.
    is_rich: bool = False  # Its meaning is spread over many features, as a text's is.

    @abstractmethod
    def detect(self, column: Column) -> str | None:
        """Return `name` if the column is of this kind, a key of `kinds.UNUSED`, or None."""

    def read(self, cells: CellReader, column: str, spelling: str | None) -> Any:
        """Return the values. `spelling` is what training left in `cells.spellings[column]`."""
        return [clean_text(cell) for cell in cells.table.cells(column)]

    def from_items(self, items: Sequence[Any]) -> Any:
        """Return the values of Python objects, or None to have them read as a table's cells."""
        return None

    def digest(self, values: Any, unreadable: dict[int, str], progress: Progress) -> Iterable[Any]:
        """Return bytes that identify each value. Runs store hashes of them, so they never change.

        An array of floats may stand for itself. A row that cannot be read goes into `unreadable`.
        """
        return (hashlib.sha256(value.encode()).digest() for value in values)

    def takes_model(self, name: str) -> bool:
        """Whether `--encoder NAME` could be meant for this kind."""
        return False

    @abstractmethod
    def fit_encoder(self, columns: Sequence[Any], choice: ModelChoice) -> ColumnEncoder:
        """Fit one encoder to the values of all the columns of this kind. It sees no label."""

    @abstractmethod
    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        """Make an encoder again from its name and state."""

    def preview(self, value: Any) -> str | Path | bytes:
        """Return one value as a person should see it: text, or a picture's file."""
        return str(value)
