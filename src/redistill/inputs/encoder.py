"""All of a dataset's inputs to one matrix, a block of features for each kind.

A saved encoder names its pretrained model, and holds no copy of it.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Matrix
from redistill.errors import InputError
from redistill.input_types import InputTypes, NativeColumns
from redistill.inputs import kinds as known
from redistill.inputs.embeddings import EMBEDDING
from redistill.inputs.numbers import NUMBER
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import ColumnEncoder, Encoded, EncodeOptions, ModelChoice
from redistill.inputs.vectors import side_by_side, total_variance
from redistill.linear.devices import THROUGH_TORCH
from redistill.progress import Progress, silent
from redistill.storage import codec, format_1

_DESCRIPTION = "encoder.json"
# A text or a picture spreads its meaning over many directions, so it counts as this many
# numeric columns, or as all the plain columns together if they are more.
_LEAST_RICH_VARIANCE = 16.0


@dataclass(frozen=True)
class Block:
    """The columns of one kind, and their place in the matrix."""

    kind: str  # The name of an `InputKind`.
    columns: list[str]
    encoder: ColumnEncoder
    width: int
    scale: float

    @property
    def model(self) -> Pretrained | None:
        """The pretrained model, which an encoder that has one keeps under this name."""
        return getattr(self.encoder, "model", None)

    @property
    def layout(self) -> NativeColumns | None:
        """How trees read the block, if they do."""
        if known.kind_named(self.kind).is_rich:
            return None
        return getattr(self.encoder, "layout", NativeColumns.of(range(self.width)))


@dataclass(frozen=True)
class Encoder:
    """Gives later rows the features that it gave the rows it was fitted on."""

    blocks: tuple[Block, ...]

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def is_pretrained(self) -> bool:
        return any(block.model for block in self.blocks)

    @property
    def types(self) -> InputTypes | None:
        """None for an array, or numbers with no gap: either may be a table or an embedding."""
        types = InputTypes.of_blocks([(block.layout, block.width) for block in self.blocks])
        kinds = [block.kind for block in self.blocks]
        has_gaps = types.columns is not None and len(types.columns.gaps) > 0
        return None if kinds in ([EMBEDDING.name], [NUMBER.name]) and not has_gaps else types

    def encode(
        self, inputs: Mapping[str, Any], *, progress: Progress = silent, cache: bool = True
    ) -> Encoded:
        """Return features of shape (n_samples, width), less the rows that cannot be read."""
        if len(inputs[self.blocks[0].columns[0]]) == 0:
            return Encoded(self._no_rows())
        options = EncodeOptions(progress, cache)
        return self.join(
            [b.encoder.encode([inputs[name] for name in b.columns], options) for b in self.blocks]
        )

    def join(self, parts: Sequence[Encoded]) -> Encoded:
        """Scale each block's features and set them side by side."""
        unreadable = {row: reason for part in parts for row, reason in part.unreadable.items()}

        def joined(name: str) -> Matrix:
            matrices = []
            for block, part in zip(self.blocks, parts, strict=True):
                rows = getattr(part, name)
                if unreadable and not part.unreadable:
                    rows = rows[np.delete(np.arange(rows.shape[0]), list(unreadable))]
                matrices.append(rows if block.scale == 1 else rows * np.float32(block.scale))
            return side_by_side(matrices) if matrices[0].shape[0] else self._no_rows()

        return Encoded(
            joined("features"),
            embedding=joined("points") if any(p.embedding is not None for p in parts) else None,
            items=parts[0].items,
            unreadable=unreadable,
            cut_short=sum(part.cut_short for part in parts),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def describe(self) -> list[dict[str, Any]]:
        """Return each block's kind, columns and width, and a pretrained model's identity."""
        described = []
        for block in self.blocks:
            name, model = block.encoder.name, block.model.state() if block.model else {}
            described.append(
                {"kind": name, "columns": block.columns, "width": block.width, **model}
            )
        return described

    def _no_rows(self) -> Matrix:
        return np.empty((0, self.width), dtype=np.float32)


def fit_encoder(
    inputs: Mapping[str, Any],
    kinds: Mapping[str, str],
    *,
    name: str | Path | None = None,
    device: str | None = None,
    progress: Progress = silent,
    hypothesis: str | None = None,
) -> tuple[Encoder, Encoded]:
    """Fit an encoder to the inputs, and return it with their features.

    `name` is a hub name, a folder or "ngrams". Where there are both pictures and texts, a hub
    name or a folder is for the pictures.
    """
    choices = _model_choices(kinds.values(), name, device)
    if name is not None and not any(choice.name for choice in choices.values()):
        raise InputError(
            f"--encoder {name} has nothing to encode: no column is read as text. "
            "Name one with --text, or leave out --encoder."
        )
    blocks, parts = [], []
    for kind, choice in sorted(choices.items()):
        members = sorted(column for column in kinds if kinds[column] == kind)
        columns = [inputs[column] for column in members]
        wanted = replace(choice, progress=progress, hypothesis=hypothesis)
        fitted = known.kind_named(kind).fit_encoder(columns, wanted)
        parts.append(part := fitted.encode(columns, EncodeOptions(progress)))
        if part.features.shape[0] == 0:
            title, reason = known.kind_named(kind).title, next(iter(part.unreadable.values()))
            raise InputError(f"None of the {title.lower()} can be read (the first: {reason}).")
        blocks.append(Block(kind, members, fitted, part.features.shape[1], 1.0))
    encoder = Encoder(_balanced(blocks, parts))
    encoded = encoder.join(parts)
    notes = [note for choice in choices.values() for note in choice.notes]
    return encoder, replace(encoded, notes=tuple(dict.fromkeys((*notes, *encoded.notes))))


def _model_choices(
    kinds: Collection[str], name: str | Path | None, device: str | None
) -> dict[str, ModelChoice]:
    """Give the user's model to the first of these kinds that takes it, and the device to all."""
    device = device and device.removeprefix(THROUGH_TORCH)
    choices = {kind: ModelChoice(None, device) for kind in kinds}
    for kind in known.KINDS:
        if name is not None and kind.name in choices and kind.takes_model(str(name)):
            return choices | {kind.name: ModelChoice(str(name), device)}
    return choices


def _balanced(blocks: list[Block], parts: list[Encoded]) -> tuple[Block, ...]:
    if len(blocks) == 1:
        return tuple(blocks)
    variances = [total_variance(part.features) for part in parts]
    are_rich = [known.kind_named(block.kind).is_rich for block in blocks]
    plain = sum(v for v, is_rich in zip(variances, are_rich, strict=True) if not is_rich)
    wanted = max(plain, _LEAST_RICH_VARIANCE)
    return tuple(
        replace(block, scale=(wanted * len(block.columns) / variance) ** 0.5)
        if is_rich and variance >= 1e-9
        else block
        for block, variance, is_rich in zip(blocks, variances, are_rich, strict=True)
    )


def save_encoder(encoder: Encoder, folder: str | Path) -> None:
    blocks = [
        {
            "kind": block.kind,
            "columns": block.columns,
            "width": block.width,
            "scale": block.scale,
            "encoder": block.encoder.name,
            "state": block.encoder.state(),
        }
        for block in encoder.blocks
    ]
    codec.save_plain(blocks, Path(folder, _DESCRIPTION))


def load_encoder(
    folder: str | Path, *, local_copy: str | Path | None = None, device: str | None = None
) -> Encoder:
    """Open a saved encoder. `local_copy` is a folder that holds its pretrained model."""
    path = Path(folder, _DESCRIPTION)
    try:
        description = json.loads(path.read_bytes())
        if description["format"] == 1:
            stored = format_1.encoder_blocks(description, path)
        else:
            stored = codec.load_plain(path, noun="encoder")
        choices = _model_choices([block["kind"] for block in stored], local_copy, device)
        blocks = []
        for block in stored:
            kind = known.kind_named(block["kind"])
            fitted = kind.load(block["encoder"], block["state"], choices[kind.name])
            placing = int(block["width"]), float(block["scale"])
            blocks.append(Block(kind.name, list(block["columns"]), fitted, *placing))
        return Encoder(tuple(blocks))
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f"The encoder in {folder} is damaged ({error}). Restore the run from a copy, or fit "
            "again."
        ) from error
