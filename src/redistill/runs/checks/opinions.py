"""What a run believes of each row of its source as that is now."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from redistill.arrays import Bools, Floats, Labels
from redistill.data import Dataset
from redistill.data.label_sets import joined, names_in
from redistill.noise.audit import CHECKED, NOT_JUDGED


@dataclass(frozen=True, eq=False)
class Opinions:
    """Aligned with a dataset. A row that the run did not judge is believed as it is given.

    Where a row may have several labels, its two top classes are sets: the likeliest, and the same
    but for the least sure label. `chances` then holds each listed label's chance of applying.
    """

    is_judged: Bools
    p_wrong: Floats
    likeliest: Labels
    top_classes: list[list[str]]
    top_probabilities: Floats
    chances: list[dict[str, float]] | None = None

    def other_than(self, row: int, given: str) -> str | None:
        """Return the row's likeliest class but for its own."""
        return next((name for name in self.top_classes[row] if name != given), None)


def opinions_of(dataset: Dataset, record: pd.DataFrame) -> Opinions:
    """Match the lines of `rows.parquet` to a dataset by content."""
    assert dataset.labels is not None
    lines = _lines(dataset, record)
    is_found = lines >= 0
    found = record.iloc[lines]
    is_open = is_found & (found.status != CHECKED).to_numpy()
    is_judged = is_open & ((found.status != NOT_JUDGED).to_numpy() | ~dataset.is_labelled)
    p_wrong = np.where(is_judged, found.p_wrong, 0.0)
    likeliest = np.where(is_judged, found.suggested.to_numpy(), dataset.labels)
    if "top_classes" not in record:
        return Opinions(is_judged, p_wrong, likeliest, [], np.empty((len(dataset), 0)))
    if (separator := dataset.schema.separator) is not None:
        by_label = _label_chances(found, is_open, dataset.labels, separator)
        sets, sureness = zip(*(_top_sets(each, separator) for each in by_label), strict=True)
        return Opinions(is_judged, p_wrong, likeliest, list(sets), np.array(sureness), by_label)
    tops = zip(found.top_classes, dataset.labels, is_found, strict=True)
    classes = [list(names) if known else [given] for names, given, known in tops]
    chances = np.stack(found.top_probabilities.tolist())
    chances[~is_found] = np.arange(chances.shape[1]) == 0
    # The audit suggests another class only for the rows that it flags.
    unflagged = is_judged & ~found.flagged.to_numpy()
    likeliest[unflagged] = [classes[row][0] for row in np.flatnonzero(unflagged)]
    return Opinions(is_judged, p_wrong, likeliest, classes, chances)


def _label_chances(
    found: pd.DataFrame, is_open: Bools, labels: Labels, separator: str
) -> list[dict[str, float]]:
    rows = zip(found.top_classes, found.top_probabilities, labels, is_open, strict=True)
    return [
        dict(zip(names, map(float, chances), strict=True))
        if known
        else dict.fromkeys(names_in(given, separator), 1.0)
        for names, chances, given, known in rows
    ]


def _top_sets(chances: dict[str, float], separator: str) -> tuple[list[str], list[float]]:
    likely = {name for name, chance in chances.items() if chance > 0.5}
    doubts = {name: min(chance, 1 - chance) for name, chance in chances.items()}
    least_sure = max(doubts, key=doubts.__getitem__, default="")
    doubt = doubts.get(least_sure, 0.0)
    sets = [likely, likely ^ {least_sure}] if doubt else [likely]
    return [joined(names, separator) for names in sets], [1 - doubt, doubt]


def _lines(dataset: Dataset, record: pd.DataFrame) -> np.ndarray:
    assert dataset.labels is not None
    given = record.given.astype(object).where(record.given.notna(), "")
    recorded = list(zip(record.hash.tolist(), given.tolist(), record.id.tolist(), strict=True))
    by_id = {key: line for line, key in enumerate(recorded)}
    by_content = {key[:2]: line for line, key in enumerate(recorded)}
    labels = np.where(dataset.is_labelled, dataset.labels.astype(object), "")
    keys = zip(dataset.hashes, labels.tolist(), dataset.ids, strict=True)
    return np.array([by_id.get(key, by_content.get(key[:2], -1)) for key in keys])
