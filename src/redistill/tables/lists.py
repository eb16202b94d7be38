"""Cells that hold lists."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from redistill.spans import Sentence
from redistill.tables.table import cell_text

_PRINTED_ITEM = r"""'[^']*+'|"[^"]*+"|[\w.+-]++"""
_PRINTED_ARRAY = re.compile(rf"\[(?:\s*+(?:{_PRINTED_ITEM}))++\s*\]")


def listed(cell: str) -> list[Any] | None:
    """Return the items of a cell that holds a list, as JSON, Python or NumPy writes one.

    >>> listed('["joy", 3]'), listed("['joy' 'awe']"), listed("[0. 1.]"), listed("[joy]")
    (['joy', 3], ['joy', 'awe'], [0.0, 1.0], None)
    """
    if not cell.startswith("["):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell))
    if _PRINTED_ARRAY.fullmatch(cell):
        cell = f"[{', '.join(re.findall(_PRINTED_ITEM, cell))}]"
    return literal_list(cell)


def literal_list(cell: str) -> list[Any] | None:
    if cell.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(ast.literal_eval(cell))
    return None


def sentence_in(cell: str) -> Sentence:
    """A list is of tokens as they stand. Any other cell is a text, which is parted here."""
    items = listed(cell)
    if items and all(isinstance(one, str) for one in items):
        return Sentence.of_tokens(map(cell_text, items))
    return Sentence.of_text("" if cell == "[]" else cell)
