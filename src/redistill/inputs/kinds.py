"""Telling what a column holds, from its cells and its name."""

import re
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from redistill.arrays import Floats
from redistill.inputs.picture_files import has_picture_suffix, is_file, picture_path
from redistill.tables.dates import are_dates, are_serials
from redistill.tables.names import TEXT_NAMES, UNNAMED, name_words
from redistill.tables.numbers import are_numbers, is_missing, parse_number
from redistill.tables.table import Table, is_numeric

INPUT_KINDS = ("text", "image", "number", "date", "category")

_ID_WORDS = {"id", "ids", "uid", "uuid", "guid"}
# These name an id only if the values agree: there are musical keys and refractive indices.
_WEAK_ID_WORDS = {"index", "idx", "key", "row", "no", "nr", "num", "number", "#", "ref", "code"}
_TIME_WORDS = {"year", "time", "timestamp", "date", "epoch", "at"}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "at"}
_LIST_OF_NUMBERS = re.compile(r"\[[\d\s.,eE+\-\[\]]*\]")
_MANY_SENTENCES = 30


def infer_kind(table: Table, column: str) -> str:
    """Return one of `INPUT_KINDS`, or why the column is none: id, empty, list or lost pictures."""
    values = table.columns[column]
    sample = table.sample(column, 200)
    if all(map(is_missing, sample)) and len(pc.unique(values)) <= 1:
        return "empty"
    if sum(map(has_picture_suffix, sample)) > 0.8 * len(sample):
        folder = table.path.parent if table.path else Path.cwd()
        is_found = any(is_file(picture_path(cell, folder)) for cell in sample)
        return "image" if is_found else "lost pictures"
    if is_named_as_id(column):
        return "id"
    if name_words(column)[-1] in _DATE_WORDS and are_serials(sample):
        return "date"
    distinct, filled = _distinct_and_filled(table, column)
    if is_numeric(values) or are_numbers(sample):
        return _kind_of_numbers(table, column, sample, distinct, filled)
    if are_dates(sample):
        return "date"
    if sample and all(map(_LIST_OF_NUMBERS.fullmatch, sample)):
        return "list"
    return _kind_of_words(column, sample, distinct, filled)


def is_named_as_id(column: str) -> bool:
    words = name_words(column)
    return bool(_ID_WORDS & {words[0], words[-1]}) or words[-1] in ("userid", "rowid")


def _distinct_and_filled(table: Table, column: str) -> tuple[int, int]:
    values = table.columns[column]
    filled = values.drop_null() if is_numeric(values) else values.filter(pc.not_equal(values, ""))
    return len(pc.unique(filled)), len(filled)


def _kind_of_numbers(
    table: Table, column: str, sample: list[str], distinct: int, filled: int
) -> str:
    if not all(re.fullmatch(r"\d+(\.0)?", cell) for cell in sample):
        return "number"
    words = set(name_words(column))
    is_padded = len(set(map(len, sample))) == 1 and any(re.match(r"0\d{3}", c) for c in sample)
    if distinct < 0.98 * filled or filled < len(table) / 2 or words & _TIME_WORDS:
        return "category" if is_padded else "number"
    is_named = column.startswith(UNNAMED) or name_words(column)[-1] in _WEAK_ID_WORDS
    is_account_number = len(set(map(len, sample))) == 1 and len(sample[0]) >= 9 and filled >= 20
    if is_named or is_padded or is_account_number:
        return "id"
    whole = np.array([parse_number(cell, ".") for cell in table.cells(column)])
    return "id" if _were_handed_out(whole[np.isfinite(whole)]) else "number"


def _were_handed_out(whole: Floats) -> bool:
    """Tell serial numbers from measurements, which would coincide far more often by chance."""
    count = len(whole)
    if count >= 3 and np.array_equal(whole, whole[0] + np.arange(count)):
        return True
    low, high = np.quantile(whole, [0.05, 0.95])
    expected_repeats = (0.9 * count) ** 2 / (2 * (high - low + 1))
    return bool(expected_repeats > 8 + 3 * (count - len(np.unique(whole))))


def _kind_of_words(column: str, sample: list[str], distinct: int, filled: int) -> str:
    if not sample:
        return "empty"
    words = float(np.mean([_word_count(cell) for cell in sample]))
    is_varied = distinct > filled / 2
    name = name_words(column)[-1]
    if name == "text" or (name in TEXT_NAMES and (is_varied or words >= 3)):
        return "text"
    is_code = sum(any(map(str.isdigit, cell)) for cell in sample) > 0.9 * len(sample)
    if words < 1.2 or (words < 2.2 and is_code):
        is_unique = distinct >= 0.9 * filled and (filled >= 20 or (is_code and filled >= 3))
        return "id" if is_unique else "category"
    if (is_varied and (words >= 3 or filled >= 20)) or (words >= 4 and distinct > _MANY_SENTENCES):
        return "text"
    return "text" if words >= 6 else "category"


def _word_count(cell: str) -> float:
    """Count two characters as a word in scripts that are written without spaces."""
    start = cell[:300]
    return len(start.split()) + len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]", start)) / 2
