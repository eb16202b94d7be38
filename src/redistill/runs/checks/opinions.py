"""What a run believes of each row of its source as that is now."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Labels
from redistill.noise.audit import CHECKED, NOT_JUDGED
from redistill.readers import Dataset


@dataclass(frozen=True, eq=False)
class Opinions:
    """Aligned with a dataset. A row that the run did not judge is believed as it is given."""

    p_wrong: Floats
    likeliest: Labels
    top_classes: list[list[str]]
    top_probabilities: Floats

    def other_than(self, row: int, given: str) -> str | None:
        """Return the row's likeliest class but for its own."""
        return next((name for name in self.top_classes[row] if name != given), None)


def opinions_of(dataset: Dataset, record: pd.DataFrame) -> Opinions:
    """Match the lines of `rows.parquet` to a dataset by content."""
    assert dataset.labels is not None
    lines = _lines(dataset, record)
    is_found = lines >= 0
    found = record.iloc[lines]
    is_judged = is_found & ~found.status.isin([NOT_JUDGED, CHECKED]).to_numpy()
    p_wrong = np.where(is_judged, found.p_wrong, 0.0)
    likeliest = np.where(is_judged, found.suggested.to_numpy(), dataset.labels)
    if "top_classes" not in record:
        return Opinions(p_wrong, likeliest, [], np.empty((len(dataset), 0)))
    tops = zip(found.top_classes, dataset.labels, is_found, strict=True)
    classes = [list(names) if known else [given] for names, given, known in tops]
    chances = np.stack(found.top_probabilities.tolist())
    chances[~is_found] = np.arange(chances.shape[1]) == 0
    # The audit suggests another class only for the rows that it flags.
    unflagged = is_judged & ~found.flagged.to_numpy()
    likeliest[unflagged] = [classes[row][0] for row in np.flatnonzero(unflagged)]
    return Opinions(p_wrong, likeliest, classes, chances)


def _lines(dataset: Dataset, record: pd.DataFrame) -> np.ndarray:
    assert dataset.labels is not None
    recorded = list(zip(*(record[name].tolist() for name in ("hash", "given", "id")), strict=True))
    by_id = {key: line for line, key in enumerate(recorded)}
    by_content = {key[:2]: line for line, key in enumerate(recorded)}
    keys = zip(dataset.hashes, dataset.labels.tolist(), dataset.ids, strict=True)
    return np.array([by_id.get(key, by_content.get(key[:2], -1)) for key in keys])
