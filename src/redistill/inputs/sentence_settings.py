"""How a sentence model wants its texts prompted and cut and its tokens pooled, by its own files."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Floats
from redistill.inputs.pretrained import Weights, read_settings, unusable
from redistill.inputs.vectors import unit_rows

# For a model that states no length of its own. MiniLM was published with this one.
_USUAL_MAX_TOKENS = 256
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_POOLING_KEYS = (
    "pooling_mode",
    "include_prompt",
    "word_embedding_dimension",
    "embedding_dimension",
)
_DENSE_KEYS = ("in_features", "out_features", "bias", "activation_function")
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda x: x,
    "ReLU": lambda x: x.clip(0),
    "Tanh": np.tanh,
}
# The E5 models ask for a prompt on their cards, and not in their files.
_E5_NAME = re.compile(r"(^|[/\\])(multilingual-)?e5-(small|base|large)(-v2)?$", re.IGNORECASE)
_E5_PROMPT = "query: "
_E5_DIGEST = "9fd120dcba9e79f2d8510b5bee09665c"  # A copy of e5-small-v2, under any name.


@dataclass(frozen=True)
class SentenceSettings:
    max_tokens: int
    lower_case: bool
    pooling: tuple[str, ...]
    pad_id: int

    @classmethod
    def read(cls, folder: Path) -> "SentenceSettings":
        own = read_settings(folder / "sentence_bert_config.json")
        network = read_settings(folder / "config.json")
        return cls(
            max_tokens=own.get("max_seq_length") or _length_within_limits(folder),
            lower_case=bool(own.get("do_lower_case")),
            pooling=_pooling_modes(folder),
            pad_id=network.get("pad_token_id") or 0,
        )

    def pool(self, tokens: Floats, skip: int = 0) -> Floats:
        """Reduce (texts, tokens, width) to one vector for each text, less a prompt of `skip`."""
        return np.hstack([_pool(mode, tokens, skip) for mode in self.pooling])


def prompt_of(folder: Path, name: str, digest: str) -> str:
    """Return the model's default prompt, or else the one that it has for classification."""
    config = read_settings(folder / "config_sentence_transformers.json")
    prompts = {key.lower(): text for key, text in (config.get("prompts") or {}).items()}
    usual = _E5_PROMPT if _E5_NAME.search(name) or digest == _E5_DIGEST else ""
    return prompts.get((config.get("default_prompt_name") or "classification").lower()) or usual


def pools_prompt(folder: Path) -> bool:
    return bool(_pooling_config(folder).get("include_prompt", True))


def later_modules(folder: Path) -> list[tuple[str, Path]]:
    """Return the type and folder of each module after the pooling, less a last Normalize."""
    modules = [
        (module["type"].rpartition(".")[2], folder / Path(module["path"]).name)
        for module in read_settings(folder / "modules.json")
    ]
    later = [module for module in modules if module[0] not in ("Transformer", "Pooling", "Dropout")]
    return later[:-1] if later and later[-1][0] == "Normalize" else later


def require_known_options(folder: Path) -> None:
    """Refuse a new fit on a model whose settings ask for what is not done here."""
    pooling, own = (
        _pooling_config(folder),
        read_settings(folder / "config_sentence_transformers.json"),
    )
    odd = [k for k, v in pooling.items() if v and k not in (*_POOLING_FLAGS, *_POOLING_KEYS)]
    odd += ["truncate_dim"] * bool(own.get("truncate_dim"))
    modes = _pooling_modes(folder)
    odd += ["CLS pooling without the prompt"] * ("cls" in modes and not pools_prompt(folder))
    odd += ["mean and max pooling joined"] * (
        {"mean", "max"} <= {*modes} and not pooling.get("pooling_mode")
    )
    for place in (place for kind, place in later_modules(folder) if kind == "Dense"):
        settings = read_settings(place / "config.json").items()
        odd += [k for k, v in settings if v and k not in _DENSE_KEYS and v != "sentence_embedding"]
    if odd:
        raise unusable(folder, f"asks for {odd[0]}, which is not supported")


def load_module(kind: str, place: Path) -> Callable[[Floats], Floats]:
    if kind == "Normalize":
        return unit_rows
    config = read_settings(place / "config.json")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if kind != "Dense" or activation not in _ACTIVATIONS:
        name = activation if kind == "Dense" else kind
        raise unusable(place.parent, f"has a {name} module, which is not supported")
    return partial(_dense, Weights([place / "model.safetensors"]), _ACTIVATIONS[activation])


def _dense(weights: Weights, activation: Callable[[Floats], Floats], x: Floats) -> Floats:
    return activation(x @ weights["linear.weight"].T + weights.get("linear.bias", 0))


def _length_within_limits(folder: Path) -> int:
    limits = [
        read_settings(folder / "tokenizer_config.json").get("model_max_length"),
        read_settings(folder / "config.json").get("max_position_embeddings"),
    ]
    # Newer sentence-transformers models keep their chosen length in the tokenizer's file.
    if not (limits[0] and (folder / "modules.json").exists()):
        limits.append(_USUAL_MAX_TOKENS)
    return int(min(limit for limit in limits if limit and limit > 0))


def _pooling_config(folder: Path) -> dict[str, Any]:
    modules = read_settings(folder / "modules.json")
    place = next((m["path"] for m in modules if m["type"].endswith("Pooling")), "1_Pooling")
    return read_settings(folder / Path(place).name / "config.json")


def _pooling_modes(folder: Path) -> tuple[str, ...]:
    config = _pooling_config(folder)
    named = config.get("pooling_mode") or [m for f, m in _POOLING_FLAGS.items() if config.get(f)]
    modes = (named,) if isinstance(named, str) else tuple(named)
    if unknown := set(modes) - set(_POOLING_FLAGS.values()):
        raise unusable(folder, f"pools by {min(unknown)!r}, which is not supported")
    return modes or ("mean",)


def _pool(mode: str, tokens: Floats, skip: int) -> Floats:
    if mode in ("cls", "lasttoken"):
        return tokens[:, 0 if mode == "cls" else -1]
    first = min(skip, tokens.shape[1] - 1)
    kept = tokens[:, first:]
    if mode == "max":
        return kept.max(axis=1)
    if mode == "weightedmean":
        weights = np.arange(first + 1, tokens.shape[1] + 1, dtype=np.float32)
        return weights @ kept / weights.sum()
    return kept.sum(axis=1) / kept.shape[1] ** (0.5 if mode == "mean_sqrt_len_tokens" else 1)
