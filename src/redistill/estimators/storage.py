"""An estimator on disk: versioned JSON beside its arrays, and nothing that can run."""

import hashlib
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import safetensors.numpy
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from redistill.errors import InputError
from redistill.estimators.packing import pack, unpack

FORMAT = 1
DESCRIPTION = "estimator.json"


def save(model: BaseEstimator, folder: str | PathLike[str]) -> None:
    """Store a fitted redistill estimator. An earlier one is replaced whole or not at all."""
    check_is_fitted(model)
    if (own := getattr(model, "estimator", None)) is not None:
        raise InputError(
            f"This model holds your own {type(own).__name__}, which redistill cannot save without "
            "pickle. Store the whole model with skops.io.dump or, if you will trust the file, "
            "joblib.dump. model.audit_.to_frame() keeps the audit as a table."
        )
    arrays: dict[str, Any] = {}
    tree = pack(model, arrays)
    packed = safetensors.numpy.save(arrays)
    digest = hashlib.sha256(packed).hexdigest()
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to save the model in.")
    folder.mkdir(parents=True, exist_ok=True)
    # The arrays are named by their content, so the old description stays valid until replaced.
    _write(folder / _arrays_name(digest), packed)
    description = {
        "format": FORMAT,
        "arrays_sha256": digest,
        "estimator_sha256": _checksum(tree),
        "estimator": tree,
    }
    _write(folder / DESCRIPTION, json.dumps(description, allow_nan=False).encode())
    for old in folder.glob(_arrays_name("?" * 16)):
        if old.name != _arrays_name(digest):
            old.unlink()


def load(folder: str | PathLike[str]) -> Any:
    """Open an estimator that `save` stored."""
    folder = Path(folder).expanduser()
    if not (folder / DESCRIPTION).is_file():
        raise InputError(
            f"{folder} has no {DESCRIPTION}. Name a folder that redistill.save wrote, "
            "or open a run folder with redistill.Run.open."
        )
    try:
        description = json.loads(_read(folder, DESCRIPTION))
        if description["format"] > FORMAT:
            raise InputError(
                f"The model in {folder} has format {description['format']}, and this version "
                f"reads up to {FORMAT}. Upgrade redistill."
            )
        digest = description["arrays_sha256"]
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise ValueError("the checksum is malformed")
        packed = _read(folder, _arrays_name(digest))
        if hashlib.sha256(packed).hexdigest() != digest:
            raise ValueError("its arrays do not match their checksum")
        if _checksum(description["estimator"]) != description["estimator_sha256"]:
            raise ValueError(f"{DESCRIPTION} does not match its checksum")
        model = unpack(description["estimator"], safetensors.numpy.load(packed))
        check_is_fitted(model)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"The model in {folder} is damaged ({error}). Restore it from a copy, or fit again."
        ) from error
    return model


def _checksum(tree: Any) -> str:
    """Hash the content, whatever the file's spacing and line ends."""
    return hashlib.sha256(json.dumps(tree).encode()).hexdigest()


def _arrays_name(digest: str) -> str:
    return f"arrays-{digest[:16]}.safetensors"


def _read(folder: Path, name: str) -> bytes:
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name} is a link that leads out of the folder")
    return (folder / name).read_bytes()


def _write(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
