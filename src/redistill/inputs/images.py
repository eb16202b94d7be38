"""Pictures to features through a pretrained backbone."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.cache import VectorCache, content_key
from redistill.inputs.image_networks import BuiltBackbone, TorchBackbone, can_be_built
from redistill.inputs.onnx_sessions import in_threads, require_same_twice
from redistill.inputs.picture_files import open_picture, picture_bytes
from redistill.inputs.pretrained import Layout, Pretrained
from redistill.inputs.protocol import Encoded, EncodeOptions
from redistill.inputs.torch_models import require_torch, torch_device, wants_torch
from redistill.inputs.vectors import unit_rows

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
_LAYOUT = Layout(
    weights=lambda folder: [["model*.safetensors"]],
    settings=lambda folder: [
        (folder / name).read_bytes() for name in ("config.json", "preprocessor_config.json")
    ],
)

_STAGE = "Encoding pictures"
_DECODING_THREADS = 4
_SAVED_TOGETHER = 32
_MAX_ASPECT = 16

Picture = Path | bytes


class ImageEncoder:
    """One unit vector for each picture. No network is loaded if all of them are cached.

    With `rules=1` it gives the vectors of format 1: by PyTorch, and never quantised.
    """

    name: ClassVar[str] = "image"

    def __init__(self, model: Pretrained, device: str | None, rules: int = 2) -> None:
        if device not in (None, "cpu"):
            require_torch(f"Encoding pictures on {device!r}")
            torch_device(device)
        self.model, self._device, self._rules = model, device, rules

    @classmethod
    def named(cls, name: str | None, device: str | None) -> "ImageEncoder":
        return cls(Pretrained(_LAYOUT, name or DEFAULT_IMAGE_MODEL), device)

    @classmethod
    def load(cls, state: dict[str, Any], copy: str | None, device: str | None) -> "ImageEncoder":
        return cls(Pretrained.from_state(_LAYOUT, state, copy), device, state.get("rules", 1))

    def state(self) -> dict[str, Any]:
        return self.model.state() | {"rules": self._rules}

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is told which model this is, and loads it for itself."""
        return ImageEncoder, (self.model.unopened(), self._device, self._rules)

    def encode(self, columns: Sequence[Sequence[Picture]], options: EncodeOptions) -> Encoded:
        (pictures,) = columns
        keys, unreadable = _content_keys(pictures)
        variant = "" if self._rules == 1 else "-integer" if self._is_built else "-float"
        cache = VectorCache(self.model.digest + variant if options.cache else None)
        vectors = cache.get(keys.values())
        waiting = {key: pictures[row] for row, key in keys.items() if key not in vectors}
        total = len(vectors) + len(waiting)
        faults: dict[bytes, str] = {}
        options.progress(_STAGE, len(vectors), total)
        for batch in _gathered(self._embedded(waiting, faults), _SAVED_TOGETHER):
            cache.put(list(batch), np.stack(list(batch.values())))
            vectors |= batch
            options.progress(_STAGE, len(vectors) + len(faults), total)
        options.progress(_STAGE, total, total)
        unreadable |= {row: faults[key] for row, key in keys.items() if key in faults}
        rows = [vectors[key] for key in keys.values() if key in vectors]
        features = unit_rows(np.stack(rows)) if rows else np.empty((0, 0), dtype=np.float32)
        return Encoded(features, unreadable=unreadable, notes=cache.notes)

    @cached_property
    def _is_built(self) -> bool:
        return self._rules > 1 and can_be_built(self.model.folder) and not wants_torch(self._device)

    @cached_property
    def _backbone(self) -> BuiltBackbone | TorchBackbone:
        folder = self.model.folder
        if self._is_built:
            return BuiltBackbone(folder, self.model.weights, self.model.digest)
        backbone = TorchBackbone(folder, self._device, first_token=self._rules == 1)
        if self._rules > 1:
            probe = [backbone.pixels(Image.radial_gradient("L").convert("RGB"))]
            require_same_twice(lambda: backbone.embed(probe), folder)
        return backbone

    def _embedded(
        self, pictures: dict[bytes, Picture], faults: dict[bytes, str]
    ) -> Iterator[tuple[bytes, Floats]]:
        """Yield each key with its vector, and add each picture that fails to `faults`."""
        if not pictures:
            return
        backbone = self._backbone

        def decode(key: bytes) -> tuple[bytes, Floats | None]:
            try:
                return key, backbone.pixels(middle_of(open_picture(pictures[key])))
            except InputError as error:
                faults[key] = str(error)
                return key, None

        def embed(batch: dict[bytes, Floats]) -> Iterator[tuple[bytes, Floats]]:
            return zip(batch, backbone.embed(list(batch.values())), strict=True)

        decoded = in_threads(decode, pictures, _DECODING_THREADS)
        readable = ((key, pixels) for key, pixels in decoded if pixels is not None)
        for pairs in in_threads(embed, _gathered(readable, backbone.batch_size), backbone.threads):
            yield from pairs


def _gathered(pairs: Iterator[tuple[bytes, Floats]], size: int) -> Iterator[dict[bytes, Floats]]:
    while batch := dict(islice(pairs, size)):
        yield batch


def middle_of(picture: Image.Image) -> Image.Image:
    """Resizing a thin strip by its short side would take gigabytes, so keep its middle."""
    width, height = (min(side, _MAX_ASPECT * min(picture.size)) for side in picture.size)
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture.crop((left, top, left + width, top + height))


def _content_keys(pictures: Sequence[Picture]) -> tuple[dict[int, bytes], dict[int, str]]:
    """Return the key of each row whose file can be read, and the reason for each other row."""
    keys, unreadable = {}, {}
    for row, picture in enumerate(pictures):
        try:
            keys[row] = content_key(picture_bytes(picture))
        except InputError as error:
            unreadable[row] = str(error)
    return keys, unreadable
