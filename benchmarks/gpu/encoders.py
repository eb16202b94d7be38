"""The encoders, on generated texts and pictures. Each returns a function that does the work."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from redistill.arrays import Floats
from redistill.inputs import fit_encoder
from redistill.inputs.protocol import EncodeOptions
from redistill.inputs.vectors import unit_rows

WORDS = "my card the bank was not sent why is there a fee on this transfer help please"
TEXTS, PICTURES = 4000, 256


def of_texts(name: str | None, device: str) -> Callable[[], Floats]:
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS.split(), size)) for size in rng.integers(8, 60, TEXTS)]
    encoder, _ = fit_encoder({"x": texts[:20]}, {"x": "text"}, name=name, device=device)
    sentences, options = encoder.blocks[0].encoder.sentences, EncodeOptions(cache=False)

    def views(_: object, values: Floats) -> Floats:
        return unit_rows(values.astype(np.float32))

    sentences.encode_through([views], [texts[:20]], options)  # Loads the network.
    return lambda: sentences.encode_through([views], [texts], options).features


def of_pictures(name: str | None, device: str) -> Callable[[], Floats]:
    pictures = []
    for pixels in np.random.default_rng(0).integers(256, size=(PICTURES, 8, 8, 3), dtype=np.uint8):
        Image.fromarray(pixels).resize((256, 256)).save(file := io.BytesIO(), "jpeg")
        pictures.append(file.getvalue())
    encoder, _ = fit_encoder({"x": pictures[:2]}, {"x": "image"}, name=name, device=device)
    encoder.encode({"x": pictures[:2]}, cache=False)
    return lambda: unit_rows(encoder.encode({"x": pictures}, cache=False).features)
