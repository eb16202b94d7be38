"""Each default encoder against PyTorch running the same model.

    python -m benchmarks.encoders DATA

Both sides run with no cache, in turns, and each is counted at its best round. With
`OMP_NUM_THREADS=1` the times are of CPU. Otherwise they need an idle machine.
"""

import argparse
import zipfile
from collections.abc import Callable
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.measuring import kept, timed
from redistill.arrays import Floats
from redistill.inputs import fit_encoder
from redistill.inputs.images import DEFAULT_IMAGE_MODEL
from redistill.inputs.onnx_sessions import thread_count
from redistill.inputs.protocol import EncodeOptions
from redistill.inputs.texts import DEFAULT_TEXT_MODEL
from redistill.inputs.vectors import unit_rows

PEER_BATCH = 32
Sides = dict[str, Callable[[], Floats]]


def race(sides: Sides, rounds: int) -> tuple[dict[str, float], dict[str, Floats]]:
    vectors, seconds = {}, dict.fromkeys(sides, np.inf)
    for _ in range(rounds):
        for side, encode in sides.items():
            found, spent = timed(encode, thread_count())
            vectors[side], seconds[side] = unit_rows(found), min(spent, seconds[side])
    return {
        **{f"{side}_ms": 1000 * spent / len(found) for side, spent in seconds.items()},
        "times_as_fast": seconds["peer"] / seconds["ours"],
        "cosine": float(np.mean((vectors["ours"] * vectors["peer"]).sum(axis=1))),
    }, vectors


def race_texts(path: Path, count: int, *, singly: bool = False) -> dict[str, float]:
    """Our time includes the inner layers, the n-grams and the projection."""
    from sentence_transformers import SentenceTransformer

    column = pd.read_csv(path)["text"].drop_duplicates().sample(frac=1, random_state=0).tolist()
    encoder = fit_encoder({"input": column[-1000:]}, {"input": "text"})[0].blocks[0].encoder
    peer = SentenceTransformer(DEFAULT_TEXT_MODEL, device="cpu")
    calls = [[text] for text in column[:count]] if singly else [column[:count]]

    def embedding(texts: list[str], views: Floats) -> Floats:
        encoder.projections[0](texts, views)
        return views[:, : views.shape[1] // 8].astype(np.float32)

    def ours(texts: list[str]) -> Floats:
        options = EncodeOptions(cache=False)
        return encoder.sentences.encode_through([embedding], [texts], options).features

    theirs = partial(peer.encode, prompt="query: ", batch_size=PEER_BATCH)
    sides = {"ours": ours, "peer": theirs}
    return race({k: lambda f=f: np.vstack([*map(f, calls)]) for k, f in sides.items()}, 2)[0]


def race_pictures(path: Path, count: int) -> dict[str, float]:
    """Accuracy is logistic regression's on the true labels, cross-validated on the same folds."""
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.startswith("test/")]
        names = np.random.default_rng(0).permutation(names)[:count]
        pictures = [archive.read(name) for name in names]
    encoder, _ = fit_encoder({"input": pictures[:1]}, {"input": "image"}, device="cpu")
    encoder.encode({"input": pictures[:1]}, cache=False)  # Loads the network.
    processor = AutoImageProcessor.from_pretrained(DEFAULT_IMAGE_MODEL)
    network = AutoModel.from_pretrained(DEFAULT_IMAGE_MODEL).eval()

    def plain_loop() -> Floats:
        batches = []
        for start in range(0, count, PEER_BATCH):
            batch = [Image.open(BytesIO(file)) for file in pictures[start : start + PEER_BATCH]]
            with torch.inference_mode():
                batches.append(network(**processor(batch, return_tensors="pt")).pooler_output)
        return torch.cat(batches).numpy()

    def ours() -> Floats:
        return encoder.encode({"input": pictures}, cache=False).features

    figures, vectors = race({"ours": ours, "peer": plain_loop}, 1)
    labels = np.array([name.split("/")[1] for name in names])
    folds = RepeatedStratifiedKFold(n_repeats=5, random_state=0)
    hits = {side: np.zeros(count) for side in vectors}
    for (side, x), (seen, held) in product(vectors.items(), folds.split(labels, labels)):
        model = LogisticRegression(C=10).fit(x[seen], labels[seen])
        hits[side][held] += 100 * (model.predict(x[held]) == labels[held]) / folds.n_repeats
    figures |= {f"{side}_accuracy": float(one.mean()) for side, one in hits.items()}
    return figures | {"gap_error": float(np.std(hits["ours"] - hits["peer"]) / count**0.5)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--pictures", type=int, default=512)
    parser.add_argument("--cases", nargs="+", help="such as pictures; by default, all")
    parser.add_argument("--out", type=Path, default=Path("results/encoders"))
    options = parser.parse_args()
    data = options.data
    cases = {
        "short texts": partial(race_texts, data / "banking77/train.csv", 500),
        "news texts": partial(race_texts, data / "agnews_crowd/train.csv", 150),
        "one text a call": partial(race_texts, data / "banking77/train.csv", 50, singly=True),
        "pictures": partial(race_pictures, data / "cifar10n/images.zip", options.pictures),
    }
    for case in options.cases or cases:
        figures = kept(options.out / f"{case} at {thread_count()}.json", cases[case])
        print(case, *(f"{name}={value:.4g}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
