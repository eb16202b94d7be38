"""A fitted encoder on disk: versioned JSON beside its arrays, and nothing that can run."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from redistill.errors import InputError
from redistill.inputs.categories import CategoryCoder
from redistill.inputs.embeddings import EmbeddingCoder
from redistill.inputs.encoder import Block, Encoder
from redistill.inputs.images import IMAGE_LAYOUT, ImageCoder
from redistill.inputs.ngrams import NgramCoder
from redistill.inputs.numbers import DateCoder, NumberCoder
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import Coder
from redistill.inputs.sentences import TEXT_LAYOUT, SentenceCoder
from redistill.linear.devices import THROUGH_TORCH

FORMAT = 1
_DESCRIPTION, _ARRAYS = "encoder.json", "encoder.safetensors"
_MADE_FROM_STATE: dict[str, Callable[..., Coder]] = {
    "number": NumberCoder,
    "date": DateCoder,
    "category": CategoryCoder,
    "ngrams": NgramCoder,
    "embedding": EmbeddingCoder,
}


def save_encoder(encoder: Encoder, folder: str | Path) -> None:
    """Write the encoder's two files. A pretrained model is named in them, and not copied."""
    arrays, blocks = {}, []
    for block in encoder.blocks:
        state = {}
        for key, value in block.coder.state().items():
            if isinstance(value, np.ndarray):
                arrays[f"{block.kind}.{key}"] = np.ascontiguousarray(value)
            else:
                state[key] = value
        placing = {"columns": block.columns, "width": block.width, "scale": block.scale}
        blocks.append({"kind": block.kind, **placing, "state": state})
    packed = safetensors.numpy.save(arrays)
    description = {"format": FORMAT, "arrays_sha256": _sha256(packed), "blocks": blocks}
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, _ARRAYS).write_bytes(packed)
    Path(folder, _DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")


def load_encoder(
    folder: str | Path, *, local_copy: str | Path | None = None, device: str | None = None
) -> Encoder:
    """Open a saved encoder. `local_copy` is a folder that holds its pretrained model."""
    device = device and device.removeprefix(THROUGH_TORCH)
    try:
        description = json.loads(Path(folder, _DESCRIPTION).read_bytes())
        if description["format"] > FORMAT:
            raise InputError(
                f"The encoder in {folder} has format {description['format']}, and this version "
                f"reads up to {FORMAT}. Upgrade redistill."
            )
        packed = Path(folder, _ARRAYS).read_bytes()
        if _sha256(packed) != description["arrays_sha256"] or not description["blocks"]:
            raise ValueError(f"{_ARRAYS} does not match {_DESCRIPTION}")
        arrays = safetensors.numpy.load(packed)
        # As at fit, the user's model is for the pictures if there are any.
        has_pictures = any(block["kind"] == "image" for block in description["blocks"])
        copies = {"image" if has_pictures else "text": local_copy}
        blocks = (_block(b, arrays, copies.get(b["kind"]), device) for b in description["blocks"])
        return Encoder(tuple(blocks))
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f"The encoder in {folder} is damaged ({error}). Restore the run from a copy, or fit "
            "again."
        ) from error


def _block(
    stored: dict[str, Any], arrays: dict[str, Any], copy: str | Path | None, device: str | None
) -> Block:
    kind, state = stored["kind"], stored["state"]
    coder: Coder
    if kind == "text":
        coder = SentenceCoder(Pretrained(TEXT_LAYOUT, **state, local_copy=copy), device)
    elif kind == "image":
        coder = ImageCoder(Pretrained(IMAGE_LAYOUT, **state, local_copy=copy), device)
    else:
        prefix = f"{kind}."
        own = {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}
        coder = _MADE_FROM_STATE[kind](**state, **own)
    return Block(kind, list(stored["columns"]), coder, int(stored["width"]), float(stored["scale"]))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
