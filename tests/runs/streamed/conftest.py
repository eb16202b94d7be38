import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.scale_data import class_names, generate, shard
from redistill import Run
from redistill.cli import main
from redistill.runs import lines, reopening, writing


@pytest.fixture(scope="package", autouse=True)
def _small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writing, "BATCH_ROWS", 70)
        patch.setattr(lines, "BATCH_ROWS", 90)
        patch.setattr(reopening, "SAMPLED_ROWS", 50)
        yield


@pytest.fixture(scope="session")
def redistill():
    def invoke(*words):
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

    return invoke


@pytest.fixture(scope="package")
def source(tmp_path_factory):
    """The same 300 rows as a table beside an array, and as three shards."""
    folder = tmp_path_factory.mktemp("source")
    generate(folder, rows=300, width=8, classes=3, wrong=0.2, test_rows=60)
    shard(folder, 3)
    return folder


@pytest.fixture(scope="package")
def truth(source):
    return pd.Series(class_names(np.load(source / "true.npy")), index=range(1, 301))


@pytest.fixture(scope="package")
def whole(source):
    """The run that reads every row into memory, which a streamed run must match."""
    return Run.fit(source / "labels.csv", features=source / "X.npy", out=source / "whole")


@pytest.fixture(scope="package")
def sharded(source):
    return Run.fit(source / "shards", out=source / "sharded")
