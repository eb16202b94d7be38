"""One row as the page shows it."""

from pathlib import Path
from typing import Any

from redistill.errors import InputError
from redistill.review.similar import Neighbours
from redistill.runs.contents import Contents
from redistill.runs.fitting import Prepared
from redistill.runs.reopening import Reopened
from redistill.search.questions import RANDOM
from redistill.tasks import task_of
from redistill.tasks.task import Beliefs

SIMILAR_ROWS = 5
LONGEST_TEXT, LONGEST_GLIMPSE = 50_000, 240
MOST_VALUES, MOST_GLIMPSED_VALUES = 300, 8


class Cards:
    def __init__(self, run: Reopened, prepared: Prepared) -> None:
        self._dataset = prepared.dataset
        self._given = prepared.dataset.labels
        self._contents = Contents(run, prepared.dataset)
        self._neighbours = Neighbours(prepared.encoded.features, prepared.dataset.is_labelled)

    def name(self, row: int) -> str:
        """Name a row with its content, so that a tab from before a restart cannot mean another."""
        return f"{row}-{self._dataset.hashes[row]}"

    def row(self, name: str) -> int:
        number = name.partition("-")[0][:12]
        if (
            number.isdecimal()
            and int(number) < len(self._dataset)
            and self.name(int(number)) == name
        ):
            return int(number)
        raise InputError("The data has changed since this row was shown. Reload the page.")

    def picture(self, name: str, number: int) -> Path | bytes:
        return list(self._contents.pictures(self.row(name)).values())[number]

    def card(
        self, row: int, reason: str, beliefs: Beliefs, checked: dict[int, str]
    ) -> dict[str, Any]:
        """Leave out the model's chances for a row that it did not judge, or that is random."""
        given, likeliest = self._given[row], beliefs.top_classes[row]
        chances = dict(zip(likeliest, beliefs.top_probabilities[row].tolist(), strict=False))
        chances.setdefault(given, max(1 - sum(chances.values()), 0.0))
        if beliefs.proba_by_label is not None:
            chances = beliefs.proba_by_label[row]
        has_odds = reason != RANDOM and beliefs.is_judged[row]
        return {
            **self._content(row, LONGEST_TEXT, MOST_VALUES),
            "reason": reason,
            "others": [name for name in likeliest if name != given],
            "candidates": list(chances) if has_odds else sorted(chances),
            "votes": None,
            **task_of(self._dataset.schema).remarks(self._dataset, row),
            "chances": list(chances.items()) if has_odds else None,
            "similar": [
                {**self.glimpse(other), "checked": checked.get(self._dataset.positions[other])}
                for other in self._neighbours.of(row, SIMILAR_ROWS)
            ],
        }

    def glimpse(self, row: int) -> dict[str, Any]:
        return self._content(row, LONGEST_GLIMPSE, MOST_GLIMPSED_VALUES)

    def _content(self, row: int, longest: int, most: int) -> dict[str, Any]:
        texts, values = self._contents.texts(row), list(self._contents.values(row).items())
        return {
            "row": self.name(row),
            "id": self._dataset.ids[row],
            "given": self._given[row],
            "pictures": len(self._contents.pictures(row)),
            "texts": [
                (name, text[:longest] + "…" * (len(text) > longest)) for name, text in texts.items()
            ],
            "values": values[:most],
            "more": len(values[most:]),
        }
