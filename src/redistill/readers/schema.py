"""What was decided about the columns at fit, to be applied again to later data."""

from dataclasses import asdict, dataclass, field
from typing import Any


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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return cls(**stored)
