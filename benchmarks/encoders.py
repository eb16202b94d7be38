"""The text encoder against sentence-transformers, and the image encoder against a plain loop.

    python -m benchmarks.encoders DATA

Both sides run on one thread with no cache, in turns, and each is counted at its best round.
"""

import argparse
import json
import os
import time
import zipfile
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Floats
from redistill.data import read_table
from redistill.inputs import Encoder, fit_encoder
from redistill.inputs.images import DEFAULT_IMAGE_MODEL

RESULTS = Path("results/encoders.json")
PEER_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PEER_BATCH = 32
ROUNDS = 3


def race(ours: Callable[[], Floats], peer: Callable[[], Floats]) -> dict[str, float]:
    seconds: dict[str, list[float]] = {"ours": [], "peer": []}
    vectors = {}
    for _ in range(ROUNDS):
        for side, encode in (("ours", ours), ("peer", peer)):
            start = time.process_time()
            vectors[side] = encode()
            seconds[side].append(time.process_time() - start)
    peer_units = vectors["peer"] / np.linalg.norm(vectors["peer"], axis=1, keepdims=True)
    return {
        "ours_ms": 1000 * min(seconds["ours"]) / len(peer_units),
        "peer_ms": 1000 * min(seconds["peer"]) / len(peer_units),
        "speed_ratio": min(seconds["peer"]) / min(seconds["ours"]),
        "largest_difference": float(np.abs(vectors["ours"] - peer_units).max()),
    }


def uncached(encoder: Encoder, values: list[Any]) -> Floats:
    return encoder.encode({"input": values}, cache=False).features


def race_texts(path: Path, count: int, *, singly: bool = False) -> dict[str, float]:
    from sentence_transformers import SentenceTransformer

    texts = list(dict.fromkeys(read_table(path).cells("text")))[:count]
    encoder, _ = fit_encoder({"input": texts[:100]}, {"input": "text"})
    peer = SentenceTransformer(PEER_TEXT_MODEL, device="cpu")
    calls = [[text] for text in texts] if singly else [texts]
    return race(
        lambda: np.vstack([uncached(encoder, call) for call in calls]),
        lambda: np.vstack([peer.encode(call, batch_size=PEER_BATCH) for call in calls]),
    )


def race_pictures(path: Path, count: int) -> dict[str, float]:
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    with zipfile.ZipFile(path) as archive:
        files = [archive.read(part) for part in archive.infolist()[:200] if not part.is_dir()]
    pictures = files[:count]
    encoder, _ = fit_encoder({"input": pictures[:1]}, {"input": "image"}, device="cpu")
    processor = AutoImageProcessor.from_pretrained(DEFAULT_IMAGE_MODEL)
    network = AutoModel.from_pretrained(DEFAULT_IMAGE_MODEL).eval()

    def plain_loop() -> Floats:
        batches = []
        for start in range(0, count, PEER_BATCH):
            batch = [Image.open(BytesIO(file)) for file in pictures[start : start + PEER_BATCH]]
            with torch.inference_mode():
                batches.append(network(**processor(batch, return_tensors="pt")).pooler_output)
        return torch.cat(batches).numpy()

    return race(partial(uncached, encoder, pictures), plain_loop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    cases = {
        "short texts": partial(race_texts, data / "banking77/train.csv", 1000),
        "news texts": partial(race_texts, data / "agnews_crowd/train.csv", 300),
        "one text a call": partial(race_texts, data / "banking77/train.csv", 100, singly=True),
        "pictures": partial(race_pictures, data / "cifar10n/images.zip", PEER_BATCH),
    }
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    RESULTS.parent.mkdir(exist_ok=True)
    for case, run in cases.items():
        if case not in results:
            results[case] = run()
            RESULTS.write_text(json.dumps(results, indent=1))
        print(case, *(f"{name}={value:.3g}" for name, value in results[case].items()))


if __name__ == "__main__":
    main()
