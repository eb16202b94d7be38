"""Choosing rows by class, confusion, annotator, status and words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from redistill.arrays import Bools, Ints
from redistill.checks.decisions import DROP, SKIP
from redistill.checks.ledger import Ledger
from redistill.data import Dataset
from redistill.data.votes import CastVotes
from redistill.errors import InputError
from redistill.review.opinions import SORTS, Opinions
from redistill.review.sheet import Sheet
from redistill.tables.table import cell_text

MOST_CONFUSIONS = 500


@dataclass(frozen=True)
class Filters:
    """Each is "" for no filter."""

    label: str = ""  # A class that is given or, among several labels, suggested.
    suggested: str = ""
    annotator: str = ""
    show: str = ""  # A status.
    search: str = ""
    sort: str = ""

    @classmethod
    def of(cls, asked: Mapping[str, Any]) -> Self:
        filters = cls(**{one.name: cell_text(asked.get(one.name)) for one in fields(cls)})
        if filters.sort not in SORTS:
            raise InputError(f"{filters.sort!r:.40} is not an order of rows. Clear the filters.")
        return filters

    def select(self, opinions: Opinions, sheet: Sheet, ledger: Ledger) -> Ints:
        """Return the rows that pass, in order."""
        is_kept = np.ones(len(opinions.dataset), dtype=bool)
        if self.label:
            answered = _marked(opinions.dataset, _of_new_class(ledger, self.label))
            is_kept &= (
                answered
                | _naming(opinions, opinions.given, self.label)
                | (
                    opinions.cells.form != "class"
                    and _naming(opinions, opinions.suggested, self.label)
                )
            )
        if self.suggested:
            is_kept &= _naming(opinions, opinions.suggested, self.suggested)
        if self.annotator:
            is_kept &= _voted(opinions, self.annotator, only_overruled=self.show == "outvoted")
        if self.show not in ("", "outvoted"):
            is_kept &= having(self.show, opinions, ledger)
        if self.search.strip():
            is_kept &= sheet.search(self.search)
        order = opinions.order(self.sort)
        return order[is_kept[order]]


def having(status: str, opinions: Opinions, ledger: Ledger) -> Bools:
    dataset, decided = opinions.dataset, ledger.decided
    match status:
        case "flagged":
            return opinions.flagged
        case "conflict":
            return opinions.conflict
        case "unlabelled":
            return ~dataset.is_labelled
        case "open":
            return ~_marked(dataset, decided)
        case "suspect":
            return opinions.flagged & ~_marked(dataset, decided)
        case "answered":
            return _marked(dataset, ledger.answers())
        case "corrected":
            labels = ledger.labels().items()
            return _marked(dataset, (at for at, one in labels if one != decided[at].row.given))
        case "skipped" | "dropped":
            action = SKIP if status == "skipped" else DROP
            return _marked(dataset, (at for at, one in decided.items() if one.action == action))
    raise InputError(f"{status!r:.40} is not a status of rows. Clear the filters.")


def facets(opinions: Opinions, ledger: Ledger) -> dict[str, list[Any]]:
    """Return what can be filtered by, each with its number of rows."""
    labels, given, suggested = opinions.labels, opinions.given, opinions.suggested
    found: dict[str, list[Any]] = {"confusions": [], "annotators": []}
    rows = np.bincount(given[given >= 0], minlength=len(labels))
    sizes = {name: int(rows[at].sum()) for name, at in opinions.sets_of.items()}
    sizes |= {name: len(_of_new_class(ledger, name)) for name in ledger.new_classes()}
    found["labels"] = sorted(sizes.items())
    if opinions.cells.form == "class":
        pairs = given[opinions.flagged].astype(np.int64) * len(labels) + suggested[opinions.flagged]
        pairs, counts = np.unique(pairs, return_counts=True)
        for at in np.argsort(-counts, kind="stable")[:MOST_CONFUSIONS]:
            found["confusions"].append(
                (*labels[list(divmod(pairs[at], len(labels)))], int(counts[at]))
            )
    if isinstance(cast := opinions.dataset.annotations, CastVotes):
        found["annotators"] = [*zip(cast.names, np.bincount(cast.annotators).tolist(), strict=True)]
    return found


def _of_new_class(ledger: Ledger, name: str) -> list[int]:
    """A class that no row was given is found by the answers that name it."""
    answers = ledger.labels().items() if name not in ledger.cells.classes else ()
    return [at for at, label in answers if name in ledger.cells.classes_in([label])]


def _naming(opinions: Opinions, codes: Ints, name: str) -> Bools:
    is_named = np.zeros(len(opinions.labels) + 1, dtype=bool)  # The last stands for −1.
    is_named[opinions.sets_of.get(name, [])] = True
    return is_named[codes]


def _voted(opinions: Opinions, annotator: str, *, only_overruled: bool) -> Bools:
    dataset, cast = opinions.dataset, opinions.dataset.annotations
    if not isinstance(cast, CastVotes):
        return np.zeros(len(dataset), dtype=bool)
    own = np.flatnonzero((cast.names == annotator)[cast.annotators])
    own = own[np.isin(cast.positions[own], dataset.positions)]
    if only_overruled:
        rows = np.searchsorted(dataset.positions, cast.positions[own])
        believed = np.where(opinions.flagged[rows], opinions.suggested[rows], opinions.given[rows])
        own = own[opinions.labels[believed] != cast.classes[cast.codes[own]]]
    return _marked(dataset, cast.positions[own])


def _marked(dataset: Dataset, positions: Iterable[int] | Ints) -> Bools:
    wanted = positions if isinstance(positions, np.ndarray) else np.fromiter(positions, np.int64)
    marks = np.zeros(len(dataset), dtype=bool)
    marks[np.searchsorted(dataset.positions, wanted.astype(dataset.positions.dtype))] = True
    return marks
