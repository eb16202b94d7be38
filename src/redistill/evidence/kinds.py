"""The kind of label, which says whether a label that surprises a model is an error.

A *judged* label is someone's reading of the input, and can be wrong. A *recorded* one is what
happened, and no input foretells it. An outcome of 70% against 20% looks exactly like flips, so the
kind is *open* until it is stated, or something settles it.
"""

from dataclasses import dataclass, replace
from typing import Final, Literal, Self, TypeAlias

from redistill.errors import InputError

Name: TypeAlias = Literal["judged", "recorded", "open"]
Basis: TypeAlias = Literal[
    "stated", "inputs", "votes", "confidence", "shares", "labels", "targets", "checks"
]

JUDGED: Final = "judged"
RECORDED: Final = "recorded"
OPEN: Final = "open"
# Even records have slips: at most so many rows, or this share of them.
FEWEST_SLIPS, SLIP_RATE = 3, 0.001
_WHY_JUDGED = {
    "stated": "as stated",
    "inputs": "as the inputs that tell of them are texts, pictures or embeddings",
    "votes": "as they are votes",
    "confidence": "as their labeller states a confidence",
    "shares": "as their shares are not the stated ones",
    "labels": "as they show scattered flips among classes that are well parted",
    "targets": "as many of them are gross errors that ignore the input",
    "checks": "as the checked rows show",
}


@dataclass(frozen=True)
class LabelKind:
    """The kind's `name`, and the `basis` on which it was settled.

    Attributes:
        is_rich: Whether a labeller would have seen just what the model sees, as with a text.
    """

    name: Name = OPEN
    basis: Basis | None = None
    is_rich: bool = False

    @classmethod
    def stated(cls, name: str | None) -> "LabelKind":
        if name not in (JUDGED, RECORDED, None):
            raise InputError(
                f"The kind of label is {name!r}. Use 'judged' for someone's reading of the input, "
                "which can be wrong, or 'recorded' for what happened."
            )
        return cls() if name is None else cls(JUDGED if name == JUDGED else RECORDED, "stated")

    def judged_by(self, basis: Basis, *, if_so: bool = True) -> Self:
        """Settle the kind, if it is still open."""
        return replace(self, name=JUDGED, basis=basis) if if_so and self.is_open else self

    @property
    def is_open(self) -> bool:
        return self.name == OPEN

    @property
    def is_judged(self) -> bool:
        return self.name == JUDGED

    def credence(self, surprises: float, rows: float) -> float:
        """Return the share of the errors that judged labels would have, which is believed.

        While the kind is open, each reading counts for half.
        """
        slips = min(max(FEWEST_SLIPS, SLIP_RATE * rows) / max(surprises, 1e-9), 1)
        return {JUDGED: 1.0, RECORDED: slips, OPEN: (1 + slips) / 2}[self.name]

    def __str__(self) -> str:
        if self.is_open:
            return "open, as they may be someone's judgement or a record of what happened"
        if self.is_judged:
            return f"judged, {_WHY_JUDGED[self.basis or 'stated']}"
        found = "as the checked rows were right where a model doubted them"
        return f"recorded, {found if self.basis == 'checks' else 'as stated'}"


UNSTATED = LabelKind()
OF_PICTURES = LabelKind(JUDGED, "inputs", is_rich=True)
