"""What was decided about the columns at fit, to be applied again to later data."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from redistill.data.label_sets import merge_sets, names_in
from redistill.data.labels import merge_spellings


@dataclass(frozen=True)
class Schema:
    """The part that each column plays."""

    kinds: dict[str, str]  # For each input: text, category, number, date, image or embedding.
    task: str  # "classification" or "regression"
    label: str | None = None  # None for a folder of pictures.
    id: str | None = None
    group: str | None = None
    classes: list[str] = field(default_factory=list)  # Later labels are spelt to match these.
    spellings: dict[str, str] = field(default_factory=dict)  # Decimal mark or date order.
    separator: str | None = None  # Between a row's labels, where it may have several.
    embedding: str | None = None  # The column of embeddings, in Parquet shards.

    def spelt(self, typed: Sequence[str]) -> list[str]:
        """Return labels with each class spelt as it is here."""
        if self.separator is None:
            return list(merge_spellings(typed, self.classes)[0])
        return list(merge_sets(typed, self.separator, self.classes)[0])

    def classes_in(self, labels: Iterable[str]) -> set[str]:
        """Return the classes that some labels name."""
        if self.separator is None:
            return set(labels) - {""}
        return {name for label in set(labels) for name in names_in(label, self.separator)}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return cls(**stored)
