"""A hash of each row's inputs, by which the row is found again wherever it moves."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Labels
from redistill.inputs.picture_files import is_file
from redistill.progress import Progress
from redistill.tables.names import name_key

_LENGTH = 32


def row_hashes(
    inputs: Mapping[str, Any], kinds: Mapping[str, str], progress: Progress
) -> tuple[list[str], dict[int, str]]:
    """Return the hashes, and the reason for each row whose picture file cannot be read."""
    columns = sorted(kinds, key=lambda column: (name_key(column), column))
    numeric = [inputs[column] for column in columns if kinds[column] in ("number", "date")]
    parts: list[Any] = [np.column_stack(numeric)] if numeric else []
    unreadable: dict[int, str] = {}
    for column in columns:
        if kinds[column] == "image":
            parts.append(_picture_digests(inputs[column], unreadable, progress))
        elif kinds[column] == "embedding":
            parts.append(inputs[column])
        elif kinds[column] in ("text", "category"):
            parts.append(hashlib.sha256(text.encode()).digest() for text in inputs[column])
    hashes = [
        hashlib.sha256(b"".join(row)).hexdigest()[:_LENGTH] for row in zip(*parts, strict=True)
    ]
    return hashes, unreadable


def source_digest(ids: Sequence[str], hashes: Sequence[str], labels: Labels | None) -> str:
    digest = hashlib.sha256()
    for column in (ids, hashes, () if labels is None else labels.tolist()):
        digest.update("\0".join(map(str, column)).encode())
    return digest.hexdigest()[:_LENGTH]


def _picture_digests(
    pictures: Sequence[Path | bytes], unreadable: dict[int, str], progress: Progress
) -> list[bytes]:
    digests = []
    for row, picture in enumerate(pictures):
        try:
            digests.append(_picture_digest(picture))
        except OSError as error:
            unreadable[row] = f"cannot be read: {error.strerror or 'no such file'}"
            digests.append(b"")
        if row % 100 == 99 or row + 1 == len(pictures):
            progress("Reading pictures", row + 1, len(pictures))
    return digests


def _picture_digest(picture: Path | bytes) -> bytes:
    if isinstance(picture, bytes):
        return hashlib.sha256(picture).digest()
    if not is_file(picture):  # Opening a pipe or a device could wait for ever.
        raise FileNotFoundError
    with picture.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
