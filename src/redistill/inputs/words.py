"""Sentences whose tokens are tagged: a row of features for each token."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from redistill.arrays import Floats, evenly
from redistill.inputs.cache import VectorCache, content_key
from redistill.inputs.cells import CellReader, Column, clean_text
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import Encoded, EncodeOptions, InputKind, ModelChoice
from redistill.inputs.texts import is_english_prose, sample_of_words
from redistill.inputs.vectors import unit_rows
from redistill.inputs.word_networks import LAYOUT, WordNetwork
from redistill.parallel import blocks
from redistill.progress import Progress
from redistill.records import ItemFeatures, Records
from redistill.spans import Sentence
from redistill.tables.lists import sentence_in
from redistill.tables.table import cell_text

DEFAULT_MODEL, MULTILINGUAL_MODEL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
MOST_PIECES_A_WORD = 1.7  # English takes 1.1 to 1.4, and other languages about two or more.
SAMPLE_SENTENCES, SENTENCES_TOGETHER = 1000, 512


class TokensKind(InputKind):
    """Values are a list of `Sentence`. No column is taken for one but that which tags belong to."""

    name, title, shown_as, is_rich = "tokens", "Tokens", "text", True

    def detect(self, column: Column) -> None:
        return None

    def read(self, cells: CellReader, column: str, spelling: str | None) -> list[Sentence]:
        return self.from_items(cells.table.cells(column))

    def from_items(self, items: Sequence[Any]) -> list[Sentence]:
        return [sentence_in(cell_text(item)) for item in items]

    def digest(self, values: Any, unreadable: dict[int, str], progress: Progress) -> Iterable[Any]:
        return (hashlib.sha256(_plain(sentence)).digest() for sentence in values)

    def takes_model(self, name: str) -> bool:
        return True

    def fit_encoder(self, columns: Sequence[Any], choice: ModelChoice) -> "WordEncoder":
        network = WordNetwork(Pretrained(LAYOUT, choice.name or DEFAULT_MODEL))
        sample = [columns[0][at] for at in evenly(len(columns[0]), SAMPLE_SENTENCES)]
        if choice.name is None and not _is_english(sample, network):
            network = WordNetwork(Pretrained(LAYOUT, MULTILINGUAL_MODEL))
            choice.notes.append("The words are not English, so a multilingual encoder reads them.")
        vectors = _vectors(network, sample, EncodeOptions(choice.progress))
        spread = np.maximum(vectors.std(axis=0), 1e-4) * np.float32(network.width**0.5)
        return WordEncoder(network, vectors.mean(axis=0), 1 / spread)

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> "WordEncoder":
        network = WordNetwork(Pretrained.from_state(LAYOUT, state, choice.name))
        return WordEncoder(network, state["mean"], state["scale"])


@dataclass(frozen=True, eq=False)
class WordEncoder:
    """Standardised vectors of words. Sentences are compared by the mean of theirs."""

    name: ClassVar[str] = "words"

    network: WordNetwork
    mean: Floats
    scale: Floats

    @property
    def model(self) -> Pretrained:
        return self.network.model

    def state(self) -> dict[str, Any]:
        return self.model.state() | {"mean": self.mean, "scale": self.scale}

    def encode(self, columns: Sequence[Sequence[Sentence]], options: EncodeOptions) -> Encoded:
        [sentences] = columns
        records = Records.of(sentence.bounds for sentence in sentences)
        matrix = _vectors(self.network, sentences, options)
        matrix -= self.mean
        matrix *= self.scale
        sums = np.stack([own.sum(axis=0) for own in records.split(matrix)])
        return Encoded(unit_rows(sums), items=ItemFeatures(records, matrix, sentences))


def _plain(sentence: Sentence) -> bytes:
    return clean_text(" ".join(sentence.words)).encode()


def _vectors(network: WordNetwork, sentences: Sequence[Sentence], how: EncodeOptions) -> Floats:
    cache = VectorCache(network.model.digest if how.cache else None, "<f2")
    keys = [content_key(" ".join(sentence.words).encode()) for sentence in sentences]
    found, words = (
        cache.get(keys),
        {key: one.words for key, one in zip(keys, sentences, strict=True)},
    )
    waiting = sorted(words.keys() - found.keys(), key=lambda key: (len(words[key]), key))
    for block in blocks(len(waiting), SENTENCES_TOGETHER):
        how.progress("Encoding sentences", len(found), len(words))
        read = network.vectors([words[key] for key in waiting[block]])
        read = [own.astype(cache.dtype).ravel() for own in read]
        cache.put(waiting[block], read)
        found.update(zip(waiting[block], read, strict=True))
    how.progress("Encoding sentences", len(words), len(words))
    return np.concatenate([found[key] for key in keys], dtype=np.float32).reshape(-1, network.width)


def _is_english(sentences: Sequence[Sentence], network: WordNetwork) -> bool:
    words = [word.lower() for own in sentences for word in own.words if word.isalpha()][:5000]
    pieces = (len(network.pieces.tokenizer.encode(f" {word}").ids) - 2 for word in words or "a")
    return fmean(pieces) <= MOST_PIECES_A_WORD or is_english_prose(sample_of_words(sentences))


TOKENS = TokensKind()
