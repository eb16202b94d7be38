import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill import Run
from redistill.cli import main

NAMES = np.array(["ant", "bee", "cat"])
CENTRES = np.array([[0, 0], [4, 0], [0, 4]])


def rows_of(count, seed, wrong=0.2):
    """Return three clouds of points in which some labels are the next class's, and the truth."""
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=count)
    x, z = (CENTRES[true] + rng.normal(size=(count, 2))).round(4).T
    given = (true + (rng.random(count) < wrong)) % 3
    ids = [f"s{seed}-{row}" for row in range(count)]
    return pd.DataFrame({"id": ids, "x": x, "z": z, "label": NAMES[given]}), NAMES[true]


def bayes(table):
    """Return the true class's exact probabilities, given the point alone."""
    density = np.exp(-0.5 * ((table[["x", "z"]].to_numpy()[:, None] - CENTRES) ** 2).sum(axis=2))
    return density / density.sum(axis=1, keepdims=True)


def given_label_proba(table, wrong=0.2):
    return (1 - wrong) * bayes(table) + wrong * np.roll(bayes(table), 1, axis=1)


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def clouds(tmp_path_factory):
    """A run of `rows_of(600, 0)`, which no test changes."""
    folder = tmp_path_factory.mktemp("clouds")
    rows_of(600, 0)[0].to_csv(folder / "train.csv", index=False)
    return Run.fit(folder / "train.csv", out=folder / "run")
