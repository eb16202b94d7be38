"""Noticing a column that gives the label away."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints, Labels
from redistill.data.labels import has_label
from redistill.errors import shell_word
from redistill.inputs import CATEGORY, NUMBER

_NEARLY_ALWAYS = 0.98
_FEWEST_ROWS, _MOST_ROWS = 20, 5000


def leak_warnings(inputs: Mapping[str, Any], kinds: Mapping[str, str], labels: Labels) -> list[str]:
    rows = np.flatnonzero(has_label(labels))
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return []
    labels = labels[rows]
    codes = np.unique(labels, return_inverse=True)[1]
    warnings = []
    for column, kind in kinds.items():
        if kind == NUMBER.name:
            values = inputs[column][rows]
            leaks = _tracks(values, labels) if labels.dtype != object else _decides(values, codes)
        elif kind == CATEGORY.name and labels.dtype == object:
            cells = [inputs[column][row] for row in rows]
            leaks = _repeats(cells, labels) or _decides(np.array(cells, dtype=object), codes)
        else:
            continue
        if leaks:
            warnings.append(
                f"The column {column!r} seems to give the label away, so the model may just copy "
                f"it and miss wrong labels. Unless it is a true input, pass "
                f"--ignore {shell_word(column)}."
            )
    return warnings


def _decides(values: Any, codes: Ints) -> bool:
    """Whether a row's class is that of the next row in the order of this column."""
    # Ties are shuffled, or a table sorted by class would make any constant column look decisive.
    shuffled = np.random.default_rng(0).permutation(len(codes))
    ordered = codes[shuffled[np.argsort(values[shuffled], kind="stable")]]
    classes = np.bincount(codes)
    changes = np.count_nonzero(ordered[1:] != ordered[:-1]) - (len(classes) - 1)
    by_chance = len(codes) * (1 - np.square(classes / len(codes)).sum()) - (len(classes) - 1)
    return bool(by_chance >= _FEWEST_ROWS / 4 and changes <= 2 * (1 - _NEARLY_ALWAYS) * by_chance)


def _repeats(cells: Sequence[str], labels: Labels) -> bool:
    """Whether the column is another labelling of the same rows, such as the true one."""
    pairs = zip(cells, labels, strict=True)
    agreement = np.mean([cell.casefold() == label.casefold() for cell, label in pairs])
    commonest = max(Counter(labels).values()) / len(labels)
    return bool(agreement > commonest + (1 - commonest) * (0.3 if len(set(labels)) > 2 else 0.6))


def _tracks(values: Floats, targets: Floats) -> bool:
    known = ~np.isnan(values)
    if known.sum() < _FEWEST_ROWS:
        return False
    ranks = [np.unique(side[known], return_inverse=True)[1] for side in (values, targets)]
    return all(side.any() for side in ranks) and bool(
        abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) > 0.999
    )
