"""The cells of every row: to search, and to show without going back to a streamed source."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redistill.arrays import Bools, Ints
from redistill.data.sources import Files
from redistill.inputs import NUMBER
from redistill.review.batches import ArrowBatches
from redistill.review.contents import Contents, shown_kinds
from redistill.runs.reopening import Reopened
from redistill.tables.table import cells_of, is_numeric

BATCH_ROWS = 2**17
_TEXT = pa.large_string()
MOST_WORDS = 64  # Each is one bit of an integer.


class Sheet:
    def __init__(self, run: Reopened) -> None:
        self._run, self._dataset, self._source = run, run.finder.dataset, run.draft.source
        self._kinds = shown_kinds(run)
        self._is_copied = isinstance(self._source, Files) and bool(self._kinds)
        self._vocabularies: list[pa.Array] = []  # The distinct words of each batch.
        self._batches = ArrowBatches(self._read(), on_disk=self._dataset.origin.streamed)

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
        return Contents.of(self._run, self._dataset.take(rows), self._kinds, table)

    def search(self, typed: str) -> Bools:
        """Mark the rows whose id, texts and categories hold every word, in either case."""
        words = pc.utf8_lower(typed).as_py().split()[:MOST_WORDS]
        pairs = zip(self._batches.each, self._vocabularies, strict=True)
        return np.concatenate([_matches(batch[0], known, words) for batch, known in pairs])

    def _read(self) -> Iterator[pa.RecordBatch]:
        """Yield each row's words as indices, and then the cells if the source is on the disk."""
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
            words = pc.utf8_split_whitespace(pc.utf8_lower(joined))
            coded = words.values.dictionary_encode()
            self._vocabularies.append(coded.dictionary)
            indices = pa.ListArray.from_arrays(words.offsets, coded.indices)
            columns = [indices, *(cells.values() if self._is_copied else ())]
            yield pa.record_batch(columns, [str(at) for at in range(len(columns))])


def _matches(rows: pa.ListArray, vocabulary: pa.Array, words: list[str]) -> Bools:
    """Search only the distinct words, which are far shorter than the texts. No row is empty."""
    every = 2 ** len(words) - 1
    bits = np.zeros(len(vocabulary), np.min_scalar_type(every))
    for at, word in enumerate(words):
        bits[pc.match_substring(vocabulary, word).to_numpy(zero_copy_only=False)] |= 1 << at
    found = np.bitwise_or.reduceat(bits.take(rows.values.to_numpy()), rows.offsets.to_numpy()[:-1])
    return np.asarray(found == every)
