"""The column in which a labeller says how sure it was."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.inputs import NUMBER
from redistill.tables.names import name_words
from redistill.tables.numbers import parse_number
from redistill.tables.table import Table

_WORDS = {"confidence", "conf", "certainty", "logprob", "logprobs"}
_WEAK_WORDS = {"score", "prob", "probability", "proba"}
_OF_LABELLERS = {"label", "llm", "gpt", "model", "pred", "predicted", "prediction", "annotator"}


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


def confidence_warnings(inputs: Mapping[str, Any], kinds: Mapping[str, str]) -> list[str]:
    def looks_like_one(column: str) -> bool:
        words, values = set(name_words(column)), inputs[column]
        is_weak = words & _WEAK_WORDS and (words & _OF_LABELLERS or len(words) == 1)
        return bool(words & _WORDS or (is_weak and not ((values < 0) | (values > 1)).any()))

    return [
        f"The column {column!r} looks like the labeller's confidence, and is being used as an "
        f"input that new rows must have too. If it is one, pass --label-confidence {column!r}."
        for column, kind in kinds.items()
        if kind == NUMBER.name and looks_like_one(column)
    ]


def _chance(cell: str) -> float:
    number = parse_number(cell.removesuffix("%").strip().replace(",", "."), ".")
    return number / 100 if cell.endswith("%") else number
