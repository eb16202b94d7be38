"""Choosing and fitting an encoder for each kind of input, and weighing them against each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from redistill.errors import InputError
from redistill.inputs.categories import CategoryCoder
from redistill.inputs.embeddings import EmbeddingCoder
from redistill.inputs.encoder import Block, Encoder
from redistill.inputs.images import DEFAULT_IMAGE_MODEL, IMAGE_LAYOUT, ImageCoder
from redistill.inputs.language import ENOUGH_KNOWN_WORDS, share_of_known_words
from redistill.inputs.ngrams import NgramCoder
from redistill.inputs.numbers import DateCoder, NumberCoder
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import Coder, Encoded, Job
from redistill.inputs.sentences import DEFAULT_TEXT_MODEL, TEXT_LAYOUT, SentenceCoder
from redistill.inputs.vectors import total_variance
from redistill.linear.devices import THROUGH_TORCH
from redistill.progress import Progress, silent

_FITTED_TO_COLUMNS: dict[str, Callable[[Sequence[Any]], Coder]] = {
    "number": NumberCoder.fit,
    "date": DateCoder.fit,
    "category": CategoryCoder.fit,
    "embedding": EmbeddingCoder.fit,
}
_PLAIN_KINDS = ("number", "date", "category")
# A text or a picture spreads its meaning over many directions, so it counts as this many
# numeric columns, or as all the plain columns together if they are more.
_LEAST_RICH_VARIANCE = 16.0


def fit_encoder(
    inputs: Mapping[str, Any],
    kinds: Mapping[str, str],
    *,
    name: str | Path | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> tuple[Encoder, Encoded]:
    """Fit an encoder to the inputs, and return it with their features.

    `name` is a hub name, a folder or "ngrams". Where there are both pictures and texts, a hub
    name or a folder is for the pictures.
    """
    names = _model_names(None if name is None else str(name), set(kinds.values()))
    device = device and device.removeprefix(THROUGH_TORCH)
    blocks, parts, notes = [], [], []
    for kind in sorted(set(kinds.values())):
        members = sorted(column for column in kinds if kinds[column] == kind)
        columns = [inputs[column] for column in members]
        coder, note = _fit_coder(kind, columns, names.get(kind), device)
        notes += [note] if note else []
        parts.append(coder.encode(columns, Job(progress)))
        _require_a_readable_row(parts[-1])
        stored_kind = "ngrams" if isinstance(coder, NgramCoder) else kind
        blocks.append(Block(stored_kind, members, coder, parts[-1].features.shape[1], 1.0))
    encoder = Encoder(_balanced(blocks, parts))
    encoded = encoder.join(parts)
    return encoder, replace(encoded, notes=(*notes, *encoded.notes))


def _model_names(name: str | None, kinds: set[str]) -> dict[str, str]:
    """Return the kind of input that the user's choice is for, with that choice."""
    if name is None:
        return {}
    kind = "image" if "image" in kinds and name != "ngrams" else "text"
    if kind not in kinds:
        raise InputError(
            f"--encoder {name} has nothing to encode: no column is read as text. "
            "Name one with --text, or leave out --encoder."
        )
    return {kind: name}


def _fit_coder(
    kind: str, columns: Sequence[Any], name: str | None, device: str | None
) -> tuple[Coder, str | None]:
    """Return the coder, and a note if its choice was ours to make."""
    if kind in _FITTED_TO_COLUMNS:
        return _FITTED_TO_COLUMNS[kind](columns), None
    if kind == "image":
        return ImageCoder(Pretrained(IMAGE_LAYOUT, name or DEFAULT_IMAGE_MODEL), device), None
    if name == "ngrams":
        return NgramCoder.fit(columns), None
    coder = SentenceCoder(Pretrained(TEXT_LAYOUT, name or DEFAULT_TEXT_MODEL), device)
    if name is not None:
        return coder, None
    known = share_of_known_words([text for column in columns for text in column], coder.tokenizer)
    if known >= ENOUGH_KNOWN_WORDS:
        return coder, None
    return NgramCoder.fit(columns), (
        f"The default encoder reads English and knows only {known:.0%} of these words, so "
        "character n-grams are used. To try a model for this language, pass it as --encoder."
    )


def _require_a_readable_row(part: Encoded) -> None:
    if part.features.shape[0] == 0:
        reason = next(iter(part.unreadable.values()))
        raise InputError(f"None of the pictures can be read (the first: {reason}).")


def _balanced(blocks: list[Block], parts: list[Encoded]) -> tuple[Block, ...]:
    if len(blocks) == 1:
        return tuple(blocks)
    variances = [total_variance(part.features) for part in parts]
    plain = sum(v for b, v in zip(blocks, variances, strict=True) if b.kind in _PLAIN_KINDS)
    wanted = max(plain, _LEAST_RICH_VARIANCE)
    return tuple(
        block
        if block.kind in _PLAIN_KINDS or variance < 1e-9
        else replace(block, scale=(wanted * len(block.columns) / variance) ** 0.5)
        for block, variance in zip(blocks, variances, strict=True)
    )
