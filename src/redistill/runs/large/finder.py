"""Finding rows again among millions, through one sorted array in place of dictionaries."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints
from redistill.data.large import Digests
from redistill.runs.checks.row_keys import RowFinder


class SortedFinder(RowFinder):
    """Gives the keys that `RowFinder` gives, for a dataset whose hashes are `Digests`."""

    def draw(self, positions: Ints, seed: int) -> Floats:
        words, order = self._words, self._order
        places = np.arange(len(order))
        is_first = np.r_[True, (words[order[1:]] != words[order[:-1]]).any(axis=1)]
        copies = np.empty(len(order), np.uint64)
        copies[order] = places - np.maximum.accumulate(places * is_first)
        rows = np.searchsorted(self.dataset.positions, positions)
        mixed = pd.util.hash_array(words[rows, 0] ^ pd.util.hash_array(copies[rows] << 32 | seed))
        return np.asarray(mixed / 2**64)

    def _index(self) -> None:
        assert isinstance(self.dataset.hashes, Digests)
        self._words = words = self.dataset.hashes.values
        order = np.lexsort((pd.factorize(self._given, sort=True)[0], words[:, 1], words[:, 0]))
        self._order = order.astype(np.min_scalar_type(len(order)))

    def _row_at(self, position: int | None) -> int | None:
        if not isinstance(position, int | np.integer):
            return None
        positions = self.dataset.positions
        row = bisect_left(positions, position)
        return row if row < len(positions) and positions[row] == position else None

    def _rows_with(self, content: str) -> Sequence[int]:
        def content_of(row: int) -> str:
            return str(self._words[row].tobytes().hex())

        start = bisect_left(self._order, str(content), key=content_of)
        return self._order[
            start : bisect_right(self._order, str(content), start, key=content_of)
        ].tolist()

    def _copy_of(self, row: int) -> int:
        return self._rows_with(self.dataset.hashes[row]).index(row)
