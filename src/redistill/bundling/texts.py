"""Texts: from token ids to the run's features.

A graph cannot count n-grams of characters. So their part is learnt by a student, which is a
weighted sum of one vector for each token.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from redistill.arrays import Floats, Ints, Matrix
from redistill.bundling.steps import looked_up, single, unit_rows
from redistill.inputs.ngrams import Vocabulary
from redistill.inputs.onnx_graphs import Graph, Transformer
from redistill.inputs.pretrained import Weights, read_settings
from redistill.inputs.sentence_settings import SentenceSettings, pools_prompt
from redistill.inputs.text_networks import quartile_layers
from redistill.inputs.text_views import LAYERS_IN_VIEW, Projection, ViewsEncoder
from redistill.inputs.tokens import Splitter
from redistill.runs.bundled import Tokens

MOST_TOKENS, MOST_TEXTS, FEWEST_TEXTS = 6000, 30_000, 12_000
PENALTY = 0.03
FAR_BELOW = np.float32(-1e4)


@dataclass(frozen=True, eq=False)
class Bag:
    """The commonest tokens, each weighted by its rarity. A text's weights have length one."""

    places: Ints  # For each token of the vocabulary. Zero is for all that are left out.
    weights: Floats  # For each place.

    @classmethod
    def of(cls, ids: Sequence[Sequence[int]], vocabulary: int) -> "Bag":
        holders = np.bincount(np.concatenate([np.unique(one) for one in ids]), minlength=vocabulary)
        kept = np.argsort(-holders, kind="stable")[: min(MOST_TOKENS, np.count_nonzero(holders))]
        places = np.zeros(vocabulary, np.int32)
        places[kept] = np.arange(1, len(kept) + 1)
        return cls(places, single(np.r_[0, 1 + np.log(len(ids) / holders[kept])]))

    def rows(self, ids: Sequence[Sequence[int]]) -> Matrix:
        owners = np.repeat(np.arange(len(ids)), [len(one) for one in ids])
        places = self.places[np.concatenate(ids)]
        weights = self.weights[places]
        lengths = np.sqrt(np.bincount(owners, weights**2)).clip(1e-12)
        values = single(weights / lengths[owners])
        return sparse.csr_array((values, (owners, places)), (len(ids), len(self.weights)))

    def summed(self, graph: Graph, table: Floats, ids: str, mask: str) -> str:
        op, places = graph.op, graph.op("Gather", self.places, ids)
        weights = unit_rows(graph, op("Mul", op("Gather", self.weights, places), graph.cast(mask)))
        terms = op("MatMul", op("Unsqueeze", weights, [1]), looked_up(graph, table, places))
        return op("Flatten", terms)


def ridge(rows: Matrix, targets: Callable[[slice], Floats]) -> Floats:
    """Return the coefficients for targets that are made a block of rows at a time."""
    gram = single(rows.T @ rows)
    gram[np.diag_indices_from(gram)] += PENALTY + 1e-6 * gram.diagonal()
    blocks = (slice(start, start + 2048) for start in range(0, rows.shape[0], 2048))
    sums = sum(rows[block].T @ targets(block) for block in blocks)
    return scipy.linalg.solve(gram, single(sums), assume_a="pos", overwrite_a=True)


def with_parts(texts: Sequence[str], rng: np.random.Generator) -> tuple[list[str], Ints]:
    """Add runs of the texts' words, from which a student tells one token's part from another's.

    Return the row that each comes from too.
    """
    count = min(max(2 * len(texts), FEWEST_TEXTS), MOST_TEXTS, 10 * len(texts))
    rows, found = np.resize(np.arange(len(texts)), count), list(texts[:count])
    for row in rows[len(found) :]:
        words = texts[row].split()
        length = rng.integers(len(words) // 3, len(words) + 1) or 1
        start = rng.integers(max(len(words) - length, 0) + 1)
        found.append(" ".join(words[start : start + length]))
    return found, rows


def learnt_tokenizer(texts: Sequence[str]) -> Tokenizer:
    """Return one for a run that has none. It reads bytes, so it serves any language."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=MOST_TOKENS // 2, min_frequency=3, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def token_inputs(graph: Graph, name: str) -> tuple[str, str]:
    shape = ["n", f"{name}_tokens"]
    return graph.input(name, np.int64, shape), graph.input(f"{name}_mask", np.int64, shape)


class Views:
    """A `ViewsEncoder` in a graph."""

    def __init__(self, graph: Graph, encoder: ViewsEncoder) -> None:
        folder, prompt = encoder.model.folder, encoder.state()["prompt"]
        self._graph, self._settings = graph, SentenceSettings.read(folder)
        self._inner, self._weights = (
            quartile_layers(folder),
            Weights(encoder.model.weights, "bert."),
        )
        config = read_settings(folder / "config.json")
        self._network = Transformer(graph, config, self._weights, quantised=True, portable=True)
        self.tokens = Tokens.of(
            folder, prompt, self._settings.max_tokens, self._settings.lower_case
        )
        self._vocabulary = config["vocab_size"]
        skipped = (
            not pools_prompt(folder) and Splitter(folder, self._settings, prompt).prompt_tokens
        )
        self.is_portable = self._settings.pooling in (("mean",), ("cls",)) and not skipped

    def features(self, name: str, projection: Projection, texts: Sequence[str]) -> str:
        """`texts` teach the student."""
        graph, op, (ids, mask) = self._graph, self._graph.op, token_inputs(self._graph, name)
        split, cuts = len(projection.mean), np.cumsum(LAYERS_IN_VIEW[:-1])
        means, scales = (
            np.split(single(one), cuts * split // sum(LAYERS_IN_VIEW))
            for one in (projection.mean, projection.scale)
        )
        views = [
            unit_rows(graph, op("Mul", op("Sub", view, mean), scale))
            for view, mean, scale in zip(self._views(ids, mask), means, scales, strict=True)
        ]
        own = op("MatMul", op("Concat", *views, axis=1), graph.cast(projection.matrix[:split]))
        encoded, ngrams = self.tokens.ids(texts), Vocabulary(projection.buckets, projection.idf)
        bag, matrix = Bag.of(encoded, self._vocabulary), single(projection.matrix[split:])
        table = ridge(bag.rows(encoded), lambda rows: ngrams.weighted(texts[rows]) @ matrix)
        summed = op("Add", own, bag.summed(graph, table, ids, mask))
        return unit_rows(graph, op("Sub", summed, single(projection.offset)))

    def _views(self, ids: str, mask: str) -> list[str]:
        graph, op = self._graph, self._graph.op
        words, positions, types = (
            self._weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        places = op("Slice", positions + types[0], [0], op("Shape", ids, start=1))
        present = op("Unsqueeze", graph.cast(mask), [2])
        absent = op("Mul", op("Sub", np.float32(1), present), FAR_BELOW)
        embedded = op("Add", looked_up(graph, words, ids), places)
        layers = self._network.bert(embedded, op("Reshape", absent, [0, 1, 1, -1]))
        shares = op("Div", present, op("ReduceSum", present, [1]))
        means = [
            op("ReduceSum", op("Mul", layers[at], shares), [1], keepdims=0)
            for at in (*self._inner, -1)
        ]
        maxima = [
            op("ReduceMax", op("Add", layers[at], absent), axes=[1], keepdims=0)
            for at in (*self._inner, -1)
        ]
        is_mean = self._settings.pooling == ("mean",)
        own = means[-1] if is_mean else op("Gather", layers[-1], np.int64(0), axis=1)
        return [own, op("Concat", *means[:-1], axis=1), op("Concat", *maxima, axis=1)]
