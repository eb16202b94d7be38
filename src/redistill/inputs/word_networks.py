"""A vector for each word of a sentence, from the inner layers of a BERT or a RoBERTa."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from redistill.arrays import Floats, Ints
from redistill.inputs.onnx_sessions import in_threads, open_built
from redistill.inputs.pretrained import Layout, Pretrained, Weights, read_settings, unusable
from redistill.inputs.tokens import load_tokenizer

LAYOUT = Layout(
    weights=lambda folder: [["model*.safetensors"]],
    settings=lambda folder: [
        (folder / "tokenizer.json").read_bytes(),
        json.dumps(["words", read_settings(folder / "config.json")], sort_keys=True).encode(),
    ],
)
MOST_PIECES, LONGEST_WORD, BATCH_PIECES = 256, 100, 512
_PREFIXES = {"bert": "bert.", **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), "roberta.")}


@dataclass(frozen=True, eq=False)
class Pieces:
    """Cuts words into a model's pieces, and a long run of those into windows that overlap."""

    tokenizer: Tokenizer
    max_tokens: int

    def settings(self) -> dict[str, Any]:
        return {"max_tokens": self.max_tokens}

    def windows(self, words: Sequence[str]) -> Iterator[tuple[list[int], Ints]]:
        """Yield the ids of each, and where in them the words that it speaks for begin."""
        if not words:
            return
        spaced = [f" {word[:LONGEST_WORD]}" for word in words]
        found = self.tokenizer.encode(spaced, is_pretokenized=True)
        opening, *ids, closing = found.ids
        firsts = np.searchsorted(np.array(found.word_ids[1:-1], int), np.arange(len(words)))
        firsts, room = firsts.clip(max=max(len(ids) - 1, 0)), self.max_tokens - 2
        margin = 0 if len(ids) <= room else room // 8
        for start in range(0, max(len(ids), 1), step := room - 2 * margin):
            first = max(min(start - margin, len(ids) - room), 0)
            own = firsts[(start <= firsts) & (firsts < start + step)]
            yield [opening, *ids[first : first + room], closing], own - first + 1

    def read(self, sentences: Sequence[Sequence[str]], run: Callable[[Ints], Floats]) -> list[Any]:
        """Give each word what `run` gives its first piece. A batch has windows of one length."""
        windows = [(at, *one) for at, words in enumerate(sentences) for one in self.windows(words)]
        batches: list[list[int]] = []
        for at in sorted(range(len(windows)), key=lambda at: len(windows[at][1])):
            length = len(windows[at][1])
            is_alike = batches and len(windows[batches[-1][0]][1]) == length
            if not is_alike or (len(batches[-1]) + 1) * length > BATCH_PIECES:
                batches.append([])
            batches[-1].append(at)

        def answer(batch: list[int]) -> dict[int, Floats]:
            found = run(np.array([windows[at][1] for at in batch], np.int64))
            return {at: own[windows[at][2]] for at, own in zip(batch, found, strict=True)}

        read = {at: one for part in in_threads(answer, batches, None) for at, one in part.items()}
        parts: list[list[Floats]] = [[] for _ in sentences]
        for at, (sentence, *_) in enumerate(windows):
            parts[sentence].append(read[at])
        return [np.vstack(own) if own else np.zeros(0) for own in parts]


class WordNetwork:
    """A word's vector is the sum of three layers, which hold its form, its role and its sense."""

    def __init__(self, model: Pretrained) -> None:
        self.model, config = model, require_readable(model.settings_folder)
        depth, self.width = config["num_hidden_layers"], int(config["hidden_size"])
        self.layers = [max(at, 1) for at in (depth // 3, 2 * depth // 3, depth - 1)]
        self.config = config | {"num_hidden_layers": self.layers[-1]}
        self._offset = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1
        longest = min(config["max_position_embeddings"] - self._offset, MOST_PIECES)
        self.pieces = Pieces(load_tokenizer(model.settings_folder), longest)
        self._run: Callable[[Ints], Floats] | None = None

    def weights(self, only: str = "") -> Weights:
        return Weights(self.model.weights, _PREFIXES[str(self.config["model_type"])], only)

    def tables(self) -> tuple[Floats, Floats]:
        """Return the embedding of each piece, and of each place in a window."""
        weights = self.weights("embeddings.")
        words, positions, types = (
            weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        return words, positions[self._offset :] + types[0]

    def vectors(self, sentences: Sequence[Sequence[str]]) -> list[Floats]:
        self._run = self._run or self._opened()
        return self.pieces.read(sentences, self._run)

    def _opened(self) -> Callable[[Ints], Floats]:
        def build() -> bytes:
            from redistill.inputs.onnx_graphs import word_graph

            return word_graph(self.config, self.weights(), self.layers)

        session, (words, places) = open_built(build, self.model.digest), self.tables()
        return lambda ids: session.run(None, {"input": words[ids] + places[: ids.shape[1]]})[0]


def require_readable(folder: Path) -> dict[str, Any]:
    config = read_settings(folder / "config.json")
    is_usual = config.get("position_embedding_type", "absolute") == "absolute"
    if config.get("model_type") not in _PREFIXES or config["hidden_act"] != "gelu" or not is_usual:
        raise unusable(folder, "is no BERT or RoBERTa, from which the vectors of words are read")
    return dict(config)
