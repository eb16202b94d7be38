"""Public sets with near duplicates, leaks and rows of another set planted in them."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance

from redistill.arrays import Ints

# Each set, the one that its foreign rows come from, and how many rows of its own it has.
CASES = {
    "banking77_llm": ("agnews_crowd", 3000),
    "media_bias_llm": ("banking77_llm", 2000),
    "agnews_crowd": ("polarity_crowd", 2000),
    "cifar10n": ("mnist", 800),
}
DEVELOPMENT = {
    "trec_rules": ("polarity_crowd", 3000),
    "polarity_crowd": ("trec_rules", 3000),
    "politeness_llm": ("chemprot_rules", 2000),
    "youtube_rules": ("trec_rules", 1200),
    "mnist": ("cifar10n", 400),
}
FOREIGN, COPIED, TESTED, LEAKED = 0.05, 0.05, 0.2, 0.2


@dataclass(frozen=True, eq=False)
class Planted:
    """Texts, or pictures' files. The training rows end with the copies, then the foreign rows."""

    kind: str
    train: list[Any]
    test: list[Any]
    copies: Ints  # (2, n_copies): each copy's row, and its original's.
    foreign: Ints
    leaks: Ints  # Test rows that are an edited copy of a training row.


def planted(data: Path, name: str) -> Planted:
    (other, size), rng = (CASES | DEVELOPMENT)[name], np.random.default_rng(0)
    items = _items(data / name, int(size * (1 + TESTED)), rng)
    size = int(len(items) / (1 + TESTED))
    own, fresh = items[:size], items[size:]
    kind, edit = ("text", _retyped) if isinstance(own[0], str) else ("image", _resaved)
    n_copies, n_leaks = int(COPIED * size), int(LEAKED * len(fresh))
    originals = rng.permutation(size)[: n_copies + n_leaks]
    edited = [edit(own[row], turn % 5, rng) for turn, row in enumerate(originals)]
    train = own + edited[:n_copies] + _items(data / other, int(FOREIGN * size), rng)
    return Planted(
        *(kind, train, edited[n_copies:] + fresh[n_leaks:]),
        np.array([size + np.arange(n_copies), originals[:n_copies]]),
        np.arange(size + n_copies, len(train)),
        np.arange(n_leaks),
    )


def _items(folder: Path, count: int, rng: np.random.Generator) -> list[Any]:
    """Return distinct texts, or pictures' files."""
    if (folder / "images.zip").exists():
        with zipfile.ZipFile(folder / "images.zip") as pictures:
            return [pictures.read(name) for name in rng.permutation(pictures.namelist())[:count]]
    if (folder / "mnist.npz").exists():
        digits = np.load(folder / "mnist.npz")["x_train"][:count]
        return [_saved(Image.fromarray(digit).convert("RGB"), "PNG") for digit in digits]
    texts = pd.read_csv(folder / "train.csv", keep_default_na=False).text.drop_duplicates()
    return rng.permutation(texts.to_numpy(object))[:count].tolist()


def _retyped(text: str, way: int, rng: np.random.Generator) -> str:
    """Change the case and the stops, swap two letters, drop a word, or add a word or two."""
    words, at = text.split(), int(rng.integers(max(len(text) - 1, 1)))
    dropped = int(rng.integers(len(words)))
    return [
        text.upper().rstrip(".?! ") + "!",
        text[:at] + text[at : at + 2][::-1] + text[at + 2 :],
        " ".join(words[:dropped] + words[dropped + (len(words) > 1) :]),
        f"Hi, {text}",
        f"{text} Thank you.",
    ][way]


def _resaved(content: bytes, way: int, rng: np.random.Generator) -> bytes:
    """Compress, enlarge, brighten, crop or mirror."""
    picture = Image.open(io.BytesIO(content)).convert("RGB")
    side = picture.width
    edited = [
        picture,
        picture.resize((2 * side, 2 * side), Image.Resampling.BICUBIC),
        ImageEnhance.Brightness(picture).enhance(1.15),
        picture.crop((1, 1, side - 1, side - 1)),
        picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    ][way]
    return _saved(edited, "JPEG", quality=70 if way == 0 else 95)


def _saved(picture: Image.Image, form: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()
