"""Sequences of text held in arrays, at a fifth of the memory of a list of strings."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Bools, Ints
from redistill.tables.table import cells_of

DIGEST_BYTES = 16
_UNPACKED_TOGETHER = 2**15


class Packed(Sequence[str]):
    """An index gives a string. A slice or an array of indices gives another such sequence."""

    def __init__(self, values: Any) -> None:
        self.values = values

    @abstractmethod
    def tolist(self) -> list[str]: ...

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.tolist() == list(other)

    __hash__ = None  # type: ignore[assignment]

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            row = range(len(self))[rows]
            return type(self)(self.values[row : row + 1]).tolist()[0]
        return type(self)(self.values[rows] if isinstance(rows, slice) else self._take(rows))

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _UNPACKED_TOGETHER):
            yield from self[start : start + _UNPACKED_TOGETHER].tolist()

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes)

    def _take(self, rows: Ints) -> Any:
        return self.values.take(np.asarray(rows, dtype=np.int64))


class Texts(Packed):
    """Over an Arrow array of text or of whole numbers.

    >>> list(Texts.of_ids(pa.array([" a", "", "c"]))), Texts.row_numbers(3)[-1]
    (['a', 'row 2', 'c'], '3')
    """

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(pa.array(texts, pa.large_string()))

    @classmethod
    def row_numbers(cls, count: int) -> Self:
        return cls(pa.array(np.arange(1, count + 1, dtype=np.min_scalar_type(count))))

    @classmethod
    def of_ids(cls, column: pa.Array) -> Self:
        """Name each row by its cell or, if that is empty, by its number."""
        if pa.types.is_integer(column.type) and not column.null_count:
            return cls(_as_numbers_if_same(column))
        cells = pa.array(cells_of(column)) if pa.types.is_floating(column.type) else column
        names = pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")
        is_empty = pc.equal(names, "")
        if is_empty.true_count:
            numbered = [f"row {row + 1}" for row in np.flatnonzero(is_empty)]
            names = pc.replace_with_mask(names, is_empty, pa.array(numbered, names.type))
        return cls(_as_numbers_if_same(names))

    def tolist(self) -> list[str]:
        return list(self.values.cast(pa.large_string()).to_pylist())

    def repeated(self) -> "Texts":
        """Return each text that occurs more than once, in the order of their first rows."""
        ordered = self.values.sort()
        repeats = ordered[1:].filter(pc.equal(ordered[1:], ordered[:-1]))
        return Texts(self.values.filter(pc.is_in(self.values, repeats.unique())).unique())

    def matching(self, text: str) -> Bools:
        return np.array(pc.equal(self.values.cast(pa.large_string()), text))

    def keys(self) -> Ints:
        """Hash each text, alike in every table."""
        coded = pc.dictionary_encode(self.values)
        names = np.array(coded.dictionary.cast(pa.large_string()).to_pylist(), dtype=object)
        return pd.util.hash_array(names, categorize=False).view(np.int64)[np.array(coded.indices)]

    def codes(self) -> Ints:
        """Number the distinct texts."""
        return np.array(pc.dictionary_encode(self.values).indices)


class Digests(Packed):
    """Hashes in hexadecimal, over an array of two big-endian words for each, which sorts alike.

    >>> Digests.joined([bytes(range(32))])[1]
    '101112131415161718191a1b1c1d1e1f'
    """

    @classmethod
    def joined(cls, blocks: Iterable[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(blocks), ">u8").reshape(-1, 2))

    @property
    def keys(self) -> Ints:
        """The first word of each, which is enough to tell rows apart."""
        return np.asarray(self.values[:, 0], dtype=np.uint64)

    def tolist(self) -> list[str]:
        return self.values.tobytes().hex(" ", DIGEST_BYTES).split()

    def _take(self, rows: Ints) -> Any:
        return self.values[rows]


def _as_numbers_if_same(names: pa.Array) -> pa.Array:
    try:
        numbers = names.cast(pa.uint32())
    except pa.ArrowInvalid:
        return names
    return numbers if numbers.cast(names.type).equals(names) else names
