"""Texts to sparse TF-IDF features of character n-grams: any language, and no download."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix
from redistill.inputs.protocol import Encoded, EncodeOptions
from redistill.inputs.vectors import side_by_side

MAX_WIDTH = 2**15
MAX_CHARACTERS = 10_000
_BUCKETS = 2**22
_LENGTHS = (1, 5)
_CHUNK = 2000
_MOST_TEXTS_TO_FIT = 50_000


@dataclass(frozen=True, eq=False)
class NgramEncoder:
    """N-grams are hashed into many buckets, and the commonest buckets become the features."""

    name: ClassVar[str] = "ngrams"

    buckets: Ints  # (n_features,), ascending
    idf: Floats  # (n_features,)

    @classmethod
    def fit(cls, columns: Sequence[Sequence[str]]) -> "NgramEncoder":
        texts = [text for column in columns for text in column]
        texts = texts[:: 1 + len(texts) // _MOST_TEXTS_TO_FIT]
        document_counts = np.zeros(_BUCKETS, dtype=np.int64)
        for start in range(0, len(texts), _CHUNK):
            counts = _counts(texts[start : start + _CHUNK])
            document_counts += np.bincount(counts.indices, minlength=_BUCKETS)
        # An n-gram that only one text holds says nothing of any other.
        shared = np.flatnonzero(document_counts >= 2)
        commonest = np.argsort(-document_counts[shared], kind="stable")[: MAX_WIDTH // len(columns)]
        buckets = np.sort(shared[commonest]) if len(shared) else np.zeros(1, dtype=np.int64)
        idf = 1 + np.log((1 + len(texts)) / (1 + document_counts[buckets]))
        return cls(buckets, idf.astype(np.float32))

    def state(self) -> dict[str, Any]:
        return {"buckets": self.buckets, "idf": self.idf}

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        total = sum(len(column) for column in columns)
        blocks, done = [], 0
        for column in columns:
            chunks = []
            for start in range(0, len(column), _CHUNK):
                chunks.append(self._weighted(_counts(column[start : start + _CHUNK])))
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

    def _weighted(self, counts: Matrix) -> Matrix:
        from sklearn.preprocessing import normalize

        # A search among the kept buckets, as slicing columns would cost time for every bucket.
        indices = np.searchsorted(self.buckets, counts.indices).clip(max=len(self.buckets) - 1)
        kept = self.buckets[indices] == counts.indices
        weights = (1 + np.log(counts.data[kept])) * self.idf[indices[kept]]
        row_starts = np.concatenate([[0], kept.cumsum()])[counts.indptr]
        shape = (counts.shape[0], len(self.buckets))
        return normalize(sparse.csr_matrix((weights, indices[kept], row_starts), shape), copy=False)


def _counts(texts: Sequence[str]) -> Matrix:
    from sklearn.feature_extraction.text import HashingVectorizer

    vectorizer = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=_LENGTHS,
        n_features=_BUCKETS,
        preprocessor=lambda text: unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold(),
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return vectorizer.transform(texts)
