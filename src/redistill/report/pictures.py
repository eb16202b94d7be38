"""Small copies of pictures, for pages and queues."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from redistill.errors import InputError
from redistill.inputs import open_picture

LONGEST_BLOCKY_SIDE = 16


@dataclass(frozen=True)
class SmallPicture:
    content: bytes
    mimetype: str
    blocky: bool  # So few pixels that smoothing would only blur them.

    @classmethod
    def of(cls, source: Path | bytes, side: int, lossless_side: int, quality: int) -> Self | None:
        """Return None for a picture that has gone since it was encoded."""
        try:
            picture, file = open_picture(source), io.BytesIO()
        except InputError:
            return None
        picture.thumbnail((side, side))
        picture.info.clear()  # A page that is forwarded should not carry a camera's notes.
        kind = "png" if max(picture.size) <= lossless_side else "jpeg"
        picture.save(file, kind, quality=quality)
        return cls(file.getvalue(), f"image/{kind}", max(picture.size) <= LONGEST_BLOCKY_SIDE)

    @property
    def uri(self) -> str:
        return f"data:{self.mimetype};base64,{base64.b64encode(self.content).decode()}"
