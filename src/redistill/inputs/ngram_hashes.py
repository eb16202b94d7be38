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
    def fit(cls, counts: Matrix, size: int) -> "Vocabulary":
        buckets, texts = np.unique(counts.indices, return_counts=True)
        # An n-gram that only one text holds says nothing of any other.
        kept = np.sort(np.argsort(-texts, kind="stable")[: min(size, np.count_nonzero(texts > 1))])
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + texts[kept]))
        return cls(buckets[kept].astype(np.int32), idf.astype(np.float32))

    def weighted(self, counts: Matrix) -> Matrix:
        """Return (n_samples, n_features). In each row, words and characters have length one."""
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        columns = np.searchsorted(self.buckets, counts.indices)
        kept = np.append(self.buckets, -1)[columns] == counts.indices
        rows, columns = rows[kept], columns[kept]
        values = (1 + np.log(counts.data[kept])) * self.idf[columns]
        parts = 2 * rows + (self.buckets[columns] >> _BITS)
        values /= np.sqrt(np.bincount(parts, values**2))[parts]
        return sparse.csr_matrix((values, (rows, columns)), (counts.shape[0], len(self.buckets)))


def count_ngrams(texts: Sequence[str]) -> Matrix:
    """Return how often each text holds each bucket."""
    chunks = np.cumsum([len(text) + 1 for text in texts]) // _CHARACTERS_TOGETHER
    starts = [*np.unique(chunks, return_index=True)[1], len(texts)]
    return sparse.vstack([_counts(texts[a:b]) for a, b in pairwise(starts)], "csr")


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
