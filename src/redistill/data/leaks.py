"""Noticing an input that tells of the labelling: the label itself, or the labeller's confidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels
from redistill.data.labels import has_label
from redistill.errors import shell_word
from redistill.inputs import CATEGORY, NUMBER
from redistill.inputs.dates import DATE
from redistill.tables.names import name_words

_NEARLY_ALWAYS = 0.98
_FEWEST_ROWS, _MOST_ROWS = 20, 5000
_SURE_WORDS = {"confidence", "conf", "certainty", "logprob", "logprobs"}
_WEAK_WORDS = {"score", "prob", "probability", "proba"}
_OF_LABELLERS = {"label", "llm", "gpt", "model", "pred", "predicted", "prediction", "annotator"}


def find_leaks(
    inputs: Mapping[str, Any], kinds: Mapping[str, str], labels: Labels
) -> dict[str, str | None]:
    """Return the columns that give the label away, with what each is if it can be no true input."""
    rows = np.flatnonzero(has_label(labels))
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return {}
    labels, are_classes = labels[rows], labels.dtype == object
    codes, leaks = np.unique(labels, return_inverse=True)[1], dict[str, str | None]()
    for column, kind in kinds.items():
        if kind in (NUMBER.name, DATE.name):
            values = inputs[column][rows]
            gives = _decides(values, codes) if are_classes else _tracks(values, labels)
        elif kind == CATEGORY.name and are_classes:
            cells = [inputs[column][row] for row in rows]
            values = np.array(cells, dtype=object)
            gives = _repeats(cells, labels) or _decides(values, codes)
        else:
            continue
        if gives and kind == DATE.name and are_classes:
            leaks[column] = "a date"
        elif gives and kind == NUMBER.name and are_classes and _is_running(values):
            leaks[column] = "a running number"
        elif gives and kind != DATE.name:
            leaks[column] = "a copy" if _is_copy(values, labels, codes) else None
    return leaks


def leak_warning(column: str) -> str:
    return (
        f"The column {column!r} seems to give the label away, so the model may just copy it and "
        f"miss wrong labels. Unless it is a true input, pass --ignore {shell_word(column)}."
    )


def _is_running(values: Floats) -> bool:
    steps = np.diff(np.sort(values))
    is_even = np.median(steps) > 0 and np.mean(steps <= 3 * np.median(steps)) > _NEARLY_ALWAYS
    return bool(is_even and (steps % 1 == 0).all() and np.mean(steps > 0) > _NEARLY_ALWAYS)


def _is_copy(values: Any, labels: Labels, codes: Ints) -> bool:
    """Whether nearly every row has its label here: as it is, in a code, or in other units."""
    if labels.dtype != object:
        ratios = values[labels != 0] / labels[labels != 0]
        return bool(np.isclose(ratios, np.nanmedian(ratios), rtol=1e-4).mean() >= _NEARLY_ALWAYS)
    counts = pd.crosstab(pd.factorize(values)[0], codes).to_numpy()
    matched = min(counts.max(axis=0).sum(), counts.max(axis=1).sum())
    commonest = counts.sum(axis=0).max()
    return bool(matched - commonest >= _NEARLY_ALWAYS * (len(codes) - commonest))


def confidence_warnings(inputs: Mapping[str, Any], kinds: Mapping[str, str]) -> list[str]:
    def looks_like_one(column: str) -> bool:
        words, values = set(name_words(column)), inputs[column]
        is_weak = words & _WEAK_WORDS and (words & _OF_LABELLERS or len(words) == 1)
        return bool(words & _SURE_WORDS or (is_weak and not ((values < 0) | (values > 1)).any()))

    return [
        f"The column {column!r} looks like the labeller's confidence, and is being used as an "
        f"input that new rows must have too. If it is one, pass --label-confidence {column!r}."
        for column, kind in kinds.items()
        if kind == NUMBER.name and looks_like_one(column)
    ]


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
