"""What ties a table's rows together: a repeating id, and time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints, Labels
from redistill.data.packed import Texts
from redistill.data.sources import Source
from redistill.data.vote_layouts import ANNOTATOR_NAMES
from redistill.inputs import CATEGORY, NUMBER
from redistill.tables.names import UNNAMED, name_key, name_words

_ENTITIES = {"customer", "client", "user", "patient", "subject", "account", "session", "household"}
_NAMING = {"no", "nr", "number", "code", "key", "name"}
_LABELLERS = {name_key(name) for name in ANNOTATOR_NAMES}
_NOT_EVENTS = {"birth", "birthday", "birthdate", "dob", "born"}
FEWEST_GROUPS, FEWEST_TIMES = 15, 20
LEAST_REPEATED, LARGEST_GROUP = 0.02, 0.2  # Shares of the rows.


def find_group(source: Source, found: Mapping[str, str], rows: Ints, labels: Labels) -> str | None:
    """Return the repeating id within which the labels of `rows` are most alike, if there is one.

    One with about a value for each class is passed over, as it would hold whole classes out.
    """
    codes, best = pd.factorize(labels)[0], dict[str, float]()
    for column in (name for name, kind in found.items() if _may_be_id(name, kind)):
        groups = Texts.of_ids(source.take(columns=[column]).columns[column]).codes()[rows]
        sizes = np.bincount(groups)
        count = np.count_nonzero(sizes)
        if not FEWEST_GROUPS <= count <= (1 - LEAST_REPEATED) * len(rows):
            continue
        order = np.argsort(groups, kind="stable")
        within = np.diff(groups[order]) == 0
        if labels.dtype == object:
            likeness = np.mean(np.diff(codes[order])[within] == 0)
            if likeness > 1 - LEAST_REPEATED and count < 5 * (codes.max() + 1):
                continue
        else:
            likeness = -np.abs(np.diff(np.argsort(np.argsort(labels))[order]))[within].mean()
        if sizes.max() <= LARGEST_GROUP * len(rows):
            best[column] = float(likeness)
    return max(best, key=best.__getitem__, default=None)


def _may_be_id(column: str, kind: str) -> bool:
    words = set(name_words(column))
    is_entity = (
        kind in (CATEGORY.name, NUMBER.name) and words - _NAMING and words - _NAMING <= _ENTITIES
    )
    is_labeller = name_key(column) in _LABELLERS
    return bool(kind == "id" or is_entity) and not (is_labeller or column.startswith(UNNAMED))


def find_time(dates: Mapping[str, Floats]) -> str | None:
    """Return the column of dates that says when each row came: the one most nearly in order."""

    def order(days: Floats) -> float:
        return float(abs(np.sign(np.diff(days[~np.isnan(days)])).mean()))

    usable = {
        name: order(days)
        for name, days in dates.items()
        if not _NOT_EVENTS & set(name_words(name))
        and np.isnan(days).mean() < 0.1
        and len(np.unique(days)) >= FEWEST_TIMES
    }
    return max(usable, key=usable.__getitem__, default=None)


def classes_recur(days: Floats, labels: Labels) -> bool:
    """Whether each class has rows in most fifths of the time, so that any can be held out."""
    fifths = np.argsort(np.argsort(days)) * 5 // len(days)
    return bool((pd.crosstab(fifths, labels) > 0).sum().min() >= 3)
