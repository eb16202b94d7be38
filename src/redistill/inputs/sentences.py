"""Texts to vectors through a pretrained sentence encoder."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from redistill.arrays import Floats
from redistill.inputs.cache import VectorCache, content_key
from redistill.inputs.onnx_sessions import in_threads, outside_files, require_same_twice
from redistill.inputs.pretrained import Layout, Pretrained, read_settings
from redistill.inputs.protocol import Encoded, EncodeOptions
from redistill.inputs.sentence_settings import (
    SentenceSettings,
    later_modules,
    load_module,
    pools_prompt,
)
from redistill.inputs.text_networks import TextNetwork, is_bert, load_text_network
from redistill.inputs.tokens import MAX_CHARACTERS, Splitter
from redistill.inputs.vectors import side_by_side, unit_rows

_CHUNK, _TEXTS_TOGETHER = 4096, 256
_ONNX = [["onnx/model.onnx", "onnx/model.onnx_data"], ["model.onnx", "model.onnx_data"]]
_SAFETENSORS = [["model*.safetensors"]]


def _tokens_and_pooling(folder: Path) -> list[bytes]:
    settings = json.dumps(astuple(SentenceSettings.read(folder)))
    return [(folder / "tokenizer.json").read_bytes(), settings.encode()]


def _all_settings(folder: Path) -> list[bytes]:
    modules, config = later_modules(folder), read_settings(folder / "config.json")
    rest = [
        pools_prompt(folder),
        [config.get(key) for key in ("num_attention_heads", "num_hidden_layers", "layer_norm_eps")],
        [(kind, read_settings(place / "config.json")) for kind, place in modules],
    ]
    return [*_tokens_and_pooling(folder), json.dumps(rest).encode()]


def _companions(folder: Path, weights: list[Path]) -> list[Path]:
    dense = [place for kind, place in later_modules(folder) if kind == "Dense"]
    return [*outside_files(weights[0]), *(place / "model.safetensors" for place in dense)]


TEXT_LAYOUT = Layout(
    weights=lambda folder: _SAFETENSORS + _ONNX if is_bert(folder) else _ONNX + _SAFETENSORS,
    settings=_all_settings,
    companions=_companions,
    offline_cure=" Or pass --encoder ngrams, which needs no download.",
)
_FORMAT_1_LAYOUT = Layout(
    weights=lambda folder: _ONNX + _SAFETENSORS,
    settings=_tokens_and_pooling,
    companions=lambda folder, weights: outside_files(weights[0]),
)


class _Window(NamedTuple):
    """Tokens that the network reads at once."""

    key: bytes  # The text's.
    place: int
    of: int
    ids: list[int]


class SentenceEncoder:
    """One unit vector for each text, and the columns' vectors side by side.

    A long text is read in windows, whose vectors are averaged. With `rules=1` it gives the vectors
    of format 1: from the first window, with no prompt and no module after the pooling.
    """

    name: ClassVar[str] = "text"

    def __init__(
        self,
        model: Pretrained,
        device: str | None,
        prompt: str = "",
        rules: int = 2,
        inner_layers: bool = False,
    ) -> None:
        self.model = model
        self._device, self._prompt, self._rules = device, prompt, rules
        self._inner_layers = inner_layers
        if device not in (None, "cpu"):
            _ = self._network  # An absent device is an error even if every text is cached.

    @classmethod
    def load(cls, state: dict[str, Any], copy: str | None, device: str | None) -> "SentenceEncoder":
        if "rules" not in state:
            state = state | {"prompt": "", "rules": 1, "inner_layers": False}
        layout = _FORMAT_1_LAYOUT if state["rules"] == 1 else TEXT_LAYOUT
        model = Pretrained.from_state(layout, state, copy)
        return cls(model, device, state["prompt"], state["rules"], state["inner_layers"])

    def state(self) -> dict[str, Any]:
        own = {"prompt": self._prompt, "rules": self._rules, "inner_layers": self._inner_layers}
        return self.model.state() | own

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is told which model this is, and loads it for itself."""
        own = self._device, self._prompt, self._rules, self._inner_layers
        return SentenceEncoder, (self.model.unopened(), *own)

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        return self.encode_through(
            [lambda texts, vectors: unit_rows(vectors)] * len(columns), columns, options
        )

    def encode_through(
        self,
        finishers: Sequence[Callable[[Sequence[str], Floats], Floats]],
        columns: Sequence[Sequence[str]],
        options: EncodeOptions,
    ) -> Encoded:
        """Make each column's features from its texts and their vectors, a chunk at a time."""
        cache = VectorCache(*self._cache_name(options.cache))
        total, done, cut_short, blocks = sum(map(len, columns)), 0, 0, []
        for finish, column in zip(finishers, columns, strict=True):
            chunks = []
            for start in range(0, len(column), _CHUNK):
                texts = column[start : start + _CHUNK]

                def report(count: int, before: int = done) -> None:
                    options.progress("Encoding texts", before + count, total)

                chunks.append(finish(texts, self._vectors(texts, cache, report)))
                report(len(texts))
                done, cut_short = done + len(texts), cut_short + self._count_cut(texts)
            blocks.append(np.concatenate(chunks))
        notes = cache.notes
        if cut_short:
            limit = (
                f"{self._settings.max_tokens} tokens"
                if self._rules == 1
                else f"{MAX_CHARACTERS:,} characters"
            )
            notes += (
                f"{cut_short:,} of {total:,} texts were cut short: the encoder reads the first "
                f"{limit}.",
            )
        return Encoded(side_by_side(blocks), cut_short=cut_short, notes=notes)

    def _cache_name(self, is_used: bool) -> tuple[str | None, str]:
        """Return the name of these vectors and their type, which is short for the wide ones."""
        is_quantised = self._inner_layers and self._device in (None, "cpu")
        variant = content_key(json.dumps([self._prompt, self._inner_layers, is_quantised]).encode())
        name = self.model.digest + ("" if self._rules == 1 else f"-{variant.hex()[:8]}")
        return name if is_used else None, "<f2" if self._inner_layers else "<f4"

    @cached_property
    def _settings(self) -> SentenceSettings:
        return SentenceSettings.read(self.model.folder)

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.model.folder, self._settings, self._prompt)

    @cached_property
    def _network(self) -> TextNetwork:
        folder, is_old = self.model.folder, self._rules == 1
        network = load_text_network(
            *(folder, self.model.weights, self._device, self._inner_layers),
            any_output=is_old,
            digest=self.model.digest,
        )
        if not is_old:
            probe = np.array(self._splitter.windows(["the same text twice"])[0][:1])
            require_same_twice(lambda: network.run(probe)[0], folder)
        return network

    @cached_property
    def _pooling(self) -> Callable[[Floats], Floats]:
        folder, is_old = self.model.folder, self._rules == 1
        modules = [] if is_old else [load_module(*module) for module in later_modules(folder)]
        skip = 0 if pools_prompt(folder) else self._splitter.prompt_tokens

        def pool(tokens: Floats) -> Floats:
            vectors = self._settings.pool(tokens, skip)
            for module in modules:
                vectors = module(vectors)
            return vectors

        return pool

    def _count_cut(self, texts: Sequence[str]) -> int:
        if self._rules > 1:
            return sum(len(text) > MAX_CHARACTERS for text in texts)
        return sum(is_cut for _, is_cut in self._splitter.starts(texts))

    def _vectors(
        self, texts: Sequence[str], cache: VectorCache, report: Callable[[int], None]
    ) -> Floats:
        keys = [content_key(text.encode(errors="replace")) for text in texts]
        vectors = cache.get(keys)
        waiting = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        embedded = self._embedded(waiting) if waiting else iter(())
        while group := dict(islice(embedded, _TEXTS_TOGETHER)):
            rows = np.array(list(group.values()), cache.dtype)  # As a later run will find them.
            cache.put(list(group), rows)
            vectors.update(zip(group, rows, strict=True))
            report(len(vectors))
        return np.stack([vectors[key] for key in keys])

    def _embedded(self, texts: dict[bytes, str]) -> Iterator[tuple[bytes, Floats]]:
        """Yield each text's vector, as soon as all of its windows are read."""
        network, pool = self._network, self._pooling

        def embed(batch: list[_Window]) -> Iterator[tuple[_Window, Floats]]:
            output, *inner = network.run(np.array([window.ids for window in batch]))
            output = output.astype(np.float32, copy=False)
            vectors = np.hstack([output if output.ndim == 2 else pool(output), *inner])
            return zip(batch, vectors, strict=True)

        read: dict[bytes, dict[int, Floats]] = defaultdict(dict)
        batches = _batches(self._windows(texts), network.batch_tokens)
        for window, vector in chain.from_iterable(in_threads(embed, batches, network.threads)):
            read[window.key][window.place] = vector
            if len(read[window.key]) == window.of:
                parts = read.pop(window.key)
                yield window.key, np.mean([parts[place] for place in range(window.of)], axis=0)

    def _windows(self, texts: dict[bytes, str]) -> Iterator[_Window]:
        items = iter(texts.items())
        while group := dict(islice(items, _TEXTS_TOGETHER)):
            if self._rules > 1:
                split = self._splitter.windows(list(group.values()))
            else:
                split = [[ids] for ids, _ in self._splitter.starts(list(group.values()))]
            for key, windows in zip(group, split, strict=True):
                yield from (_Window(key, at, len(windows), ids) for at, ids in enumerate(windows))


def _batches(windows: Iterator[_Window], tokens: int) -> Iterator[list[_Window]]:
    """Only windows of one length share a batch, so no work goes to padding."""
    waiting: dict[int, list[_Window]] = defaultdict(list)
    for window in windows:
        waiting[length := len(window.ids)].append(window)
        if (len(waiting[length]) + 1) * length > tokens:
            yield waiting.pop(length)
    yield from waiting.values()
