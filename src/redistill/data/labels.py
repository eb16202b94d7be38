"""Labels as they were typed, with the spellings of one class brought together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches

import numpy as np

from redistill.arrays import Bools, Floats, Ints, Labels
from redistill.errors import InputError
from redistill.tables.limits import MAX_CLASSES
from redistill.tables.names import counted, name_words, quoted
from redistill.tables.numbers import are_numbers, evident_mark, is_missing, parse_number
from redistill.tables.table import Table

# A leading zero marks a code, which is not the number without it.
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,24})([.,]\d{1,17})?")
_CLASS_WORDS = {"label", "labels", "class", "category", "code", "id"}
_FEW_CLASSES = 20


def are_amounts(cells: Sequence[str], column: str) -> bool:
    """Take numbers for a measurement, unless they repeat as the codes of classes do."""
    present = [cell.strip() for cell in cells if not is_missing(cell)]
    distinct = list(dict.fromkeys(present))
    sample = distinct[:: 1 + len(distinct) // 2000]
    if not are_numbers(sample) or any(re.fullmatch(r"0\d+", cell) for cell in sample):
        return False
    mark = evident_mark(sample) or "."
    values = np.unique([parse_number(cell, mark) for cell in distinct])
    values = values[np.isfinite(values)]
    if len(values) <= 2:
        return False
    if len(present) < 2 * len(values):
        return True
    if np.any(values % 1):
        return len(values) > 5
    are_codes = values[0] in (0, 1) and len(values) >= 0.95 * (values[-1] - values[0] + 1)
    is_named = name_words(column)[-1] in _CLASS_WORDS
    return not (len(values) <= _FEW_CLASSES or are_codes or is_named)


def merge_spellings(cells: Sequence[str], known: Sequence[str] = ()) -> tuple[Labels, list[str]]:
    """Return one spelling for each class, a `known` one if there is any, and a note of merges."""
    counts = Counter(cells)
    as_numbers = all(
        _PLAIN_NUMBER.fullmatch(cell.strip()) or is_missing(cell) for cell in (*counts, *known)
    )
    spellings: dict[object, list[str]] = {}
    for cell in counts:
        spellings.setdefault(_class_key(cell, as_numbers), []).append(cell)
    names = {_class_key(name, as_numbers): name for name in known}
    chosen, merges = {}, []
    for key, forms in spellings.items():
        best = min(forms, key=lambda form: (len(form) if as_numbers else -counts[form], form))
        name = names.get(key, _tidy(best))
        chosen.update(dict.fromkeys(forms, name))
        if len(forms) > 1 or name != _tidy(best):
            merges.append(f"{quoted(sorted(set(forms) - {name}), 3)} as {quoted([name])}")
    more = f"; and {len(merges) - 8:,} more" if len(merges) > 8 else ""
    note = f"Merged labels that differ only in spelling: {'; '.join(sorted(merges)[:8])}{more}."
    return np.array([chosen[cell] for cell in cells], dtype=object), [note] if merges else []


def merge_labels(cells: Sequence[str], known: Sequence[str] = ()) -> tuple[Labels, list[str]]:
    """Merge the spellings of each class, and leave an empty cell as no label."""
    is_filled = np.array([bool(cell.strip()) for cell in cells], dtype=bool)
    labels = np.full(len(cells), "", dtype=object)
    labels[is_filled], merges = merge_spellings([cell for cell in cells if cell.strip()], known)
    return labels, merges


def read_merges(pairs: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """Return the class that each OLD of `OLD=NEW` ends as. A name may hold an equals sign.

    >>> read_merges(["A=b", "b=x=1"], ["a", "b", "c", "x=1"])
    {'a': 'x=1', 'b': 'x=1'}
    """
    if not classes:
        raise InputError("--merge joins classes, but the label is read as a numeric target.")
    merges: dict[str, str] = {}
    for pair in map(str, pairs):
        cuts = ([pair[: at.start()], pair[at.end() :]] for at in re.finditer("=", pair))
        readings = [[merge_spellings([name], classes)[0][0] for name in cut] for cut in cuts]
        if not readings:
            raise InputError(f"--merge {pair} needs two classes, as OLD=NEW.")
        old, new = max(readings, key=lambda names: sum(name in classes for name in names))
        if unknown := [name for name in (old, new) if name not in classes]:
            near = get_close_matches(unknown[0], classes, n=20, cutoff=0)
            raise InputError(
                f"--merge {pair}: there is no class {quoted(unknown[:1])}. Name two of the "
                f"classes, the nearest of which are {quoted(near)}."
            )
        if merges.get(new, new) == old or merges.get(old, new) != new:
            raise InputError(f"--merge {pair} undoes itself or an earlier --merge. Leave it out.")
        new = merges.get(new, new)
        merges = {name: new if to == old else to for name, to in merges.items()} | {old: new}
    if len(classes) - len(merges) < 2:
        raise InputError("--merge would leave one class only. At least two are needed.")
    return merges


def has_label(labels: Labels) -> Bools:
    return labels != "" if labels.dtype == object else ~np.isnan(labels)


def checked_classes(labels: Iterable[str], place: str) -> list[str]:
    """Return the classes, if a model can be fitted to them. `place` names them in messages."""
    counts = Counter(labels)
    if len(counts) == 1:
        raise InputError(
            f"{place} has one class only, {quoted(counts)}. At least two are needed to learn from."
        )
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"{place} has {len(counts):,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check --label, or pass --task regression for a numeric target."
        )
    if len(counts) > max(_FEW_CLASSES, 0.9 * counts.total()):
        raise InputError(
            f"{place} has {len(counts):,} classes in {counted(counts.total(), 'row')}, so there "
            "is nothing to learn each from. Check --label, or pass --task regression for a "
            "numeric target."
        )
    return sorted(counts)


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip()


def _class_key(label: str, as_number: bool) -> object:
    if as_number and _PLAIN_NUMBER.fullmatch(label.strip()):
        # A comma may as well part thousands or a list of codes, so only ",0" is dropped.
        plain = re.sub(r",00?$", "", label.strip())
        return plain if "," in plain else Decimal(plain)
    folded = unicodedata.normalize("NFKC", label).casefold()
    return re.sub("[\u200b\ufeff]", "", folded).strip()


def full_stop_warnings(classes: Sequence[str]) -> list[str]:
    known = set(classes)
    stopped = [name for name in classes if name.endswith(".") and name[:-1] in known]
    return [
        f"Kept apart, though they differ from another class only by a full stop: "
        f"{quoted(stopped)}. If that is a slip, mend it in the data."
    ] * bool(stopped)


def read_confidence(table: Table, column: str, kept: Ints) -> Floats:
    """Return a chance or NaN for each row of the table. Only the rows `kept` must be sound."""
    cells, rows = np.unique(np.array(table.cells(column), object), return_inverse=True)
    values = np.array([_chance(cell.strip()) for cell in cells], np.float32)
    is_bad = np.array([bool(cell.strip()) for cell in cells]) & ~((values >= 0) & (values <= 1))
    if len(bad := kept[is_bad[rows[kept]]]):
        raise InputError(
            f"{table.name}, data row {bad[0] + 1}: the confidence in {column!r} is "
            f"{cells[rows[bad[0]]]!r}. Use a number from 0 to 1 or a percentage such as 85%, or "
            "leave the cell empty."
        )
    return values[rows]


def _chance(cell: str) -> float:
    number = parse_number(cell.removesuffix("%").strip().replace(",", "."), ".")
    return number / 100 if cell.endswith("%") else number
