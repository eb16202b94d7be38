"""How a sentence model wants its texts cut and its tokens pooled, read from its own files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.inputs.pretrained import read_settings

# For a model that states no length of its own. The default model was published with this one.
_USUAL_MAX_TOKENS = 256
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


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

    def pool(self, tokens: Floats, mask: Ints) -> Floats:
        """Reduce (texts, tokens, width) to one vector for each text. Padding is on the right."""
        return np.hstack([_pool(mode, tokens, mask) for mode in self.pooling])


def _length_within_limits(folder: Path) -> int:
    limits = [
        read_settings(folder / "tokenizer_config.json").get("model_max_length"),
        read_settings(folder / "config.json").get("max_position_embeddings"),
    ]
    # Newer sentence-transformers models keep their chosen length in the tokenizer's file.
    if not (limits[0] and (folder / "modules.json").exists()):
        limits.append(_USUAL_MAX_TOKENS)
    return int(min(limit for limit in limits if limit and limit > 0))


def _pooling_modes(folder: Path) -> tuple[str, ...]:
    modules = read_settings(folder / "modules.json")
    place = next((m["path"] for m in modules if m["type"].endswith("Pooling")), "1_Pooling")
    config = read_settings(folder / Path(place).name / "config.json")
    named = config.get("pooling_mode") or [m for f, m in _POOLING_FLAGS.items() if config.get(f)]
    modes = (named,) if isinstance(named, str) else tuple(named)
    if unknown := set(modes) - set(_POOLING_FLAGS.values()):
        raise InputError(
            f"The encoder in {folder} pools by {min(unknown)!r}, which is not supported. "
            "Pass another as --encoder."
        )
    return modes or ("mean",)


def _pool(mode: str, tokens: Floats, mask: Ints) -> Floats:
    if mode == "cls":
        return tokens[:, 0]
    if mode == "lasttoken":
        return tokens[np.arange(len(tokens)), mask.sum(axis=1) - 1]
    if mode == "max":
        return np.where(mask[:, :, None] > 0, tokens, -np.inf).max(axis=1)
    weights = (mask.cumsum(axis=1) * mask if mode == "weightedmean" else mask).astype(np.float32)
    total = weights.sum(axis=1, keepdims=True)
    divisor = np.sqrt(total) if mode == "mean_sqrt_len_tokens" else total
    return (weights[:, None, :] @ tokens)[:, 0] / divisor
