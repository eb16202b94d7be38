"""What a run needs of its model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from redistill.arrays import Floats, Labels
from redistill.data import Dataset
from redistill.progress import Progress


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry for each row that is not `unreadable`."""

    predicted: Labels
    confidence: Floats | None  # None for a numeric target.
    unreadable: Mapping[int, str]  # The reason for each such row of the dataset.
    chances: Mapping[str, Floats] = field(default_factory=dict)  # If a row may have several labels.


class RunModel(Protocol):
    """A model that takes raw rows and can write itself into a run's `model/`."""

    kind: ClassVar[str]

    def save(self, folder: Path) -> None: ...

    def predict(self, dataset: Dataset, *, progress: Progress) -> Predictions: ...
