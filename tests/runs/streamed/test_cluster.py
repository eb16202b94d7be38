import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from redistill import Run
from redistill.data import Draft, Schema
from redistill.data.stores import Piece
from redistill.errors import InputError
from redistill.inputs.tokens import MAX_CHARACTERS
from redistill.progress import Observer
from redistill.runs import cluster
from tests.inputs.conftest import WORDS, text_model, word_vectors  # noqa: F401

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    """Two worker processes."""
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "scheduler_kwargs": scheduler, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as started:
        yield started.scheduler_address


@pytest.fixture
def only_workers_read(monkeypatch):
    return lambda: monkeypatch.delattr(Piece, "batches")


def test_workers_give_the_run_and_the_predictions_of_one_machine(
    source, sharded, address, only_workers_read, tmp_path
):
    expected = sharded.predict_frame(source / "shards")
    only_workers_read()

    run = Run.fit(source / "shards", cluster=address, out=tmp_path)

    assert_frame_equal(run.labels, sharded.labels)
    assert_frame_equal(run.predict_frame(source / "shards", cluster=address), expected)


def test_workers_encode_texts(text_model, address, only_workers_read, tmp_path):  # noqa: F811
    rng, encoder = np.random.default_rng(0), text_model()
    words = rng.choice(WORDS[2:], size=(120, 4))
    texts = [" ".join(row) for row in words]
    texts[:5] = [f"{text} {'x' * MAX_CHARACTERS}" for text in texts[:5]]
    table = pd.DataFrame({"text": texts, "label": (words == "card").any(axis=1)})
    (tmp_path / "shards").mkdir()
    for start in (0, 60):
        table[start : start + 60].to_parquet(tmp_path / "shards" / f"{start}.parquet")
    checked = pd.DataFrame({"id": [7], "label": [""], "drop": ["yes"]})
    whole = Run.fit(table, encoder=encoder, checked=checked, out=tmp_path / "whole")
    only_workers_read()

    run = Run.fit(
        tmp_path / "shards", encoder=encoder, checked=checked, cluster=address, out=tmp_path / "run"
    )

    assert_frame_equal(run.labels[["id", "p_wrong"]], whole.labels[["id", "p_wrong"]], atol=1e-4)
    assert run.summary["cut_short"] == 5
    shown = run.summary["errors"][0]
    assert shown["texts"]["text"][:99] == texts[int(shown["id"]) - 1][:99]
    predicted = run.predict(tmp_path / "shards", cluster=address)
    assert predicted.tolist() == whole.predict(table).astype(str).tolist()


def test_a_fault_that_a_worker_finds_names_its_shard(source, address, tmp_path):
    shards = shutil.copytree(source / "shards", tmp_path / "shards")
    table = pd.read_parquet(shards / "part-00001.parquet")
    table.at[50, "embedding"] = np.full(8, np.inf, np.float32)
    table.to_parquet(shards / "part-00001.parquet")

    with pytest.raises(InputError, match=r"part-00001\.parquet, row 51 holds NaN"):
        Run.fit(shards, cluster=address, out=tmp_path / "run")


def test_a_worker_that_cannot_see_the_rows_is_named(address, tmp_path):
    draft = Draft("", [], Schema({}, ""), tmp_path / "elsewhere", store=None)

    with (
        cluster.executor_for(address, Observer()) as workers,
        pytest.raises(InputError, match=r"worker tcp://127.0.0.1:\d+ cannot see"),
    ):
        workers.require_sight(draft)


def test_a_local_cluster_is_started_and_stopped(source, sharded, redistill, monkeypatch):
    monkeypatch.setattr("distributed.deploy.local.CPU_COUNT", 1)
    command = "predict", sharded.folder, source / "X.npy"

    result = redistill(*command, "--cluster", "local")

    assert "Cluster: 1 worker" in result.stderr
    assert result.stdout == redistill(*command).stdout
    with pytest.raises(ValueError, match="No global client"):
        distributed.get_client()


def test_a_scheduler_that_does_not_answer_is_an_error(source, redistill, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.3)
    command = "fit", source / "shards", "--out", tmp_path / "run", "--cluster"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"

        result = redistill(*command, address)

    assert result.exit_code == 1
    assert f"No Dask scheduler answers at {address}" in result.stderr
    assert "neither 'local' nor a scheduler's address" in redistill(*command, "locl").stderr


@pytest.mark.parametrize("largest_held", [0, 2**20])
def test_workers_count_the_ngrams_of_a_csv(address, monkeypatch, tmp_path, largest_held):
    monkeypatch.setattr("redistill.data.sources.LARGEST_FILE_HELD", largest_held)
    monkeypatch.setattr("redistill.data.stores.PIECE_ROWS", 50)
    words = np.random.default_rng(0).choice(WORDS[2:], size=(120, 4))
    table = pd.DataFrame({"text": map(" ".join, words), "label": (words == "card").any(axis=1)})
    table.to_csv(path := tmp_path / "texts.csv", index=False)

    whole, run = (
        Run.fit(path, encoder="ngrams", cluster=one, out=tmp_path / str(bool(one)))
        for one in (None, address)
    )

    assert_frame_equal(run.labels, whole.labels)
    assert_frame_equal(run.predict_frame(path, cluster=address), whole.predict_frame(path))
