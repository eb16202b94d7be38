"""The cells of every row: to search, and to show without going back to a streamed source."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Bools, Ints
from redistill.data.sources import Files
from redistill.inputs import NUMBER
from redistill.review.batches import Batches
from redistill.runs.contents import Contents, shown_kinds
from redistill.runs.reopening import Reopened
from redistill.tables.table import cells_of, is_numeric

BATCH_ROWS = 2**17
_TEXT = pa.large_string()
_SYNTAX = re.compile(r"[\\^$.|?*+()\[\]{}]")


class Sheet:
    def __init__(self, run: Reopened) -> None:
        self._run, self._dataset, self._source = run, run.finder.dataset, run.draft.source
        self._kinds = shown_kinds(run)
        self._is_copied = isinstance(self._source, Files) and bool(self._kinds)
        self._batches = Batches(self._read(), on_disk=self._dataset.origin.streamed)
        self._last: tuple[list[str], Bools] | None = None

    def contents(self, rows: Ints) -> Contents:
        """`rows` ascend."""
        table = None
        if self._source is not None and self._is_copied:
            parts = self._batches.take(rows)
            columns = {
                name: pa.array([cell for part in parts for cell in cells_of(part[at])], _TEXT)
                for at, name in enumerate(self._kinds, start=1)
            }
            table = replace(self._source.sample, columns=columns)
        return Contents(self._run, self._dataset.take(rows), self._kinds, table)

    def search(self, typed: str) -> Bools:
        """Mark the rows whose id, texts and categories hold every word, in either case."""
        words = sorted(pc.utf8_lower(typed).as_py().split(), key=len, reverse=True)
        last = self._last
        if last is None or last[0] != words:
            found = [_matches(batch[0], words) for batch in self._batches.each]
            last = self._last = words, np.concatenate(found)
        return last[1]

    def _read(self) -> Iterator[pa.RecordBatch]:
        """Yield what is searched, and after it the cells if the source is on the disk."""
        searched = [name for name, kind in self._kinds.items() if kind is not NUMBER]
        names = list(self._kinds) if self._is_copied else searched
        for start in range(0, len(self._dataset), BATCH_ROWS):
            some, cells = slice(start, start + BATCH_ROWS), {}
            if self._source is not None and names:
                cells = self._source.take(self._dataset.positions[some], names).columns
            parts = [self._dataset.ids[some].values, *(cells[n] for n in searched if n in cells)]
            texts = [part.cast(_TEXT).fill_null("") if is_numeric(part) else part for part in parts]
            joined = pc.binary_join_element_wise(
                *(text.cast(_TEXT) for text in texts), pa.scalar("\n", _TEXT)
            )
            columns = [pc.utf8_lower(joined), *(cells.values() if self._is_copied else ())]
            yield pa.record_batch(columns, [str(at) for at in range(len(columns))])


def _matches(texts: pa.Array, words: list[str]) -> Bools:
    """Look for each word among the rows that had those before it."""
    rows, found = np.arange(len(texts)), np.zeros(len(texts), dtype=bool)
    for word in words:
        among = texts if len(rows) == len(texts) else texts.take(rows)
        # Arrow finds a pattern faster than the same text.
        has = pc.match_substring_regex(among, _SYNTAX.sub(r"\\\g<0>", word))
        rows = rows[has.to_numpy(zero_copy_only=False)]
    found[rows] = True
    return found
