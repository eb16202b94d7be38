"""A text seen in five ways at once, as one dense vector.

The views are a BERT's own embedding, the means of three inner layers over the tokens, the maxima
of those layers and the last, word n-grams and character n-grams. Each is scaled to a total variance
of one, and then by its weight. The features are the leading principal components of them all, found
on a sample.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import scipy
from scipy import sparse

from redistill.arrays import Floats, Ints, Matrix
from redistill.inputs.cache import content_key
from redistill.inputs.ngrams import Vocabulary
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import Encoded, EncodeOptions, ModelChoice
from redistill.inputs.sentences import SentenceEncoder
from redistill.inputs.vectors import total_variance, unit_rows

WEIGHTS = (0.225, 0.225, 0.3, 0.15, 0.1)  # Of the views, in that order.
WIDTH, SAMPLE_ROWS = 768, 3000
_LEAST_COLUMN_WIDTH = 256
_NGRAMS = 8192
_STORED = ("mean", "scale", "buckets", "idf", "matrix", "offset")
_LEAST_VARIANCE = 0.25  # A view that is empty for most texts must not blow the others up.
LAYERS_IN_VIEW = (1, 3, 4)
_ROWS_TOGETHER = 512


@dataclass(frozen=True, eq=False)
class Projection:
    """From one column's views to its features."""

    mean: Floats  # (n_outputs,): this and the next standardise the network's outputs.
    scale: Floats
    buckets: Ints  # (n_ngrams,)
    idf: Floats
    matrix: Floats  # (n_outputs + n_ngrams, width), float16
    offset: Floats  # (width,)

    def __call__(self, texts: Sequence[str], vectors: Floats) -> Floats:
        vocabulary, parts = Vocabulary(self.buckets, self.idf), []
        for start in range(0, len(texts), _ROWS_TOGETHER):
            rows = slice(start, start + _ROWS_TOGETHER)
            features = _standardised(vectors[rows], self.mean, self.scale) @ self._of_outputs
            ngrams = vocabulary.weighted(texts[rows])
            used, columns = np.unique(ngrams.indices, return_inverse=True)
            ngrams = sparse.csr_array(
                (ngrams.data, columns, ngrams.indptr), (len(features), len(used))
            )
            features += ngrams @ self.matrix[len(self.mean) :][used].astype(np.float32)
            # The sample's own rows keep more of their length than later rows do.
            parts.append(unit_rows(features - self.offset))
        return np.concatenate(parts)

    @cached_property
    def _of_outputs(self) -> Floats:
        return self.matrix[: len(self.mean)].astype(np.float32)


