"""Texts as TF-IDF of hashed n-grams: an encoder by itself, or views beside a network's."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix
from redistill.inputs import tokens
from redistill.inputs.protocol import Encoded, EncodeOptions
from redistill.inputs.vectors import side_by_side

MAX_WIDTH = 2**15
MAX_CHARACTERS = 10_000
_BITS = 22
_LENGTHS = (1, 5)
_CHUNK = 2000
_MOST_TEXTS_TO_FIT = 50_000
_WORD = re.compile(r"\w+|[^\w\s]")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHARACTERS_TOGETHER = 2**17


@dataclass(frozen=True, eq=False)
class NgramEncoder:
    """The commonest buckets of character n-grams, for any language and with no download."""

    name: ClassVar[str] = "ngrams"

    buckets: Ints  # (n_features,), ascending
    idf: Floats  # (n_features,)

    @classmethod
    def fit(cls, columns: Sequence[Sequence[str]]) -> "NgramEncoder":
        texts = [text for column in columns for text in column]
        texts = texts[:: 1 + len(texts) // _MOST_TEXTS_TO_FIT]
        holders = np.zeros(1 << _BITS, dtype=np.int64)
        for start in range(0, len(texts), _CHUNK):
            counts = _counts(texts[start : start + _CHUNK])
            holders += np.bincount(counts.indices, minlength=len(holders))
        commonest = _commonest(holders)[: MAX_WIDTH // len(columns)]
        buckets = np.sort(commonest) if len(commonest) else np.zeros(1, dtype=np.int64)
        return cls(buckets, _idf(holders[buckets], len(texts)))

    def state(self) -> dict[str, Any]:
        return {"buckets": self.buckets, "idf": self.idf}

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        from sklearn.preprocessing import normalize

        total = sum(len(column) for column in columns)
        blocks, done = [], 0
        for column in columns:
            chunks = []
            for start in range(0, len(column), _CHUNK):
                counts = _counts(column[start : start + _CHUNK])
                chunks.append(normalize(_tf_idf(counts, self.buckets, self.idf), copy=False))
                done += chunks[-1].shape[0]
                options.progress("Counting n-grams", done, total)
            blocks.append(sparse.vstack(chunks, "csr"))
        cut_short = sum(len(text) > MAX_CHARACTERS for column in columns for text in column)
        note = (
            f"{cut_short:,} of {total:,} texts were cut short: n-grams are counted in the first "
            f"{MAX_CHARACTERS:,} characters."
        )
        return Encoded(
            side_by_side(blocks), cut_short=cut_short, notes=(note,) if cut_short else ()
        )


def _counts(texts: Sequence[str]) -> Matrix:
    from sklearn.feature_extraction.text import HashingVectorizer

    vectorizer = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=_LENGTHS,
        n_features=1 << _BITS,
        preprocessor=lambda text: unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold(),
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return vectorizer.transform(texts)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The commonest buckets of words and pairs of words, and of runs of two to five characters.

    Those from 2**22 up are of characters.
    """

    buckets: Ints  # (n_features,), ascending
    idf: Floats  # (n_features,)

    @classmethod
    def fit(cls, texts: Sequence[str], size: int) -> "Vocabulary":
        holders = np.zeros(2 << _BITS, np.int32)
        for counts in _counted(texts):
            np.add.at(holders, counts.indices, np.int32(1))
        commonest = _commonest(holders)
        # Runs of characters are far commoner than words, and would crowd them out.
        words = commonest[commonest < 1 << _BITS][: size // 2]
        buckets = np.sort(np.r_[words, commonest[commonest >= 1 << _BITS][: size - len(words)]])
        return cls(buckets.astype(np.int32), _idf(holders[buckets], len(texts)))

    @property
    def n_words(self) -> int:
        """The number of features of words, which come before those of characters."""
        return int(np.searchsorted(self.buckets, 1 << _BITS))

    def weighted(self, texts: Sequence[str]) -> Matrix:
        """Return (n_samples, n_features). In each row, words and characters have length one."""
        return sparse.vstack([self._weighted(counts) for counts in _counted(texts)], "csr")

    def _weighted(self, counts: Matrix) -> Matrix:
        weights = _tf_idf(counts, self.buckets, self.idf)
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        parts = 2 * rows + (self.buckets[weights.indices] >> _BITS)
        weights.data /= np.sqrt(np.bincount(parts, weights.data**2))[parts]
        return weights


def _commonest(holders: Ints) -> Ints:
    """Order the buckets by how many texts hold each. One that only one holds tells nothing."""
    shared = np.flatnonzero(holders > 1)
    return shared[np.argsort(-holders[shared], kind="stable")]


def _idf(holders: Ints, n_texts: int) -> Floats:
    return (1 + np.log((1 + n_texts) / (1 + holders))).astype(np.float32)


def _tf_idf(counts: Matrix, buckets: Ints, idf: Floats) -> Matrix:
    """Search among the kept buckets, as slicing columns would cost time for every bucket."""
    columns = np.searchsorted(buckets, counts.indices)
    kept = np.append(buckets, -1)[columns] == counts.indices
    weights = (1 + np.log(counts.data[kept])) * idf[columns[kept]]
    row_starts = np.concatenate([[0], kept.cumsum()])[counts.indptr]
    return sparse.csr_matrix((weights, columns[kept], row_starts), (counts.shape[0], len(buckets)))


def _counted(texts: Sequence[str]) -> Iterator[Matrix]:
    """Yield how often each text holds each bucket, for a few texts at a time to spare memory."""
    chunks = np.cumsum([len(text) + 1 for text in texts]) // _CHARACTERS_TOGETHER
    starts = [*np.unique(chunks, return_index=True)[1], len(texts)]
    for start, stop in pairwise(starts):
        yield _hashed_runs([text[: tokens.MAX_CHARACTERS] for text in texts[start:stop]])


def _hashed_runs(texts: Sequence[str]) -> Matrix:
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
