"""A run's model when it is a network trained from scratch, and the pixels that it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from PIL import ImageOps
from safetensors import SafetensorError
from scipy.special import softmax

from redistill.arrays import Floats, Ints, Labels
from redistill.errors import InputError
from redistill.inputs import open_picture
from redistill.inputs.protocol import EncodeOptions
from redistill.progress import Progress
from redistill.runs.held_out import StoredPredictions
from redistill.runs.manifest import damaged, read_json, write_json
from redistill.runs.model import RowPredictions
from redistill.tasks import LabelFit
from redistill.tasks.classes import class_columns

if TYPE_CHECKING:  # PyTorch is imported where it is used, after `require_deep` has found it.
    from torch import nn

FORMAT = 1
DESIGN, WEIGHTS = "network.json", "network.safetensors"
_BATCH = 128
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


def require_deep() -> None:
    """Name the extra to install, as a fault for the user to mend, where PyTorch is missing."""
    try:
        import_module("redistill.deep")
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError(str(error)) from error


@dataclass(frozen=True)
class Design:
    """All that is needed to build a network again."""

    architecture: str
    classes: list[str]
    channels: int
    side: int

    def build(self) -> "nn.Module":
        """Return an untrained network."""
        from redistill.deep.networks import convnet, resnet44, resnet50

        build = {each.__name__: each for each in (convnet, resnet44, resnet50)}[self.architecture]
        return build(len(self.classes), shape=(self.channels, self.side, self.side))


@dataclass(frozen=True, eq=False)
class NetworkModel:
    """A trained network. Its logits times `sharpness` give its confidence in the true class."""

    kind: ClassVar[str] = "network"
    reference: ClassVar[None] = None

    design: Design
    network: "nn.Module"
    sharpness: float = 1.0
    teachers: StoredPredictions | None = None  # Saved for a review to read. Predicting needs none.

    def save(self, folder: Path) -> None:
        from safetensors.torch import save

        if self.teachers is not None:
            self.teachers.save(folder)
        weights = self.network.state_dict().items()
        (folder / WEIGHTS).write_bytes(save({k: v.cpu().contiguous() for k, v in weights}))
        stored = {"format": FORMAT, "design": asdict(self.design), "sharpness": self.sharpness}
        write_json(folder / DESIGN, stored)

    @classmethod
    def load(cls, folder: Path, *, device: str | None) -> Self:
        require_deep()
        from safetensors.torch import load

        from redistill.deep.learner import choose_device, seeded

        place = choose_device(device)
        try:
            stored = read_json(folder / DESIGN)
            if stored["format"] != FORMAT:
                raise ValueError(f"format {stored['format']} needs a later redistill")
            design = Design(**stored["design"])
            with seeded(place):  # Building draws random weights.
                network = design.build()
            network.load_state_dict(load((folder / WEIGHTS).read_bytes()))
            return cls(design, network.to(place).eval(), float(stored["sharpness"]))
        except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
            raise damaged(folder.parent, f"its network is unreadable ({error})") from error

    @property
    def classes(self) -> Labels:
        return np.array(self.design.classes, dtype=object)

    def encoders(self) -> list[dict[str, Any]]:
        return []

    def predict(
        self, inputs: Mapping[str, Any], fit: LabelFit, how: EncodeOptions
    ) -> RowPredictions:
        (pictures,), grey = inputs.values(), self.design.channels == 1
        pixels = read_pixels(pictures, side=self.design.side, grey=grey, progress=how.progress)
        proba = softmax(self.sharpness * self.logits(pixels.values), axis=1)
        return RowPredictions(class_columns(self.classes, proba), pixels.unreadable)

    def logits(self, pixels: Ints) -> Floats:
        """Return scores of shape (n_samples, n_classes)."""
        import torch

        from redistill.deep.learner import infer

        device = next(self.network.parameters()).device
        batches = torch.from_numpy(pixels).split(_BATCH)
        return torch.cat([infer(self.network, b.to(device), device).cpu() for b in batches]).numpy()

    def names(self, logits: Floats) -> Labels:
        """Return each row's likeliest class."""
        return self.classes[logits.argmax(axis=1)]
