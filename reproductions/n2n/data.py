"""The picture sets, as bytes of shape (rows, channels, height, width) with their true labels."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from PIL import Image

from redistill.arrays import Ints

SETS = ("mnist", "cifar10", "cifar100", "cifar10n")


@dataclass(frozen=True, eq=False)
class Pictures:
    """Training rows in a fixed random order, so that the first few are a fair sample."""

    train: Ints
    labels: Ints
    test: Ints
    test_labels: Ints
    human_labels: Ints | None = None


def load(name: str, folder: Path) -> Pictures:
    """Read one of `SETS` from the data folder."""
    if name == "mnist":
        with np.load(folder / "mnist" / "mnist.npz") as file:
            train, test = (file[part].reshape(-1, 1, 28, 28) for part in ("x_train", "x_test"))
            return Pictures(train, file["y_train"], test, file["y_test"])
    if name == "cifar10":
        folder /= "cifar-10-batches-bin"
        parts = [folder / f"data_batch_{number}.bin" for number in range(1, 6)]
        return Pictures(*_records(parts, 1), *_records([folder / "test_batch.bin"], 1))
    if name == "cifar100":
        folder /= "cifar-100-binary"
        return Pictures(*_records([folder / "train.bin"], 2), *_records([folder / "test.bin"], 2))
    return _cifar10n(folder / "cifar10n")


def _records(paths: list[Path], label_bytes: int) -> tuple[Ints, Ints]:
    """Read CIFAR's binary version, in which the last label byte is the fine class."""
    records = np.concatenate([np.fromfile(path, dtype=np.uint8) for path in paths])
    records = records.reshape(-1, label_bytes + 3 * 32 * 32)
    return records[:, label_bytes:].reshape(-1, 3, 32, 32), records[:, label_bytes - 1]


def _cifar10n(folder: Path) -> Pictures:
    true = pd.read_csv(folder / "labels.csv")["true"].to_numpy()
    classes = np.unique(true)
    with zipfile.ZipFile(folder / "images.zip") as archive:
        paths = sorted(PurePosixPath(name) for name in archive.namelist() if name.endswith(".jpg"))
        paths = [paths[row] for row in np.random.default_rng(0).permutation(len(paths))]
        opened = (Image.open(io.BytesIO(archive.read(str(path)))).convert("RGB") for path in paths)
        pixels = np.stack([np.asarray(picture) for picture in opened]).transpose(0, 3, 1, 2)
    filed = np.searchsorted(classes, [path.parent.name for path in paths])
    train = np.array([path.parts[0] == "train" for path in paths])
    rows = np.array([int(path.stem) for path in paths])[train]
    labels = np.searchsorted(classes, true[rows])
    return Pictures(pixels[train], labels, pixels[~train], filed[~train], filed[train])
