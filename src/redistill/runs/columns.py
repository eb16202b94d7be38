"""A table's columns in brief, so that an audit can name those that have moved."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from redistill.arrays import evenly
from redistill.data import Dataset

MOST_ROWS, MOST_LEVELS, BINS = 5000, 20, 10
LUCK, LEAST_DISTANCE = 0.01, 0.15  # For all the columns together; and in total variation.


def profile(dataset: Dataset) -> dict[str, Any]:
    """Return each column's deciles or commonest levels, with the rows in each and in the rest."""
    profiles = {}
    for name, values in _sample(dataset).items():
        if not isinstance(values, np.ndarray):
            marks: Any = {
                "levels": [level for level, _ in Counter(values).most_common(MOST_LEVELS)]
            }
        elif np.isnan(values).all():
            continue
        else:
            marks = {"edges": np.nanquantile(values, np.arange(1, BINS) / BINS).tolist()}
        profiles[name] = marks | {"rows": _counts(marks, values)}
    return profiles


def moved_columns(earlier: Mapping[str, Any], dataset: Dataset) -> list[dict[str, Any]]:
    """Return the columns whose values differ from a `profile`, the furthest first."""
    moved, kinds = [], dataset.schema.input_kinds
    for name, values in _sample(dataset).items():
        if (marks := earlier.get(name)) is None:
            continue
        counts = np.array([marks["rows"], _counts(marks, values)])
        shares = counts / counts.sum(axis=1, keepdims=True)
        distance = float(np.abs(shares[0] - shares[1]).sum() / 2)
        p_value = scipy.stats.chi2_contingency(counts[:, counts.any(axis=0)]).pvalue
        if distance < LEAST_DISTANCE or p_value * len(earlier) >= LUCK:
            continue
        at = np.abs(shares[1] - shares[0]).argmax()
        if "edges" in marks and at != BINS:
            then, now = (
                kinds[name].preview(float(f"{one:.6g}"))
                for one in (marks["edges"][BINS // 2 - 1], np.nanmedian(values))
            )
            finding = f"its median went from {then!s} to {now!s}"
        else:
            level = [*marks["levels"], "other values"][at] if "levels" in marks else ""
            finding = f"{level or 'blanks'} went from {shares[0, at]:.0%} to {shares[1, at]:.0%}"
        moved.append({"name": name, "distance": distance, "finding": finding})
    return sorted(moved, key=lambda column: -column["distance"])


def _sample(dataset: Dataset) -> dict[str, Any]:
    if not any(kind.shown_as == "value" for kind in dataset.schema.input_kinds.values()):
        return {}
    return dataset.take(evenly(len(dataset), MOST_ROWS)).shown_as("value")


def _counts(marks: Mapping[str, Any], values: Any) -> list[int]:
    if "levels" in marks:
        counts = Counter(values)
        listed = [counts[level] for level in marks["levels"]]
        return [*listed, len(values) - sum(listed)]
    bins = np.where(np.isnan(values), BINS, np.searchsorted(marks["edges"], values))
    return np.bincount(bins, minlength=BINS + 1).tolist()
