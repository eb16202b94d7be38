"""Rows as the page shows them. A row is its index among all those of the source."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from redistill.arrays import Bools, Labels, Matrix
from redistill.checks.decisions import OVERLAP, PICKED, Decision
from redistill.checks.ledger import Ledger
from redistill.data.votes import CastVotes
from redistill.errors import InputError
from redistill.figures.questions import RANDOM
from redistill.review.opinions import Opinions
from redistill.review.sheet import Sheet
from redistill.runs.preparing import Prepared
from redistill.runs.reasons import SIMILAR_ROWS, Reasons
from redistill.runs.reopening import Reopened
from redistill.tables.table import cell_text
from redistill.tasks.task import in_words

LONGEST_TEXT, LONGEST_GLIMPSE = 50_000, 240
MOST_VALUES, MOST_GLIMPSED_VALUES = 300, 8
MOST_FEATURES_AT_ONCE = 10**7  # Among more, similar rows would keep a question waiting.


class Neighbours:
    def __init__(self, features: Matrix, among: Bools | bool = True) -> None:
        self._features = features
        self._squares = np.where(among, row_norms(features, squared=True), np.inf)

    def of(self, row: int, count: int) -> list[int]:
        """Return the nearest other rows, nearest first."""
        return self.near(self._features[[row]], count, but=row)

    def near(self, point: Matrix, count: int, but: int | None = None) -> list[int]:
        """Return the rows nearest to a point of shape (1, n_features)."""
        products = safe_sparse_dot(self._features, point.T, dense_output=True)
        distances = self._squares - 2 * products.ravel()
        distances[[] if but is None else but] = np.inf
        count = min(count, int(np.isfinite(distances).sum()))
        nearest = np.argpartition(distances, min(count, len(distances) - 1))[:count]
        return nearest[np.argsort(distances[nearest], kind="stable")].tolist()


class Cards:
    def __init__(self, run: Reopened, prepared: Prepared) -> None:
        self.sheet, self._dataset, self._prepared = Sheet(run), run.finder.dataset, prepared
        self._neighbours = Neighbours(prepared.encoded.features, prepared.dataset.is_labelled)
        self._reasons = Reasons(prepared.dataset)
        self._encoded = np.searchsorted(self._dataset.positions, prepared.dataset.positions)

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
        return list(self.sheet.contents(np.array([self.row(name)])).pictures(0).values())[number]

    def card(self, row: int, reason: str, opinions: Opinions, ledger: Ledger) -> dict[str, Any]:
        """Leave out the model's chances for a row that it did not judge, or that is random."""
        beliefs, [content] = opinions.beliefs(np.array([row])), self._contents([row], whole=True)
        given, likeliest = content["given"], beliefs.top_classes[0]
        chances = dict(zip(likeliest, beliefs.top_probabilities[0].tolist(), strict=False))
        chances.setdefault(given, 1 - float(beliefs.p_wrong[0]))
        if beliefs.proba_by_label is not None:
            chances = beliefs.proba_by_label[0]
        has_odds = reason not in (RANDOM, OVERLAP) and beliefs.is_judged[0]
        is_quick = self._prepared.encoded.features.size <= MOST_FEATURES_AT_ONCE
        is_quick &= self._place(row) is not None
        similar = self.similar(row, ledger.labels()) if is_quick else None
        return {
            **content,
            "why": self._why(row, similar or [])
            if has_odds and opinions.flagged[row] | (reason == PICKED)
            else "",
            **self._votes(row, ledger),
            **self.standing(row, opinions, ledger),
            **({} if has_odds else {"pWrong": None, "suggested": None}),
            "reason": reason,
            "others": [name for name in likeliest if name != given],
            "candidates": list(chances) if has_odds else sorted(chances),
            "chances": list(chances.items()) if has_odds else None,
            "similar": similar,
        }

    def lines(self, rows: Sequence[int], opinions: Opinions, ledger: Ledger) -> list[Any]:
        """Return rows as the list shows them."""
        return [
            glimpse | self._votes(row, ledger) | self.standing(row, opinions, ledger)
            for row, glimpse in zip(rows, self.glimpses(rows), strict=True)
        ]

    def standing(self, row: int, opinions: Opinions, ledger: Ledger) -> dict[str, Any]:
        """Return all that an answer to a row depends on."""
        earlier = ledger.decided.get(int(self._dataset.positions[row]))
        code, p_wrong = opinions.suggested[row], float(opinions.p_wrong[row])
        suggested = None if code < 0 else in_words(opinions.labels[code])
        return {
            "row": self.name(row),
            "given": cell_text(self._dataset.labels[row]),
            "suggested": suggested if suggested or ledger.cells.blank_is_label else None,
            "pWrong": None if np.isnan(p_wrong) else p_wrong,
            "flagged": bool(opinions.flagged[row]),
            "earlier": earlier and answer_of(earlier),
            "seen": earlier.time if earlier else "",
        }

    def similar(self, row: int, checked: dict[int, str]) -> list[dict[str, Any]]:
        """Of streamed rows only a sample has features, so another row is encoded here."""
        if (place := self._place(row)) is None:
            encoded = self._prepared.encoder.encode(self._dataset.take(np.array([row])).inputs)
            nearest = self._neighbours.near(encoded.features, SIMILAR_ROWS)
        else:
            nearest = self._neighbours.of(place, SIMILAR_ROWS)
        rows = self._encoded[nearest].tolist()
        return [
            glimpse | {"checked": checked.get(int(self._dataset.positions[other]))}
            for other, glimpse in zip(rows, self.glimpses(rows), strict=True)
        ]

    def glimpses(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        return self._contents(rows, whole=False) if rows else []

    def _why(self, row: int, similar: list[dict[str, Any]]) -> str:
        dataset = self._dataset
        if not dataset.is_labelled[row]:
            return ""
        values = {}
        if (place := self._place(row)) is not None:
            values = {n: own[place] for n, own in self._prepared.dataset.shown_as("value").items()}
        near = [(one["id"], dataset.labels[self.row(one["row"])]) for one in similar]
        return self._reasons.of(dataset.labels[row], values, near)

    def _place(self, row: int) -> int | None:
        place = int(np.searchsorted(self._encoded, row))
        return place if place < len(self._encoded) and self._encoded[place] == row else None

    def _votes(self, row: int, ledger: Ledger) -> dict[str, Any]:
        cast, position = self._dataset.annotations, self._dataset.positions[row]
        ballots = cast.of(position) if isinstance(cast, CastVotes) else []
        return {"votes": None, "ballots": ballots, **ledger.cells.remarks(self._dataset, row)}

    def _contents(self, rows: Sequence[int], *, whole: bool) -> list[dict[str, Any]]:
        longest = LONGEST_TEXT if whole else LONGEST_GLIMPSE
        most = MOST_VALUES if whole else MOST_GLIMPSED_VALUES
        ascending, places = np.unique(rows, return_inverse=True)
        contents = self.sheet.contents(ascending)

        def content(row: int, at: int) -> dict[str, Any]:
            texts, values = contents.texts(at).items(), list(contents.values(at).items())
            return {
                "row": self.name(row),
                "id": self._dataset.ids[row],
                "given": cell_text(self._dataset.labels[row]),
                "pictures": len(contents.pictures(at)),
                "texts": [(n, text[:longest] + "…" * (len(text) > longest)) for n, text in texts],
                "values": values[:most],
                "more": len(values[most:]),
            }

        return [content(row, at) for row, at in zip(rows, places.tolist(), strict=True)]


def usual_targets(labels: Labels) -> list[float] | None:
    """Return the range of the bulk of numeric targets, by which to query a slip of the finger."""
    return None if labels.dtype == object else np.nanquantile(labels, [0.05, 0.95]).tolist()


def answer_of(decision: Decision) -> dict[str, Any]:
    return {"action": decision.action, "label": decision.label}
