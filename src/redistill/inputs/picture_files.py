"""Picture files: telling them from others, finding one, and decoding it as a person sees it."""

import io
import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image, UnidentifiedImageError

from redistill.errors import InputError

_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|gif|bmp|tiff?|p[pgb]m|avif|jp2|heic)$", re.IGNORECASE)
_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftypavif",
    re.DOTALL,
)
ORIENTATION = 0x0112
_TURNS: dict[Any, int] = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
MOST_SEARCHED = 1_000_000
MAX_PIXELS = 150_000_000
# Pillow knows more, but some of those run other programs on the file.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF", "JPEG2000")
# A large JPEG decodes several times faster at a fraction of its size, and no backbone sees more.
_ENOUGH_PIXELS = (768, 768)


def has_picture_suffix(name: str) -> bool:
    return _SUFFIX.search(name) is not None


def starts_as_picture(content: bytes) -> bool:
    return _START.match(content) is not None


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
            return starts_as_picture(file.read(16))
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


def found_by_their_ends(cells: Sequence[str], folder: Path) -> dict[str, Path]:
    """Find files at any depth by the longest end of each path or address that one alone has."""
    files = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    by_end: dict[tuple[str, ...], list[Path]] = {}
    for file in islice(files, MOST_SEARCHED):
        parts = file.relative_to(folder).parts
        for at in range(len(parts)):
            by_end.setdefault(parts[at:], []).append(file)
    found: dict[str, Path] = {}
    for cell in set(cells):
        steps = tuple(re.split(r"[/\\]|\?d=", unquote(cell.strip())))
        own = next(filter(None, (by_end.get(steps[at:]) for at in range(len(steps)))), [])
        found |= {cell: own[0]} if len(own) == 1 else {}
    claims = Counter(found.values())
    return {cell: path for cell, path in found.items() if claims[path] == 1}


def open_picture(source: Path | bytes) -> Image.Image:
    """Decode a file or its bytes: upright, in 8-bit RGB, on white. Or say why it cannot be."""
    content = picture_bytes(source)
    try:
        return _as_rgb(_decode(content))
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError("not a picture in a known format") from error
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        raise InputError(f"damaged picture: {error}") from error


def picture_bytes(source: Path | bytes) -> bytes:
    try:
        content = source if isinstance(source, bytes) else source.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if not content:
        raise InputError("empty file")
    return content


def _decode(content: bytes) -> Image.Image:
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    picture = Image.open(io.BytesIO(content), formats=formats)
    if picture.width * picture.height > MAX_PIXELS:
        raise _too_large()
    picture.draft(None, _ENOUGH_PIXELS)
    picture.load()
    turn = _TURNS.get(picture.getexif().get(ORIENTATION))  # Pillow's own would rewrite every tag.
    return picture if turn is None else picture.transpose(Image.Transpose(turn))


def _too_large() -> InputError:
    return InputError(f"over the limit of {MAX_PIXELS:,} pixels")


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        picture = _to_eight_bits(picture)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def _to_eight_bits(picture: Image.Image) -> Image.Image:
    """Scale by the depth in use. Pillow's own conversion clips, which leaves 16 bits all white."""
    values = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0, neginf=0)
    brightest = float(values.max())
    depths = (1.0, 255.0, 65535.0) if picture.mode == "F" else (255.0, 4095.0, 65535.0)
    white = next((depth for depth in depths if brightest <= depth), brightest)
    return Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
