"""Words, pairs of words and runs of two to five characters, hashed and weighted by TF-IDF."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix
from redistill.inputs.tokens import MAX_CHARACTERS

_WORD = re.compile(r"\w+|[^\w\s]")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BITS = 22
_CHARACTERS_TOGETHER = 2**17


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The commonest hash buckets. Those from 2**22 up are of characters, and the rest of words."""

    buckets: Ints  # (n_features,), ascending
    idf: Floats  # (n_features,)

    @classmethod
    def fit(cls, texts: Sequence[str], size: int) -> "Vocabulary":
        holders = np.zeros(2 << _BITS, np.int32)
        for counts in _counted(texts):
            np.add.at(holders, counts.indices, np.int32(1))
        # An n-gram that only one text holds says nothing of any other.
        shared = np.flatnonzero(holders > 1)
        commonest = shared[np.argsort(-holders[shared], kind="stable")]
        # Runs of characters are far commoner than words, and would crowd them out.
        words = commonest[commonest < 1 << _BITS][: size // 2]
        buckets = np.sort(np.r_[words, commonest[commonest >= 1 << _BITS][: size - len(words)]])
        idf = 1 + np.log((1 + len(texts)) / (1 + holders[buckets]))
        return cls(buckets.astype(np.int32), idf.astype(np.float32))

    @property
    def n_words(self) -> int:
        """The number of features of words, which come before those of characters."""
        return int(np.searchsorted(self.buckets, 1 << _BITS))

    def weighted(self, texts: Sequence[str]) -> Matrix:
        """Return (n_samples, n_features). In each row, words and characters have length one."""
        return sparse.vstack([self._weighted(counts) for counts in _counted(texts)], "csr")

    def _weighted(self, counts: Matrix) -> Matrix:
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        columns = np.searchsorted(self.buckets, counts.indices)
        kept = np.append(self.buckets, -1)[columns] == counts.indices
        rows, columns = rows[kept], columns[kept]
        values = (1 + np.log(counts.data[kept])) * self.idf[columns]
        parts = 2 * rows + (self.buckets[columns] >> _BITS)
        values /= np.sqrt(np.bincount(parts, values**2))[parts]
        return sparse.csr_matrix((values, (rows, columns)), (counts.shape[0], len(self.buckets)))


def _counted(texts: Sequence[str]) -> Iterator[Matrix]:
    """Yield how often each text holds each bucket, for a few texts at a time to spare memory."""
    chunks = np.cumsum([len(text) + 1 for text in texts]) // _CHARACTERS_TOGETHER
    starts = [*np.unique(chunks, return_index=True)[1], len(texts)]
    for start, stop in pairwise(starts):
        yield _counts([text[:MAX_CHARACTERS] for text in texts[start:stop]])


def _counts(texts: Sequence[str]) -> Matrix:
    plain = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    words = [_WORD.findall(text) for text in plain]
    word_codes = np.fromiter(
        (zlib.crc32(word.encode(errors="replace")) for word in chain(*words)), np.uint64
    )
    spaced = [f" {' '.join(text.split())} " for text in plain]
    characters = np.frombuffer("".join(spaced).encode("utf-32-le", "replace"), "<u4")
    keys = np.concatenate(
        [
            *_runs(word_codes, list(map(len, words)), range(1, 3), 0),
            *_runs(characters.astype(np.uint64), list(map(len, spaced)), range(2, 6), 1 << _BITS),
        ]
    )
    keys, counts = np.unique(keys, return_counts=True)
    places = np.divmod(keys, 2 << _BITS)
    return sparse.csr_matrix((counts.astype(np.float32), places), (len(texts), 2 << _BITS))


def _runs(codes: Ints, sizes: list[int], lengths: range, first_bucket: int) -> Iterator[Ints]:
    """Yield the row and bucket, as one number, of each run of codes that lies within one text."""
    rows = np.repeat(np.arange(len(sizes)), sizes)
    hashes = np.ones(len(codes) + 1, np.uint64)
    for length in range(1, lengths.stop):
        hashes = (hashes[:-1] ^ codes[length - 1 :]) * _MULTIPLIER
        if length in lengths:
            inside = rows[: len(hashes)] == rows[length - 1 :]
            buckets = (hashes[inside] >> np.uint64(64 - _BITS)).astype(np.int64)
            yield rows[: len(hashes)][inside] * (2 << _BITS) + first_bucket + buckets
