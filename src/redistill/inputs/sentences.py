"""Texts to features through a pretrained sentence encoder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from tokenizers import Tokenizer

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.cache import VectorCache, content_key
from redistill.inputs.pretrained import Layout, Pretrained
from redistill.inputs.protocol import Encoded, EncodeOptions
from redistill.inputs.sentence_settings import SentenceSettings
from redistill.inputs.text_networks import TextNetwork, load_text_network
from redistill.inputs.vectors import side_by_side, unit_rows

# The ONNX export of sentence-transformers/all-MiniLM-L6-v2.
DEFAULT_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"

_TEXTS_SORTED_TOGETHER = 4096
_TEXTS_SAVED_TOGETHER = 256
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 16384
# No language averages more than this, so a very long text need not be tokenized to its end.
_MAX_CHARACTERS_PER_TOKEN = 40


def _settings_that_matter(folder: Path) -> list[bytes]:
    settings = json.dumps(astuple(SentenceSettings.read(folder)))
    return [(folder / "tokenizer.json").read_bytes(), settings.encode()]


TEXT_LAYOUT = Layout(
    weights=[
        ["onnx/model.onnx", "onnx/model.onnx_data"],
        ["model.onnx", "model.onnx_data"],
        ["model*.safetensors"],
    ],
    settings=_settings_that_matter,
    offline_cure=" Or pass --encoder ngrams, which needs no download.",
)


class SentenceEncoder:
    """One unit vector for each text, and the columns' vectors side by side."""

    name: ClassVar[str] = "text"

    def __init__(self, model: Pretrained, device: str | None) -> None:
        self.model = model
        self._device = device
        self._batch_tokens = _CPU_BATCH_TOKENS if device in (None, "cpu") else _GPU_BATCH_TOKENS
        if device not in (None, "cpu"):
            _ = self._network  # An absent device is an error even if every text is cached.

    def state(self) -> dict[str, Any]:
        return self.model.state()

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is told which model this is, and loads it for itself."""
        return SentenceEncoder, (self.model.unopened(), self._device)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        path = self.model.folder / "tokenizer.json"
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"{path} is not a tokenizer. Copy the encoder again.") from error
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._settings.max_tokens)
        return tokenizer

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        texts = [text for column in columns for text in column]
        place = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        cache = VectorCache(self.model.digest if options.cache else None)
        vectors, is_cut = self._embed_distinct(list(place), cache, options)
        rows = np.array([place[text] for text in texts]).reshape(len(columns), -1)
        cut_short = int(is_cut[rows].sum())
        notes = cache.notes
        if cut_short:
            notes += (
                f"{cut_short:,} of {len(texts):,} texts were cut short: the encoder reads the "
                f"first {self._settings.max_tokens} tokens.",
            )
        features = side_by_side([vectors[column] for column in rows])
        return Encoded(features, cut_short=cut_short, notes=notes)

    @cached_property
    def _settings(self) -> SentenceSettings:
        return SentenceSettings.read(self.model.folder)

    @cached_property
    def _network(self) -> TextNetwork:
        return load_text_network(self.model.weights[0], self._device)

    def _embed_distinct(
        self, texts: list[str], cache: VectorCache, options: EncodeOptions
    ) -> tuple[Any, Any]:
        """Return each text's vector, and whether the text was cut short."""
        blocks, is_cut = [], []
        for start in range(0, len(texts), _TEXTS_SORTED_TOGETHER):
            chunk = texts[start : start + _TEXTS_SORTED_TOGETHER]
            tokens, cut = self._tokenize(chunk)
            keys = [content_key(text.encode()) for text in chunk]
            vectors = cache.get(keys)
            waiting = {k: ids for k, ids in zip(keys, tokens, strict=True) if k not in vectors}
            for group, embedded in self._embed_shortest_first(waiting):
                cache.put(group, embedded)
                vectors.update(zip(group, embedded, strict=True))
                options.progress("Encoding texts", start + len(vectors), len(texts))
            options.progress("Encoding texts", start + len(chunk), len(texts))
            blocks.append(unit_rows(np.stack([vectors[key] for key in keys])))
            is_cut += cut
        return np.concatenate(blocks), np.array(is_cut)

    def _tokenize(self, texts: list[str]) -> tuple[list[list[int]], list[bool]]:
        most = self._settings.max_tokens * _MAX_CHARACTERS_PER_TOKEN
        starts = [text.strip()[:most] for text in texts]
        if self._settings.lower_case:
            starts = [text.lower() for text in starts]
        encodings = self.tokenizer.encode_batch(starts)
        cut = [
            bool(e.overflowing) or len(t) >= most for e, t in zip(encodings, starts, strict=True)
        ]
        # A tokenizer that adds no marks of its own gives no token at all for an empty text.
        return [encoding.ids or [self._settings.pad_id] for encoding in encodings], cut

    def _embed_shortest_first(
        self, tokens: dict[bytes, list[int]]
    ) -> Iterator[tuple[list[bytes], Floats]]:
        """Texts of like length share a batch, so that almost no work goes to padding."""
        keys = sorted(tokens, key=lambda key: len(tokens[key]))
        for start in range(0, len(keys), _TEXTS_SAVED_TOGETHER):
            group = keys[start : start + _TEXTS_SAVED_TOGETHER]
            batches = _batches([tokens[key] for key in group], self._batch_tokens)
            yield group, np.concatenate([self._embed(batch) for batch in batches])

    def _embed(self, batch: list[list[int]]) -> Floats:
        ids = np.full((len(batch), len(batch[-1])), self._settings.pad_id, dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        output = self._network(ids, mask).astype(np.float32, copy=False)
        return output if output.ndim == 2 else self._settings.pool(output, mask)


def _batches(ascending: list[list[int]], budget: int) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    for tokens in ascending:
        if batch and (len(batch) + 1) * len(tokens) > budget:
            yield batch
            batch = []
        batch.append(tokens)
    yield batch
