"""From a caller's `y` and `checked` to class numbers, for rows that have one class each."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from redistill.arrays import Bools, Ints, Labels
from redistill.errors import InputError
from redistill.estimators.validation import classes_of, label_column, require_length
from redistill.evidence.ballots import Ballots
from redistill.evidence.labels import BLANK, SingleLabels
from redistill.evidence.opinions import Seconded
from redistill.search.labels import EncodedLabels, Votes


def is_blank(labels: Labels) -> Bools:
    """Mark None, NaN and empty text."""
    blank = np.array(pd.isna(labels))
    if labels.dtype.kind in "OU":
        blank[~blank] = labels[~blank] == ""
    return blank


def without_abstentions(y: Any, abstain: Any) -> Any:
    """Put None wherever `y` has a value that was declared to be no label."""
    if abstain is None or y is None or isinstance(y, Votes):
        return y
    values = np.array(y, dtype=object)
    declared = list(abstain) if np.ndim(abstain) else [abstain]
    values[pd.Series(values.ravel()).isin(declared).to_numpy().reshape(values.shape)] = None
    return pd.DataFrame(values, y.index, y.columns) if isinstance(y, pd.DataFrame) else values


def single_labels(y: Any, checked: ArrayLike | None, rows: int) -> EncodedLabels:
    labels = label_column(y, rows)
    present = ~is_blank(labels)
    classes, codes, trusted = _numbered(labels[present], checked, rows)
    given = np.full(rows, BLANK)
    given[present] = codes
    return EncodedLabels(classes, SingleLabels(given, len(classes)), trusted)


def voted_labels(y: Any, checked: ArrayLike | None, rows: int) -> EncodedLabels:
    votes = votes_in(y, rows)
    classes, codes, trusted = _numbered(np.asarray(votes.labels), checked, rows)
    ballots = Ballots.of(
        np.asarray(votes.rows),
        np.asarray(votes.annotators),
        codes,
        shape=(rows, len(votes.names)),
        classes=len(classes),
    )
    return EncodedLabels(classes, ballots, trusted, pd.Index(votes.names, name="annotator"))


def with_opinions(labels: EncodedLabels, opinions: Any) -> EncodedLabels:
    """Add a table of second opinions. One that names no known class is none."""
    if opinions is None:
        return labels
    table, observed = pd.DataFrame(opinions).astype(object), labels.observed
    require_length("second_opinions", np.asarray(table.iloc[:, 0]), len(labels.given))
    classes = pd.Index(labels.classes, dtype=object)
    codes = np.array(
        [classes.get_indexer(pd.Index(said, dtype=object)) for _, said in table.items()]
    )
    if not isinstance(observed, Ballots):
        return replace(labels, observed=Seconded(labels.given, len(classes), opinions=codes))
    assert labels.annotators is not None
    names = pd.Index([*labels.annotators, *table.columns], name=labels.annotators.name)
    return replace(labels, observed=observed.joined(codes), annotators=names)


def votes_in(y: Any, rows: int) -> Votes:
    """List the votes in a table that has a column for each annotator."""
    if isinstance(y, Votes):
        assert y.count == rows
        return y
    table = np.asarray(y, dtype=None if isinstance(y, np.ndarray) else object)
    if table.ndim != 2:
        raise InputError(
            f"y has shape {table.shape}. With annotators=True, give it one column for each "
            "annotator, and None where one did not vote."
        )
    if len(table) != rows:
        raise InputError(f"y has {len(table)} rows, but X has {rows}. Pass one for each row.")
    voted, annotators = np.nonzero(~is_blank(table))
    names = list(y.columns if isinstance(y, pd.DataFrame) else range(table.shape[1]))
    return Votes(voted, annotators, table[voted, annotators], names, rows)


def _numbered(labels: Labels, checked: ArrayLike | None, rows: int) -> tuple[Labels, Ints, Ints]:
    """Return the classes of both kinds of label, and each kind's places among them."""
    classes, codes = classes_of(labels)
    trusted = np.full(rows, BLANK)
    if checked is None:
        return classes, codes, trusted
    answers = np.asarray(checked, dtype=object)
    require_length("checked", answers, rows)
    answered = np.flatnonzero(~is_blank(answers))
    is_text = isinstance(classes[0], str)
    for row in answered:
        label = answers[row]
        if isinstance(label, str) != is_text or not (is_text or classes.dtype.type(label) == label):
            raise InputError(
                f"checked is {label!r} in row {row} (counting from 0), but y holds labels like "
                f"{classes.tolist()[0]!r}. Use the same type, and None for an unchecked row."
            )
    named = answers[answered].astype(str if classes.dtype.kind == "U" else classes.dtype)
    every = np.union1d(classes, named)
    trusted[answered] = np.searchsorted(every, named)
    return every, np.searchsorted(every, classes)[codes], trusted
