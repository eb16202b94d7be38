"""Telling picture files from others, and finding the one that a cell names."""

import os
import re
from pathlib import Path

_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|gif|bmp|tiff?|p[pgb]m|avif|jp2|heic)$", re.IGNORECASE)
_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftypavif",
    re.DOTALL,
)


def has_picture_suffix(name: str) -> bool:
    return _SUFFIX.search(name) is not None


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path's own raises on a name that is too long)


def is_picture(path: Path) -> bool:
    """Go by the name, or else the first bytes. Whether it can be decoded is found out later."""
    if has_picture_suffix(path.name):
        return True
    if not is_file(path):
        return False
    try:
        with path.open("rb") as file:
            return _START.match(file.read(16)) is not None
    except OSError:
        return False


def picture_path(cell: str, folder: Path) -> Path:
    """Look beside the table, then in the working folder, allowing for Windows' backslashes."""
    written = os.path.expanduser(cell.strip())  # noqa: PTH111 (Path's own can raise)
    candidates = [
        base / name
        for base in (folder, Path.cwd())
        for name in (written, written.replace("\\", "/"))
    ]
    return next(filter(is_file, candidates), candidates[0])
