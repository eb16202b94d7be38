"""Embeddings that the user made elsewhere, as a .npy file, an array or a column of lists."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.cells import Column
from redistill.inputs.protocol import ColumnEncoder, Encoded, EncodeOptions, InputKind, ModelChoice
from redistill.progress import Progress
from redistill.tables.formats import as_path
from redistill.tables.table import Table, is_text, is_vectors

COLUMN = "features"
_LIST_OF_NUMBERS = re.compile(r"\[[\d\s.,eE+\-\[\]]*\]")
_FLAT_LIST = re.compile(r"\[[\d\s.,eE+\-]*\]")
_LISTS_COMPARED = 50
_IN_MEMORY = "The array of features"
_ROWS_CHECKED_TOGETHER = 8192


class EmbeddingKind(InputKind):
    """Values are a float32 array of shape (n_samples, n_features)."""

    name, title, shown_as, is_rich = "embedding", "Embeddings", None, True

    def detect(self, column: Column) -> str | None:
        return "list" if all(map(_LIST_OF_NUMBERS.fullmatch, column.sample)) else None

    def digest(self, values: Floats, unreadable: dict[int, str], progress: Progress) -> Floats:
        return values

    def fit_encoder(self, columns: Sequence[Floats], choice: ModelChoice) -> ColumnEncoder:
        return EmbeddingEncoder(columns[0].shape[1])

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        return EmbeddingEncoder(state["width"])


@dataclass(frozen=True)
class EmbeddingEncoder:
    """Passes an array through, once its width is known to be right."""

    name: ClassVar[str] = "embedding"

    width: int

    def state(self) -> dict[str, Any]:
        return {"width": self.width}

    def encode(self, columns: Sequence[Floats], options: EncodeOptions) -> Encoded:
        (vectors,) = columns
        if vectors.shape[1] != self.width:
            raise InputError(
                f"These embeddings have {vectors.shape[1]} columns, but the run was fitted on "
                f"{self.width}. Make them with the same model."
            )
        return Encoded(np.asarray(vectors, dtype=np.float32))


def vector_width(table: Table, column: str) -> int:
    """Return the usual length of a column's lists of floats, or 0 if it holds anything else."""
    values = table.columns[column]
    if not (table.dialect.rules.finds_embeddings and (is_vectors(values) or is_text(values))):
        return 0
    if is_vectors(values):
        lengths = pc.list_value_length(values[:_LISTS_COMPARED]).drop_null().to_pylist()
    else:
        cells = [cell for cell in values[:_LISTS_COMPARED].to_pylist() if cell]
        if not all(map(_FLAT_LIST.fullmatch, cells)) or not any("." in cell for cell in cells):
            return 0
        lengths = [len(_numbers_in(cell)) for cell in cells]
    [(usual, count)] = Counter(lengths).most_common(1) or [(0, 0)]
    return usual if count > 0.9 * len(lengths) else 0


def column_vectors(table: Table, column: str) -> Floats:
    """Return a column of lists, which may be written as text, as (n_rows, width)."""
    values, width = table.columns[column], vector_width(table, column)
    if is_text(values):
        values = pa.array(map(_numbers_in, table.cells(column)), pa.large_list(pa.float64()))
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    if (odd := np.flatnonzero(lengths != width)).size:
        raise InputError(
            f"{table.name}, data row {odd[0] + 1}: {column!r} holds {lengths[odd[0]]:,} numbers, "
            f"where the other rows have {width:,}. Embed that row again, or remove it."
        )
    stored = values.flatten().to_numpy(zero_copy_only=False)
    return finite_vectors(stored.reshape(-1, width), table.name)


def _numbers_in(cell: str) -> Floats:
    """NumPy prints a list without commas."""
    try:
        return np.array(cell.strip("[] ").replace(",", " ").split(), dtype=np.float64)
    except ValueError:
        return np.empty(0)


def read_embeddings(features: Any, rows: int | None, table_name: str) -> Floats:
    """Return finite float32 vectors, one for each of the table's `rows` if that is given."""
    path, stored = as_path(features), open_embeddings(features, rows, table_name)
    return finite_vectors(stored, str(path or _IN_MEMORY), copy=True if path else None)


def open_embeddings(features: Any, rows: int | None, table_name: str) -> Any:
    """Return the array as it is stored, mapped if it is a file, without reading its numbers."""
    path = as_path(features)
    name = str(path or _IN_MEMORY)
    if hasattr(features, "toarray"):
        raise InputError(
            f"{name} is sparse. Pass its .toarray(), or give it to redistill.Classifier as it is."
        )
    try:
        stored = np.asarray(features) if path is None else np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{name} is not a complete array of numbers. Save one with numpy.save."
        ) from error
    if not isinstance(stored, np.ndarray):
        raise InputError(f"{name} is an archive of arrays. Save one of them with numpy.save.")
    if stored.ndim != 2 or stored.dtype.kind not in "biuf" or 0 in stored.shape:
        raise InputError(
            f"{name} has shape {stored.shape} and type {stored.dtype}. It must hold numbers, "
            "in one row for each example."
        )
    if rows not in (None, len(stored)):
        raise InputError(
            f"{name} has {len(stored):,} rows, but {table_name} has {rows:,} below its header. "
            "They must match row for row."
        )
    return stored


def finite_vectors(stored: Any, name: str, first: int = 0, *, copy: bool | None = True) -> Floats:
    """Return rows as float32. In messages, the first of them is row `first` + 1 of `name`."""
    with np.errstate(over="ignore"):
        vectors = np.array(stored, dtype=np.float32, order="C", copy=copy)
    for start in range(0, len(vectors), _ROWS_CHECKED_TOGETHER):
        is_finite = np.isfinite(vectors[start : start + _ROWS_CHECKED_TOGETHER]).all(axis=1)
        if not is_finite.all():
            raise InputError(
                f"{name}, row {first + start + is_finite.argmin() + 1} holds NaN or infinity. "
                "Embed that row again, or remove it and its label."
            )
    return vectors


EMBEDDING = EmbeddingKind()
