"""A folder of features with trusted labels, to be corrupted."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from redistill import InputError
from redistill.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Centred features, and classes numbered from 0. Training rows are in a fixed random order."""

    name: str
    train: Floats
    labels: Ints
    test: Floats
    test_labels: Ints
    hierarchy: dict[int, str] | None

    @classmethod
    def read(cls, folder: Path) -> "FeatureSet":
        """Read features.npz, labels.csv (`true`), test.csv (`label`) and any hierarchy.csv."""
        for name in ("features.npz", "labels.csv", "test.csv"):
            if not (folder / name).is_file():
                raise InputError(
                    f"{folder / name} is missing. See reproductions/self_distillation/README.md."
                )
        with np.load(folder / "features.npz") as arrays:
            scale = arrays.get("scale", 1)
            train, test = ((arrays[part] * scale).astype(np.float32) for part in ("train", "test"))
        labels, classes = pd.factorize(_table(folder / "labels.csv")["true"], sort=True)
        test_labels = classes.get_indexer(_table(folder / "test.csv")["label"])
        hierarchy = None
        if (folder / "hierarchy.csv").is_file():
            groups = _table(folder / "hierarchy.csv").set_index("class")["group"]
            hierarchy = dict(enumerate(groups[classes]))
        # With an unpenalised intercept, centring changes no prediction.
        mean, order = train.mean(axis=0), np.random.default_rng(0).permutation(len(labels))
        return cls(
            folder.name, train[order] - mean, labels[order], test - mean, test_labels, hierarchy
        )

    def rescaled(self) -> "FeatureSet":
        """Multiply all features by one number, so that a column's variance is 1 on average."""
        factor = np.float32(1 / self.train.std(dtype=float))
        return replace(
            self, name=f"{self.name}-rescaled", train=factor * self.train, test=factor * self.test
        )

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def kinds(self) -> tuple[str, ...]:
        """The corruptions that this set allows."""
        return ("random", *(["hierarchical"] if self.hierarchy else []), "adversarial")

    def digest(self) -> str:
        """Identify the contents, so that cached fits are never those of other data."""
        hashed = hashlib.sha256(repr(self.hierarchy).encode())
        for array in (self.train, self.labels, self.test, self.test_labels):
            hashed.update(array.tobytes())
        return hashed.hexdigest()[:12]


def _table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)
