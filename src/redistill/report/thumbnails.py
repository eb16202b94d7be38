"""Pictures made small enough to live inside the page."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

from redistill.errors import InputError
from redistill.inputs import open_picture

LONGEST_SIDE = 256
LONGEST_LOSSLESS_SIDE = 64
LONGEST_BLOCKY_SIDE = 16


@dataclass(frozen=True)
class Thumbnail:
    uri: str
    blocky: bool  # So few pixels that smoothing would only blur them.


def thumbnail(source: Path | bytes) -> Thumbnail | None:
    """Return None for a picture that has gone since it was encoded: that must not cost the run."""
    try:
        picture = open_picture(source)
    except InputError:
        return None
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    side = max(picture.size)
    kind = "png" if side <= LONGEST_LOSSLESS_SIDE else "jpeg"
    picture.info.clear()  # A page that is forwarded should not carry a camera's notes.
    file = io.BytesIO()
    picture.save(file, kind, quality=80)
    content = base64.b64encode(file.getvalue()).decode()
    return Thumbnail(f"data:image/{kind};base64,{content}", side <= LONGEST_BLOCKY_SIDE)
