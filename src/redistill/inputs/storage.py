"""A fitted encoder on disk. A pretrained model is named there, and not copied."""

import hashlib
import json
from pathlib import Path
from typing import Any, NoReturn

import safetensors.numpy

from redistill.errors import InputError
from redistill.inputs.encoder import Block, Encoder, model_choices
from redistill.inputs.kinds import kind_named
from redistill.storage import codec

_DESCRIPTION = "encoder.json"
_ARRAYS_OF_FORMAT_1 = "encoder.safetensors"
_NUMERIC = ("skewed", "log_units", "gappy", "medians", "spreads", "scales")
# For each encoder of format 1: its kind, its state's names in the JSON, and those among the arrays.
_FORMAT_1: dict[str, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    "number": ("number", (), _NUMERIC),
    "date": ("date", (), _NUMERIC),
    "category": ("category", ("levels",), ()),
    "embedding": ("embedding", ("width",), ()),
    "ngrams": ("text", (), ("buckets", "idf")),
    "text": ("text", ("name", "revision", "digest"), ()),
    "image": ("image", ("name", "revision", "digest"), ()),
}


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
    codec.save(blocks, Path(folder, _DESCRIPTION), _no_records)


def load_encoder(
    folder: str | Path, *, local_copy: str | Path | None = None, device: str | None = None
) -> Encoder:
    """Open a saved encoder. `local_copy` is a folder that holds its pretrained model."""
    path = Path(folder, _DESCRIPTION)
    try:
        description = json.loads(path.read_bytes())
        if description["format"] == 1:
            stored = _read_format_1(description, path.with_name(_ARRAYS_OF_FORMAT_1).read_bytes())
        else:
            stored = codec.load(path, {2: _no_records}, noun="encoder")
        choices = model_choices([block["kind"] for block in stored], local_copy, device)
        blocks = []
        for block in stored:
            kind = kind_named(block["kind"])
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


def _read_format_1(description: dict[str, Any], packed: bytes) -> list[dict[str, Any]]:
    """Return the blocks as format 2 has them."""
    is_whole = hashlib.sha256(packed).hexdigest() == description["arrays_sha256"]
    if not (is_whole and description["blocks"]):
        raise ValueError(f"{_ARRAYS_OF_FORMAT_1} does not match {_DESCRIPTION}")
    arrays, blocks = safetensors.numpy.load(packed), []
    for block in description["blocks"]:
        encoder = block["kind"]
        kind, in_json, in_arrays = _FORMAT_1[encoder]
        state = {name: block["state"][name] for name in in_json}
        state |= {name: arrays[f"{encoder}.{name}"] for name in in_arrays}
        blocks.append(block | {"kind": kind, "encoder": encoder, "state": state})
    return blocks


def _no_records(*what: Any) -> NoReturn:
    raise TypeError("an encoder's state may hold only JSON values and arrays")
