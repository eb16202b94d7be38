import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchmarks.scale_data import class_names, generate
from redistill import Run
from redistill.errors import InputError
from redistill.runs.executor import Executor


def assert_same_run(streamed, whole):
    # A streamed run keeps no inputs to put beside the labels, and no predictions.
    labels, with_inputs = (pd.read_csv(run / "labels.csv") for run in (streamed, whole))
    assert_frame_equal(labels, with_inputs[labels.columns])
    assert (streamed / "skipped.csv").read_bytes() == (whole / "skipped.csv").read_bytes()
    rows, with_predictions = (pd.read_parquet(run / "rows.parquet") for run in (streamed, whole))
    assert_frame_equal(rows, with_predictions.drop(columns="predicted"))


def test_shards_give_the_run_that_memory_gives(sharded, whole):
    assert_same_run(sharded.folder, whole.folder)
    for name in ("verdict", "errors", "by_class", "statuses", "outlook"):
        assert sharded.summary[name] == whole.summary[name]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_blanks_captions_and_a_test_set_fare_as_in_memory(source, tmp_path, task):
    for name, array in (("labels", "X"), ("test", "X_test")):
        table = pd.read_csv(source / f"{name}.csv", dtype=object)
        amounts = np.load(source / f"{array}.npy")[:, 0].round(2).astype(str)
        table["label"] = "é" + table.label if task == "classification" else amounts
        table.loc[: len(table) // 4, "label"] = ""  # The first batch has no label at all.
        table.loc[len(table) - 2, "label"] = "" if task == "classification" else "lots"
        table.assign(text="a row of number " + table.id).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    options = {
        "features": source / "X.npy",
        "test": tmp_path / "test.csv",
        "test_features": source / "X_test.npy",
    }

    with pytest.warns(UserWarning, match="."):
        streamed, whole = (
            Run.fit(tmp_path / "labels.csv", **options, memory=size, out=tmp_path / str(size))
            for size in ("2GB", None)
        )

    assert streamed.summary == whole.summary
    assert streamed.summary["errors"][0]["texts"]["text"].startswith("a row")
    pd.read_csv(whole.folder / "labels.csv", dtype=str).drop(columns="text").to_csv(
        whole.folder / "labels.csv",
        index=False,
        lineterminator="\r\n",
        encoding="utf-8-sig" if task == "classification" else "utf-8",
    )
    assert_same_run(streamed.folder, whole.folder)


def test_the_size_that_a_refusal_names_audits_every_row(tmp_path, redistill, monkeypatch):
    generate(tmp_path, rows=3600, width=8, classes=3, test_rows=1)
    command = "fit", tmp_path / "labels.csv", "--features", tmp_path / "X.npy"
    command += "--out", tmp_path / "run", "--memory"
    with monkeypatch.context() as patch:
        patch.delattr(Executor, "each")  # No row may be read before the refusal.
        refusal = redistill(*command, "100MB")
        needed = int(re.search(r"Pass --memory (\d+)MB", refusal.stderr)[1])
        assert redistill(*command, f"{needed - 1}MB").exit_code == refusal.exit_code == 1
    assert not (tmp_path / "run").exists()

    result = redistill(*command, f"{needed}MB")

    assert "fitted to every row" in result.stdout
    labels = pd.read_csv(tmp_path / "run" / "labels.csv")
    assert sorted(labels.id) == list(range(1, 3601))
    assert labels.p_wrong.is_monotonic_decreasing
    true = class_names(np.load(tmp_path / "true.npy"))[labels.id - 1]
    assert (labels.flagged == (labels.given != true)).mean() > 0.95
    assert "audit_" not in (tmp_path / "run/model/estimator/estimator.json").read_text()


def test_predictions_stream_from_every_layout(source, sharded, whole, redistill, tmp_path):
    expected = whole.predict_frame(np.load(source / "X.npy"))

    for data, options in [
        ("shards", {}),
        ("X.npy", {"memory": "1GB"}),
        ("labels.csv", {"features": source / "X.npy", "memory": 10**9}),
    ]:
        assert_frame_equal(sharded.predict_frame(source / data, **options), expected, atol=1e-5)
    written = redistill("predict", whole.folder, source / "shards", "--out", tmp_path / "p.csv")
    printed = redistill("predict", whole.folder, source / "shards")

    assert "p.csv: 300." in written.stderr
    assert printed.stdout_bytes == (tmp_path / "p.csv").read_bytes()
    assert pd.read_csv(tmp_path / "p.csv").predicted.tolist() == expected.predicted.tolist()


def test_a_fault_in_a_late_row_leaves_no_predictions(source, sharded, redistill, tmp_path):
    rows = np.tile(np.load(source / "X.npy"), (60, 1))
    rows[-1] = np.nan
    np.save(tmp_path / "X.npy", rows)

    result = redistill("predict", sharded.folder, tmp_path / "X.npy", "--memory", "1GB")

    assert (result.exit_code, result.stdout) == (1, "")
    assert "X.npy, row 18000 holds NaN" in result.stderr


def test_the_device_reaches_the_estimator(source, whole, tmp_path):
    pytest.importorskip("torch")

    run = Run.fit(source / "shards", device="torch:cpu", out=tmp_path)

    assert '"device": "torch:cpu"' in (tmp_path / "model/estimator/estimator.json").read_text()
    assert (run.labels.flagged.sort_index() == whole.labels.flagged.sort_index()).mean() > 0.98
    for absent in (
        lambda: Run.fit(source / "labels.csv", device="cuda:99", out=tmp_path),
        lambda: Run.open(tmp_path, device="cuda:99"),
    ):
        with pytest.raises(InputError, match="'cuda:99' is not available"):
            absent()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit shards --memory lots", "Write it like 500MB"),
        ("fit labels.csv --memory 1GB", "no column to learn from"),
        ("fit labels.csv --features X_test.npy --memory 1GB", "must match row for row"),
        ("fit labels.csv --features X.npy --memory 1GB --test test.csv --test-features thin.npy",
         "thin.npy has embeddings of 2 numbers"),
        ("fit shards --test test.csv", "pass it as --test-features"),
        ("predict sharded thin.npy --memory 1GB", "thin.npy has embeddings of 2 numbers"),
        ("predict sharded shards --memory 50MB", "too small to predict 300 rows"),
    ],
)  # fmt: skip
@pytest.mark.usefixtures("sharded")
def test_what_cannot_be_streamed_is_refused(source, redistill, monkeypatch, command, message):
    monkeypatch.chdir(source)
    np.save("thin.npy", np.zeros((60, 2)))

    result = redistill(*command.split())

    assert result.exit_code == 1
    assert message in result.stderr
    assert not (source / "run").exists()
