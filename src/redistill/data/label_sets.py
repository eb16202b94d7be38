"""Several labels in one cell. A row's set is kept as one text: its names, sorted and joined."""

import ast
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from redistill.arrays import Bools, Floats, Labels
from redistill.data.labels import merge_spellings
from redistill.tables.names import quoted

_USUAL_SEPARATORS = "|;,"


def names_in(label: str, separator: str) -> list[str]:
    """Split a set into its names.

    >>> names_in("joy, love,", ", "), names_in("", "|")
    (['joy', 'love'], [])
    """
    return [name.strip() for name in label.split(separator.strip() or separator) if name.strip()]


def joined(names: Iterable[str], separator: str) -> str:
    return separator.join(sorted(set(names)))


def as_marks(labels: Labels, names: Sequence[str], separator: str) -> Floats:
    """Return (rows, names) of 0 and 1, with NaN in a row that is None. Other names are ignored."""
    columns = {name: column for column, name in enumerate(names)}
    marks = np.zeros((len(labels), len(names)), np.float32)
    for row, label in enumerate(labels):
        if label is None:
            marks[row] = np.nan
        else:
            marks[row, [columns[n] for n in names_in(label, separator) if n in columns]] = 1
    return marks


def as_sets(marks: Bools | Floats, names: Sequence[str], separator: str) -> Labels:
    """Undo `as_marks`."""
    sets = (joined((names[at] for at in np.flatnonzero(row).tolist()), separator) for row in marks)
    return np.array(list(sets), dtype=object)


def lacking(label: str, other: str, separator: str) -> list[str]:
    """Return the names of the `other` set that `label` lacks."""
    return sorted(set(names_in(other, separator)) - set(names_in(label, separator)))


def listed(cell: str) -> list[str] | None:
    """Return the items of a cell that holds a list, as JSON or pandas writes one.

    >>> listed('["joy", 3]'), listed("['joy']"), listed("[joy]")
    (['joy', '3'], ['joy'], None)
    """
    if cell.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(item) for item in ast.literal_eval(cell)]
    return None


def merge_sets(
    cells: Sequence[str], separator: str, known: Sequence[str] = ()
) -> tuple[Labels, list[str]]:
    """Return each cell's set, with one spelling for each name, and a note of merges."""
    sets = [names_in(separator.join(_items(cell.strip())), separator) for cell in cells]
    spelt, merges = merge_spellings([name for names in sets for name in names], known)
    rest = iter(spelt)
    labels = [joined(islice(rest, len(names)), separator) for names in sets]
    return np.array(labels, dtype=object), merges


def separator_warnings(classes: Collection[str]) -> list[str]:
    """Notice classes that are lists, or other classes joined together."""
    if classes and all(listed(name) is not None for name in classes):
        return ["Each list of labels is taken as one class. To part them, pass --multi-label '|'."]
    known = set(classes)
    sets = [
        (separator, name)
        for separator in _USUAL_SEPARATORS
        for name in classes
        if len(names := names_in(name, separator)) > 1 and known.issuperset(names)
    ]
    if not sets:
        return []
    separator = Counter(separator for separator, _ in sets).most_common(1)[0][0]
    return [
        f"A label such as {quoted([sets[0][1]])} is taken as one class. If a row may have "
        f"several, pass --multi-label {separator!r}."
    ]


def _items(cell: str) -> list[str]:
    items = listed(cell)
    return [cell] if items is None else items
