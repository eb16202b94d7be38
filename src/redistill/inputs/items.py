"""Texts and pictures that come one by one, with no table around them."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from redistill.data.schema import Schema
from redistill.errors import InputError
from redistill.inputs.picture_files import picture_path
from redistill.tables.decoding import decode
from redistill.tables.delimited import lines_of
from redistill.tables.formats import read_bytes
from redistill.tables.names import name_key

_ORIENTATION = 0x0112


def plain_lines(path: Path, schema: Schema) -> list[str] | None:
    """Return the lines of a .txt file of texts, unless its first line shows it to be a table."""
    if path.suffix.lower() != ".txt" or list(schema.kinds.values()) != ["text"]:
        return None
    lines = list(lines_of(decode(read_bytes(path), str(path)).text))
    names = {name_key(cell.strip('"\r\n')) for cell in re.split("[\t,;|]", "".join(lines[:1]))}
    return None if name_key(next(iter(schema.kinds))) in names else lines


def as_list(data: Any) -> list[Any]:
    if isinstance(data, Mapping | bytes) or hasattr(data, "getbands"):
        return [data]
    if hasattr(data, "isna"):
        return [None if gap else item for item, gap in zip(data, data.isna(), strict=True)]
    if not isinstance(data, Iterable):
        raise InputError(f"Data of type {type(data).__name__} cannot be read. Pass a list.")
    return list(data)


def as_picture(item: Any) -> Path | bytes:
    if isinstance(item, bytes):
        return item
    if isinstance(item, str | os.PathLike):
        return picture_path(os.fspath(item), Path.cwd())
    from PIL import Image

    file = io.BytesIO()
    try:
        picture = item if isinstance(item, Image.Image) else Image.fromarray(item)
        # TIFF keeps every mode without loss, and the orientation with it.
        orientation = {_ORIENTATION: picture.getexif().get(_ORIENTATION, 1)}
        picture = picture.convert("RGBA") if picture.has_transparency_data else picture.copy()
        picture.save(file, "TIFF", compression="raw", tiffinfo=orientation)
    except (AttributeError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"A picture of type {type(item).__name__} cannot be read ({error}). Pass its path, "
            "its bytes, a PIL image or an array of uint8."
        ) from error
    return file.getvalue()
