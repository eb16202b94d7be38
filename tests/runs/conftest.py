import shutil

import numpy as np
import pandas as pd
import pytest

from redistill import Run

CLASSES = np.array(["NA", "None", "-1"])


def measurements(rows, seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=rows)
    points = rng.normal(size=(rows, 3)) + 5 * np.eye(3)[classes]
    table = pd.DataFrame(points.round(3), columns=["width", "height", "depth"])
    return table.assign(id=[f"{seed}-{row:04}" for row in range(rows)], label=CLASSES[classes])


@pytest.fixture(scope="session")
def clean():
    return measurements(240, seed=0)


@pytest.fixture(scope="session")
def noisy(clean):
    """Every tenth label is moved to the next class."""
    following = dict(zip(CLASSES, np.roll(CLASSES, 1), strict=True))
    return clean.assign(label=clean.label.mask(clean.index % 10 == 0, clean.label.map(following)))


@pytest.fixture(scope="session")
def unseen():
    return measurements(90, seed=1)


@pytest.fixture(scope="session")
def run(noisy, unseen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    noisy.to_csv(folder / "train.csv", index=False)
    unseen.to_csv(folder / "test.csv", index=False)
    return Run.fit(folder / "train.csv", test=folder / "test.csv", out=folder / "run")


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "copy")
