"""Pictures to features through a pretrained backbone."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.cache import VectorCache, content_key
from redistill.inputs.picture_files import open_picture, picture_bytes
from redistill.inputs.pretrained import Layout, Pretrained
from redistill.inputs.protocol import Encoded, EncodeOptions
from redistill.inputs.torch_models import load_torch_model, loading, require_torch, torch_device
from redistill.inputs.vectors import unit_rows

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
IMAGE_LAYOUT = Layout(
    weights=[["model*.safetensors"]],
    settings=lambda folder: [
        (folder / name).read_bytes() for name in ("config.json", "preprocessor_config.json")
    ],
)

_STAGE = "Encoding pictures"
_CPU_BATCH, _GPU_BATCH = 8, 64
_DECODING_THREADS = 4
_MAX_ASPECT = 16

Picture = Path | bytes


class Backbone:
    """A vision model with its own resizing and normalisation."""

    def __init__(self, folder: Path, device: str | None) -> None:
        require_torch("Encoding pictures")
        from transformers import AutoImageProcessor

        self._model = load_torch_model(folder, device)
        with loading(folder):
            self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self.batch_size = _CPU_BATCH if self._model.device.type == "cpu" else _GPU_BATCH

    def pixels(self, source: Picture) -> Floats:
        picture = open_picture(source)
        # Resizing a thin strip by its short side would take gigabytes, so keep its middle.
        width, height = (min(side, _MAX_ASPECT * min(picture.size)) for side in picture.size)
        left, top = (picture.width - width) // 2, (picture.height - height) // 2
        picture = picture.crop((left, top, left + width, top + height))
        return self._processor(picture, return_tensors="pt")["pixel_values"][0].numpy()

    def embed(self, pixels: Sequence[Floats]) -> Floats:
        import torch

        network = getattr(self._model.network, "vision_model", self._model.network)
        with torch.inference_mode():
            output = network(pixel_values=torch.from_numpy(np.stack(pixels)).to(self._model.device))
        pooled = getattr(output, "pooler_output", None)
        if pooled is None or not self._model.pooler_is_trained:
            pooled = output.last_hidden_state[:, 0]
        return pooled.flatten(1).cpu().numpy()


class ImageEncoder:
    """One unit vector for each picture. PyTorch is not imported if all of them are cached."""

    name: ClassVar[str] = "image"

    def __init__(self, model: Pretrained, device: str | None) -> None:
        if device not in (None, "cpu"):
            require_torch("Encoding pictures")
            torch_device(device)
        self.model = model
        self._device = device

    def state(self) -> dict[str, Any]:
        return self.model.state()

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is told which model this is, and loads it for itself."""
        return ImageEncoder, (self.model.unopened(), self._device)

    def encode(self, columns: Sequence[Sequence[Picture]], options: EncodeOptions) -> Encoded:
        (pictures,) = columns
        keys, unreadable = _content_keys(pictures)
        cache = VectorCache(self.model.digest if options.cache else None)
        vectors = cache.get(keys.values())
        waiting = {key: pictures[row] for row, key in keys.items() if key not in vectors}
        total = len(vectors) + len(waiting)
        faults: dict[bytes, str] = {}
        options.progress(_STAGE, len(vectors), total)
        for batch in self._decoded_batches(waiting, faults):
            embedded = self._backbone.embed(list(batch.values()))
            cache.put(list(batch), embedded)
            vectors.update(zip(batch, embedded, strict=True))
            options.progress(_STAGE, len(vectors) + len(faults), total)
        options.progress(_STAGE, total, total)
        unreadable |= {row: faults[key] for row, key in keys.items() if key in faults}
        rows = [vectors[key] for key in keys.values() if key in vectors]
        features = unit_rows(np.stack(rows)) if rows else np.empty((0, 0), dtype=np.float32)
        return Encoded(features, unreadable=unreadable, notes=cache.notes)

    @cached_property
    def _backbone(self) -> Backbone:
        return Backbone(self.model.folder, self._device)

    def _decoded_batches(
        self, pictures: dict[bytes, Picture], faults: dict[bytes, str]
    ) -> Iterator[dict[bytes, Floats]]:
        """Yield batches of pixels by key, and add each picture that fails to `faults`."""
        batch = {}
        for key, decoding in self._decoding_ahead(pictures):
            try:
                batch[key] = decoding.result()
            except InputError as error:
                faults[key] = str(error)
            if len(batch) == self._backbone.batch_size:
                yield batch
                batch = {}
        if batch:
            yield batch

    def _decoding_ahead(
        self, pictures: dict[bytes, Picture]
    ) -> Iterator[tuple[bytes, Future[Floats]]]:
        """Keep threads two batches ahead of the model, and no further, to bound the memory."""
        ahead: deque[tuple[bytes, Future[Floats]]] = deque()
        pool = ThreadPoolExecutor(_DECODING_THREADS)
        try:
            for key, picture in pictures.items():
                ahead.append((key, pool.submit(self._backbone.pixels, picture)))
                if len(ahead) > 2 * self._backbone.batch_size:
                    yield ahead.popleft()
            yield from ahead
        finally:
            pool.shutdown(cancel_futures=True)


def _content_keys(pictures: Sequence[Picture]) -> tuple[dict[int, bytes], dict[int, str]]:
    """Return the key of each row whose file can be read, and the reason for each other row."""
    keys, unreadable = {}, {}
    for row, picture in enumerate(pictures):
        try:
            keys[row] = content_key(picture_bytes(picture))
        except InputError as error:
            unreadable[row] = str(error)
    return keys, unreadable
