"""A stronger reader of texts: an entailment model's inner layers, beside the usual features.

The model reads each text with one sentence about the classes, so its layers attend to what the
labels are about. That takes one pass for each text, however many classes there are.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from redistill.arrays import Floats, evenly
from redistill.inputs.cache import VectorCache, content_key
from redistill.inputs.pretrained import Layout, Pretrained
from redistill.inputs.protocol import ColumnEncoder, Encoded, EncodeOptions, ModelChoice
from redistill.inputs.torch_models import load_torch_model, require_torch
from redistill.inputs.vectors import side_by_side, unit_rows
from redistill.parallel import blocks

MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
LAYOUT = Layout(
    weights=lambda folder: [["model.safetensors"]],
    settings=lambda folder: [(folder / "tokenizer.json").read_bytes()],
    offline_cure=" Or leave out --effort high.",
)
MEAN_LAYERS, FIRST_TOKEN_LAYER = (5, 8, 11), 10
MOST_TOKENS, BATCH_ROWS = 256, 16
WIDTH, SAMPLE_ROWS = 256, 3000


class Entailment:
    def __init__(self, model: Pretrained, hypothesis: str, device: str | None) -> None:
        self.model, self.hypothesis, self._device = model, hypothesis, device

    def vectors(self, texts: Sequence[str], options: EncodeOptions) -> Floats:
        variant = content_key(json.dumps(["entailment", self.hypothesis]).encode()).hex()[:8]
        cache = VectorCache(f"{self.model.digest}-{variant}" if options.cache else None, "<f2")
        keys = [content_key(text.encode(errors="replace")) for text in texts]
        found, by_key = cache.get(keys), dict(zip(keys, texts, strict=True))
        waiting = sorted(by_key.keys() - found.keys(), key=lambda key: (len(by_key[key]), key))
        for block in blocks(len(waiting), BATCH_ROWS):
            rows = self._read([by_key[key] for key in waiting[block]]).astype(cache.dtype)
            cache.put(waiting[block], rows)
            found.update(zip(waiting[block], rows, strict=True))
            options.progress("Reading texts closely", len(found), len(by_key))
        return np.stack([found[key] for key in keys])

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        require_torch("--effort high")
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.model.folder / "tokenizer.json"))
        tokenizer.enable_truncation(MOST_TOKENS)
        tokenizer.enable_padding()
        layers = max(MEAN_LAYERS)
        network, _ = load_torch_model(self.model.folder, self._device, num_hidden_layers=layers)
        return tokenizer, network

    def _read(self, texts: list[str]) -> Floats:
        tokenizer, network = self._loaded
        import torch

        pairs = tokenizer.encode_batch([(t[: 16 * MOST_TOKENS], self.hypothesis) for t in texts])
        ids = torch.tensor([one.ids for one in pairs], device=network.device)
        mask = torch.tensor([one.attention_mask for one in pairs], device=network.device)
        with torch.inference_mode():
            layers = network(ids, attention_mask=mask, output_hidden_states=True).hidden_states
            shares = (mask / mask.sum(dim=1, keepdim=True))[..., None]
            views = [(layers[at] * shares).sum(dim=1) for at in MEAN_LAYERS]
            return torch.cat([*views, layers[FIRST_TOKEN_LAYER][:, 0]], dim=1).cpu().numpy()


@dataclass(frozen=True, eq=False)
class EntailmentEncoder:
    """The reader's layers are standardised, and cut to their leading principal components."""

    name: ClassVar[str] = "text and entailment"

    usual: ColumnEncoder
    reader: Entailment
    mean: Floats
    matrix: Floats

    @classmethod
    def fit(
        cls, usual: ColumnEncoder, columns: Sequence[Sequence[str]], choice: ModelChoice
    ) -> "EntailmentEncoder":
        from sklearn.utils.extmath import randomized_svd

        require_torch("--effort high")
        reader = Entailment(Pretrained(LAYOUT, MODEL), choice.hypothesis or "", choice.device)
        texts = sorted(set(_joined(columns)))
        sample = [texts[at] for at in evenly(len(texts), SAMPLE_ROWS)]
        vectors = reader.vectors(sample, EncodeOptions(choice.progress)).astype(np.float32)
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0) + 1e-4
        axes = randomized_svd((vectors - mean) / spread, WIDTH, random_state=0)[2]
        choice.notes.append(f"Each text is also read beside: {reader.hypothesis!r}.")
        return cls(usual, reader, mean, axes.T / spread[:, None])

    @classmethod
    def load(
        cls, usual: ColumnEncoder, state: dict[str, Any], device: str | None
    ) -> "EntailmentEncoder":
        reader = Entailment(Pretrained.from_state(LAYOUT, state, None), state["hypothesis"], device)
        return cls(usual, reader, state["mean"], state["matrix"])

    @property
    def model(self) -> Pretrained:
        return getattr(self.usual, "model", self.reader.model)

    def state(self) -> dict[str, Any]:
        own = {"hypothesis": self.reader.hypothesis, "mean": self.mean, "matrix": self.matrix}
        usual = {"encoder": self.usual.name, "state": self.usual.state()}
        return self.reader.model.state() | own | {"usual": usual}

    def encode(self, columns: Sequence[Sequence[str]], options: EncodeOptions) -> Encoded:
        usual = self.usual.encode(columns, options)
        vectors = self.reader.vectors(_joined(columns), options)
        parts = [
            unit_rows((vectors[at] - self.mean) @ self.matrix) for at in blocks(len(vectors), 4096)
        ]
        features = side_by_side(
            [usual.features, np.vstack(parts) * np.float32(len(columns) ** 0.5)]
        )
        return replace(usual, features=features, embedding=usual.points)


def _joined(columns: Sequence[Sequence[str]]) -> list[str]:
    return ["\n".join(cells) for cells in zip(*columns, strict=True)]
