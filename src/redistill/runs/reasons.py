"""Why a row's label is doubted, in a line: the rows most like it, and the columns against it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, evenly
from redistill.data import Dataset
from redistill.tables.names import counted
from redistill.tables.table import cell_text

SIMILAR_ROWS, MOST_COLUMNS, MOST_ROWS, BINS = 5, 2, 5000, 10
# A column speaks against a label if rows with its value have that label at most this share as
# often as all rows do, or have targets this much nearer or further, by rank.
RARER, FURTHER = 0.6, 0.15
LONGEST_SHOWN = 40


class Reasons:
    """Each column's bins are tabulated against the labels of a sample of the rows."""

    def __init__(self, dataset: Dataset) -> None:
        rows = np.flatnonzero(dataset.is_labelled)
        self._kinds, self._are_numbers = dataset.schema.input_kinds, dataset.labels.dtype != object
        self._has_tokens = dataset.schema.has_tokens
        has_values = any(kind.shown_as == "value" for kind in self._kinds.values())
        sample = dataset.take(rows[evenly(len(rows), MOST_ROWS * has_values)])
        self._labels, self._edges = sample.labels, dict[str, Floats]()
        self._tables: dict[str, dict[Any, Any]] = {}
        for name, values in (sample.shown_as("value") if has_values else {}).items():
            if isinstance(values, np.ndarray) and not np.isnan(values).all():
                self._edges[name] = np.nanquantile(values, np.arange(1, BINS) / BINS)
            bins = pd.Series(sample.labels).groupby(self._bins(name, values))
            self._tables[name] = {key: self._tally(own.to_numpy()) for key, own in bins}
        self._usual = self._tally(sample.labels)

    def of(self, given: Any, values: Mapping[str, Any], similar: Sequence[tuple[str, Any]]) -> str:
        """`values` are the row's own, and `similar` the id and label of each row most like it."""
        against = {name: self._against(name, value, given) for name, value in values.items()}
        worst = sorted(filter(against.__getitem__, against), key=lambda name: -against[name])
        shown = [
            f"{_short(n)} is {_short(self._kinds[n].preview(values[n]))}"
            for n in worst[:MOST_COLUMNS]
        ]
        columns = f"Against its label: {', and '.join(shown)}." * bool(shown)
        return " ".join(filter(None, [self._about(given, similar), columns]))

    def _about(self, given: Any, similar: Sequence[tuple[str, Any]]) -> str:
        if not similar or self._has_tokens:  # Other sentences have other entities.
            return ""
        ids, labels = zip(*similar, strict=True)
        rows = f"the {counted(len(ids), 'most similar row')} ({', '.join(map(_short, ids))})"
        if self._are_numbers:
            return f"The targets of {rows} run from {min(labels):.4g} to {max(labels):.4g}."
        counts = Counter[str](labels).most_common()
        said = ", ".join(
            f"{_short(name)} ×{n}" + " (its own)" * (name == given) for name, n in counts
        )
        return f"The labels of {rows}: {said}."

    def _bins(self, name: str, values: Any) -> Ints:
        if name not in self._edges:
            return np.array([cell_text(value) for value in values], dtype=object)
        return np.where(np.isnan(values), -1, np.searchsorted(self._edges[name], values))

    def _tally(self, labels: Any) -> Any:
        """Return the number of rows with their mean rank, or with the count of each label."""
        if not self._are_numbers:
            return len(labels), Counter(labels.tolist())
        ranks = np.searchsorted(np.sort(self._labels), labels) / max(len(self._labels), 1)
        return len(labels), ranks.mean() if len(labels) else 0.5

    def _against(self, name: str, value: Any, given: Any) -> float:
        """Return how strongly a value speaks against a label, or zero if it does not."""
        key = self._bins(name, np.array([value]))[0]
        size, tally = self._tables.get(name, {}).get(key, (0, None))
        if size < BINS:
            return 0.0
        if self._are_numbers:
            rank = np.mean(self._labels < given)
            further = abs(rank - tally) - abs(rank - 0.5)
            return float(further * (further > FURTHER))
        usual = (self._usual[1][given] + 0.5) / self._usual[0]
        ratio = (tally[given] + 1) / (size * usual + 1)
        return float(-np.log(ratio) * (ratio < RARER))


def _short(value: Any) -> str:
    text = str(value) or "empty"
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"
