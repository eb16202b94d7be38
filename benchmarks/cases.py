"""The benchmark's cases. docs/results.md describes the data folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from redistill.arrays import Floats, Ints

SYNTHETIC = (
    "banking77/true",
    "banking77/random20",
    "banking77/random50",
    "banking77/pair40",
    "banking77/adversarial50",
    "clinc150/hierarchical50",
    "cifar100/hierarchical50",
    "letter/random30",
    "letter/pair40",
)
REAL = (
    "cifar10n/worst",
    "cifar10n/aggregate",
    "agnews_crowd/crowd",
    "trec_rules/rules",
    "music_crowd/crowd",
)
SUITE = SYNTHETIC + REAL


@dataclass(frozen=True, eq=False)
class Case:
    """Shuffled training rows and a test set. `true` and `y_test` are for scoring only."""

    x: Floats
    given: Ints
    true: Ints
    x_test: Floats
    y_test: Ints
    is_table: bool
    rows: Ints  # Each training row's place in train.csv.


def embeddings_of(folder: Path) -> tuple[Floats, Floats]:
    """Return the training and the test rows."""
    packed = np.load(folder / "features.npz")
    scale = packed["scale"].astype("float32")
    return packed["train"] * scale, packed["test"] * scale


def load_case(data: Path, name: str) -> Case:
    """Load `set/labelling`."""
    folder, labelling = data / name.split("/")[0], name.split("/")[1]
    labels, test = (
        pd.read_csv(folder / file, keep_default_na=False) for file in ("labels.csv", "test.csv")
    )
    is_table = not (folder / "features.npz").exists()
    if is_table:
        tables = pd.read_csv(folder / "train.csv"), test
        x, x_test = (table.drop(columns="label").to_numpy("float32") for table in tables)
    else:
        x, x_test = embeddings_of(folder)
    columns = [one.to_numpy(str) for one in (labels[labelling], labels["true"], test["label"])]
    classes = np.unique(np.concatenate(columns))
    given, true, y_test = (np.searchsorted(classes, column) for column in columns)
    order = np.random.default_rng(0).permutation(len(x))
    return Case(x[order], given[order], true[order], x_test, y_test, is_table, order)


def development_split(case: Case, *, redraw: bool, seed: int) -> Case:
    """Hold a fifth of the training rows out in place of the test set, for choosing between ideas.

    With `redraw`, the noise is drawn again from the flips that the case shows.
    """
    rng = np.random.default_rng(seed)
    given = case.given
    if redraw:
        given = given.copy()
        for label in np.unique(case.true):
            rows = case.true == label
            given[rows] = rng.choice(case.given[rows], rows.sum())
    held, kept = np.split(rng.permutation(len(given)), [len(given) // 5])
    return Case(
        case.x[kept],
        given[kept],
        case.true[kept],
        case.x[held],
        case.true[held],
        case.is_table,
        case.rows[kept],
    )


def case_for(data: Path, name: str, develop: int | None) -> Case:
    """Load a case with its test set or, given a seed, with a development split in its place."""
    case = load_case(data, name)
    return (
        case if develop is None else development_split(case, redraw=name in SYNTHETIC, seed=develop)
    )