@dataclass(frozen=True, eq=False)
class ViewsEncoder:
    """One unit vector for each text, and the columns' vectors side by side."""

    name: ClassVar[str] = "text"

    sentences: SentenceEncoder
    projections: list[Projection]

    @classmethod
    def fit(
        cls, sentences: SentenceEncoder, columns: Sequence[Sequence[str]], choice: ModelChoice
    ) -> "ViewsEncoder":
        width, projections = max(WIDTH // len(columns), _LEAST_COLUMN_WIDTH), []
        options = EncodeOptions(
            lambda _, done, total: choice.progress("Encoding a sample of texts", done, total)
        )
        for column in columns:
            texts = _sample(column)
            vectors = sentences.encode_through([lambda _, vectors: vectors], [texts], options)
            choice.notes.extend(vectors.notes[: len(vectors.notes) - bool(vectors.cut_short)])
            projections.append(_fit_projection(texts, vectors.features, width))
        return cls(sentences, projections)

    @classmethod
    def load(cls, state: dict[str, Any], copy: str | None, device: str | None) -> "ViewsEncoder":
        projections = [Projection(*(one[key] for key in _STORED)) for one in state["projections"]]
        return cls(SentenceEncoder.load(state, copy, device), projections)

    @property
    def model(self) -> Pretrained:
        return self.sentences.model

    def state(self) -> dict[str, Any]:
        projections = [{key: getattr(one, key) for key in _STORED} for one in self.projections]
        return self.sentences.state() | {"projections": projections}

    def published(self, columns: Sequence[Sequence[str]]) -> Floats:
        """Return only the network's own embedding, where texts of one meaning lie near."""

        def first_view(_: Sequence[str], vectors: Floats) -> Floats:
            return unit_rows(_split(vectors)[0].astype(np.float32))

        finishers = [first_view] * len(columns)
        return self.sentences.encode_through(finishers, columns, EncodeOptions()).features

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        embeddings: list[list[Floats]] = [[] for _ in columns]

        def finish(column: int, texts: Sequence[str], vectors: Floats) -> Floats:
            embeddings[column].append(_embedding(vectors))
            return self.projections[column](texts, vectors)

        finishers = [partial(finish, column) for column in range(len(columns))]
        encoded = self.sentences.encode_through(finishers, columns, options)
        return replace(encoded, embedding=np.hstack([np.vstack(one) for one in embeddings]))


def _embedding(vectors: Floats) -> Floats:
    """Return the mean direction of the network's own embedding and its inner layers' means.

    The features keep only what varies in the fitted texts, so a foreign text looks usual there.
    """
    layers = np.split(vectors, sum(LAYERS_IN_VIEW), axis=1)[: sum(LAYERS_IN_VIEW[:2])]
    return unit_rows(np.sum([unit_rows(layer.astype(np.float32)) for layer in layers], axis=0))


def _sample(column: Sequence[str]) -> list[str]:
    """Return distinct texts in a fixed random order, whatever the order of the file."""
    return heapq.nsmallest(
        SAMPLE_ROWS, set(column), key=lambda text: content_key(text.encode(errors="replace"))
    )


def _standardised(vectors: Floats, mean: Floats, scale: Floats) -> Floats:
    """Each view's rows get length one, so that no odd text stands far from all the rest."""
    outputs = (vectors - mean) * scale
    for view in _split(outputs):
        view[:] = unit_rows(view)
    return outputs


def _split(outputs: Floats) -> list[Floats]:
    width = outputs.shape[1] // sum(LAYERS_IN_VIEW)
    return np.split(outputs, width * np.cumsum(LAYERS_IN_VIEW[:-1]), axis=1)


def _fit_projection(texts: Sequence[str], vectors: Floats, width: int) -> Projection:
    mean, spread = vectors.mean(axis=0, dtype=np.float32), vectors.std(axis=0, dtype=np.float32)
    scale = 1 / (spread + 0.01 * spread.mean() + 1e-6)
    vocabulary = Vocabulary.fit(texts, _NGRAMS)
    ngrams, words = vocabulary.weighted(texts), vocabulary.n_words
    views = [*_split(_standardised(vectors, mean, scale)), ngrams[:, :words], ngrams[:, words:]]
    del ngrams
    means = [np.asarray(view.mean(axis=0)).ravel() for view in views]
    variances = np.array([max(total_variance(view), _LEAST_VARIANCE) for view in views])
    factors = (np.array(WEIGHTS) / variances).astype(np.float32)
    gram = np.zeros((len(texts), len(texts)), np.float32)
    for view, factor in zip(views, factors, strict=True):
        gram += _gram(view * np.sqrt(factor))
    dual = _principal_dual(gram, width)
    del gram
    matrix = np.vstack(
        [
            (factor * (view.T @ dual)).astype(np.float16)
            for view, factor in zip(views, factors, strict=True)
        ]
    )
    offset = np.concatenate(means) @ matrix.astype(np.float32)
    return Projection(mean, scale, vocabulary.buckets, vocabulary.idf, matrix, offset)


def _gram(view: Matrix) -> Floats:
    """Return the inner products of the centred rows."""
    gram = np.zeros((view.shape[0],) * 2, np.float32)
    for start in range(0, view.shape[1], 2048):
        block = view[:, start : start + 2048]
        block = block.toarray() if sparse.issparse(block) else block
        block = block - block.mean(axis=0)
        gram += block @ block.T
    return gram


def _principal_dual(gram: Floats, width: int) -> Floats:
    """Return A, for which Xᵀ A is an orthonormal basis of X's leading components, largest first.

    Two steps of subspace iteration find them well enough, in a fraction of a full solve's time.
    """
    basis: Floats = np.eye(len(gram), dtype=np.float32)
    if len(gram) > width:
        basis = np.random.default_rng(0).standard_normal((len(gram), width), np.float32)
        for _ in range(2):
            basis = scipy.linalg.qr(gram @ basis, mode="economic", check_finite=False)[0]
    variances, rotation = scipy.linalg.eigh(basis.T @ (gram @ basis), driver="evd")
    kept = np.flatnonzero(variances > 1e-5 * max(variances[-1], 1))[::-1]
    if not len(kept):  # Every text is the same.
        return np.zeros((len(gram), 1), np.float32)
    dual = basis @ (rotation[:, kept] / np.sqrt(variances[kept]))
    return dual - dual.mean(axis=0)
