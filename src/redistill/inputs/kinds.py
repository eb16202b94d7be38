"""The kinds of input, and what is done with each alike: telling it, and hashing its rows."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from redistill.arrays import Ints
from redistill.errors import InputError
from redistill.inputs.categories import CATEGORY
from redistill.inputs.cells import CellReader, Column
from redistill.inputs.dates import DATE
from redistill.inputs.embeddings import EMBEDDING
from redistill.inputs.numbers import NUMBER
from redistill.inputs.pictures import PICTURE, holds_pictures
from redistill.inputs.protocol import InputKind
from redistill.inputs.texts import TEXT
from redistill.inputs.words import TOKENS
from redistill.progress import Progress
from redistill.tables.names import name_key, name_words
from redistill.tables.table import Table, is_bytes, is_vectors

# The first that knows a column takes it, and the last takes all that are left.
KINDS: tuple[InputKind, ...] = (
    PICTURE,
    DATE,
    NUMBER,
    EMBEDDING,
    TOKENS,
    TEXT,
    CATEGORY,
)
UNUSED = {
    "id": "Not used, as they look like ids",
    "empty": "Not used, as they are empty",
    "list": "Not used, as they hold lists (pass embeddings as --features)",
    "annotation": "Not used, as they are about the labelling",
    "bytes": "Not used, as they hold bytes that are not pictures",
    "soft labels": "Not used, as they hold a model's probabilities of the classes",
    "lost pictures": "Not used, as the pictures that they name are not found",
}

_ID_WORDS = {"id", "ids", "uid", "uuid", "guid"}
_HASH_LENGTH = 32


def kind_named(name: str) -> InputKind:
    for kind in KINDS:
        if kind.name == name:
            return kind
    raise InputError(f"The kind of input {name!r} is not known here. Upgrade redistill.")


def infer_kind(table: Table, name: str) -> str:
    """Return the name of a column's kind, or the key in `UNUSED` of why it has none."""
    if is_vectors(values := table.columns[name]):
        return "list"
    if is_bytes(values):
        return PICTURE.name if holds_pictures(values) else "bytes"
    column = Column(table, name)
    if column.is_empty:
        return "empty"
    kinds = (kind for kind in KINDS if kind.in_files or not is_named_as_id(name))
    return next(filter(None, (kind.detect(column) for kind in kinds)), "id")


def is_named_as_id(column: str) -> bool:
    words = name_words(column)
    return bool(_ID_WORDS & {words[0], words[-1]}) or words[-1] in ("userid", "rowid")


def row_hashes(
    inputs: Mapping[str, Any], kinds: Mapping[str, str], progress: Progress
) -> tuple[list[str], dict[int, str]]:
    """Hash each row's inputs, so that it is found again wherever it moves.

    Also return the reason for each row that cannot be read.
    """
    unreadable: dict[int, str] = {}
    scalars: list[Any] = []
    others: list[Any] = []
    for column in sorted(kinds, key=lambda column: (name_key(column), column)):
        digests = kind_named(kinds[column]).digest(inputs[column], unreadable, progress)
        (scalars if getattr(digests, "ndim", None) == 1 else others).append(digests)
    rows = zip(*([np.column_stack(scalars)] if scalars else []), *others, strict=True)
    return [hashlib.sha256(b"".join(row)).hexdigest()[:_HASH_LENGTH] for row in rows], unreadable


class ValueReader(CellReader):
    """Reads columns of one table. The `earlier` spellings, of training, settle what is in doubt."""

    def __init__(self, table: Table, positions: Ints, earlier: Mapping[str, str]) -> None:
        super().__init__(table, positions)
        self._earlier = earlier

    def read(self, column: str, kind: str, known_as: str | None = None) -> Any:
        return kind_named(kind).read(self, column, self._earlier.get(known_as or column))
