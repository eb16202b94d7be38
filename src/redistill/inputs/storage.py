"""A fitted encoder on disk. A pretrained model is named there, and not copied."""

import json
from pathlib import Path

from redistill.errors import InputError
from redistill.inputs.encoder import Block, Encoder, model_choices
from redistill.inputs.kinds import kind_named
from redistill.storage import codec, format_1

_DESCRIPTION = "encoder.json"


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
