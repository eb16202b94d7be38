"""Pictures as the bytes that a network trained from scratch takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageOps

from redistill.arrays import Ints
from redistill.errors import InputError
from redistill.inputs import open_picture
from redistill.progress import Progress

SMALLEST_SIDE, LARGEST_USUAL_SIDE = 8, 32
_SAMPLE = 50


@dataclass(frozen=True, eq=False)
class Pixels:
    """The readable pictures, as (n_samples, channels, side, side)."""

    values: Ints
    unreadable: dict[int, str]

    def grey_if_colourless(self) -> "Pixels":
        """Keep one channel if no picture has any colour."""
        colourless = all((picture == picture[:1]).all() for picture in self.values)
        return Pixels(self.values[:, :1].copy(), self.unreadable) if colourless else self


def usual_side(pictures: Sequence[Path | bytes]) -> int:
    """Return the median shorter side of some pictures, within what the networks were made for."""
    sides = []
    for source in pictures[:: max(1, len(pictures) // _SAMPLE)]:
        try:
            sides.append(min(open_picture(source).size))
        except InputError:
            continue  # `read_pixels` reports it.
    return int(np.clip(np.median(sides or LARGEST_USUAL_SIDE), SMALLEST_SIDE, LARGEST_USUAL_SIDE))


def read_pixels(
    pictures: Sequence[Path | bytes], *, side: int, grey: bool = False, progress: Progress
) -> Pixels:
    """Scale each picture to cover a square, and keep its centre."""
    unreadable: dict[int, str] = {}
    values = np.empty((len(pictures), 1 if grey else 3, side, side), dtype=np.uint8)
    for row, source in enumerate(pictures):
        try:
            square = ImageOps.fit(open_picture(source), (side, side))
        except InputError as error:
            unreadable[row] = str(error)
        else:
            channels = np.atleast_3d(np.asarray(square.convert("L") if grey else square))
            values[row - len(unreadable)] = channels.transpose(2, 0, 1)
        progress("Reading pictures", row + 1, len(pictures))
    return Pixels(values[: len(pictures) - len(unreadable)], unreadable)
