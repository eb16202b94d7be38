"""Pictures: named by a path in a cell, stored in one, or handed over one by one."""

import base64
import hashlib
import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from PIL import Image

from redistill.errors import InputError
from redistill.inputs.cells import CellReader, Column
from redistill.inputs.images import ImageEncoder, Picture
from redistill.inputs.ngrams import NgramEncoder
from redistill.inputs.picture_files import (
    ORIENTATION,
    found_by_their_ends,
    has_picture_suffix,
    is_file,
    picture_path,
    starts_as_picture,
)
from redistill.inputs.pretrained import read_settings, unusable
from redistill.inputs.protocol import ColumnEncoder, InputKind, ModelChoice
from redistill.progress import Progress
from redistill.tables.table import Table, is_bytes

_DATA_URI = re.compile(r"data:image/[\w.+-]+;base64,")


class PictureKind(InputKind):
    """Values are a list of absolute paths, or of files' bytes."""

    name, title, shown_as, in_files, is_rich = "image", "Pictures", "picture", True, True

    def detect(self, column: Column) -> str | None:
        is_inline = all(map(_DATA_URI.match, column.sample))
        if is_inline and column.table.dialect.rules.inline_pictures:
            return self.name
        if sum(map(has_picture_suffix, column.sample)) <= 0.8 * len(column.sample):
            return None
        paths = _paths(column.table, column.sample)
        return self.name if any(map(is_file, paths)) else "lost pictures"

    def read(self, cells: CellReader, column: str, spelling: str | None) -> list[Picture]:
        if is_bytes(values := cells.table.columns[column]):
            return [content or b"" for content in values.to_pylist()]
        own = cells.table.cells(column)
        paths = iter(_paths(cells.table, [cell for cell in own if not _inline(cell)]))
        return [_inline(cell) or next(paths) for cell in own]

    def from_items(self, items: Sequence[Any]) -> list[Picture]:
        return [_as_picture(item) for item in items]

    def digest(
        self, values: Sequence[Picture], unreadable: dict[int, str], progress: Progress
    ) -> list[bytes]:
        digests = []
        for row, picture in enumerate(values):
            try:
                digests.append(_digest(picture))
            except OSError as error:
                unreadable[row] = f"cannot be read: {error.strerror or 'no such file'}"
                digests.append(b"")
            if row % 100 == 99 or row + 1 == len(values):
                progress("Reading pictures", row + 1, len(values))
        return digests

    def takes_model(self, name: str) -> bool:
        return name != NgramEncoder.name

    def fit_encoder(self, columns: Sequence[Any], choice: ModelChoice) -> ColumnEncoder:
        encoder = ImageEncoder.named(choice.name, choice.device)
        folder = encoder.model.settings_folder
        if (turn := read_settings(folder / "config.json").get("pooler_act", "tanh")) != "tanh":
            raise unusable(folder, f"has the pooler_act {turn!r}, which is not supported")
        return encoder

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        return ImageEncoder.load(state, choice.name, choice.device)

    def preview(self, value: Picture) -> Picture:
        return value


def holds_pictures(values: pa.Array) -> bool:
    """Whether a column of bytes is of picture files."""
    return any(map(starts_as_picture, values[:50].drop_null().to_pylist()))


def is_stored_within(table: Table, column: str) -> bool:
    """Whether a column holds pictures themselves, and not their paths."""
    return is_bytes(table.columns[column]) or any(map(_DATA_URI.match, table.sample(column, 1)))


def _inline(cell: str) -> bytes | None:
    """Decode a picture that a web page's address holds, as Prodigy stores one."""
    if start := _DATA_URI.match(cell):
        with suppress(ValueError):
            return base64.b64decode(cell[start.end() :])
    return None


def _paths(table: Table, cells: Sequence[str]) -> list[Path]:
    """If none is where its cell says, as after an upload to a tool, they are searched for."""
    folder = table.pictures or (table.path and table.path.parent)
    paths = [picture_path(cell, (folder or Path()).absolute()) for cell in cells]
    if not (cells and folder and table.dialect.rules.reads_more_shapes) or any(map(is_file, paths)):
        return paths
    found = found_by_their_ends(cells, folder.absolute())
    return [found.get(cell, path) for cell, path in zip(cells, paths, strict=True)]


def _digest(picture: Picture) -> bytes:
    if isinstance(picture, bytes):
        return hashlib.sha256(picture).digest()
    if not is_file(picture):  # Opening a pipe or a device could wait for ever.
        raise FileNotFoundError
    with picture.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _as_picture(item: Any) -> Picture:
    if isinstance(item, bytes):
        return item
    if isinstance(item, str | os.PathLike):
        return picture_path(os.fspath(item), Path.cwd())
    file = io.BytesIO()
    try:
        picture = item if isinstance(item, Image.Image) else Image.fromarray(item)
        # TIFF keeps every mode without loss, and the orientation with it.
        orientation = {ORIENTATION: picture.getexif().get(ORIENTATION, 1)}
        picture = picture.convert("RGBA") if picture.has_transparency_data else picture.copy()
        picture.save(file, "TIFF", compression="raw", tiffinfo=orientation)
    except (AttributeError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"A picture of type {type(item).__name__} cannot be read ({error}). Pass its path, "
            "its bytes, a PIL image or an array of uint8."
        ) from error
    return file.getvalue()


PICTURE = PictureKind()
