import shutil
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet
from scipy import stats

from redistill import Run
from redistill.checks.asking import Asker
from redistill.checks.row_keys import RowFinder
from redistill.progress import Observer
from redistill.review import Session
from redistill.runs.reading import read_training
from redistill.runs.reopening import reopen
from redistill.workflow import publish


@pytest.fixture
def run(sharded, tmp_path):
    return shutil.copytree(sharded.folder, tmp_path / "run")


@pytest.mark.parametrize("memory", [None, "1GB"])
def test_twins_are_numbered_by_label_and_place_and_drawn_evenly(memory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(9, size=400) / 2, "label": rng.choice([*"abc"], 400)})
    dataset = read_training(table, memory=memory).without({3: "left out"})
    finder, twins = (
        RowFinder(dataset),
        table.drop(3).sort_values("label", kind="stable").groupby("x"),
    )

    keys = [finder.key(at) for at in dataset.positions.tolist()]

    assert [key.copy for key in keys] == twins.cumcount().sort_index().tolist()
    assert [key.copies for key in keys] == twins.x.transform("size").sort_index().tolist()
    assert [*map(finder.find, keys)] == dataset.positions.tolist()
    others = [replace(keys[0], hash="no hash"), replace(keys[5], id="x", position=None)]
    assert [*map(finder.find, others)] == [None, keys[5].position]
    assert stats.kstest(finder.draw(dataset.positions, 0), "uniform").pvalue > 0.01


def test_random_questions_are_the_first_of_all_rows_whatever_was_checked(source, truth, tmp_path):
    checked = truth[:120].to_dict()
    Run.fit(source / "shards", checked=checked, out=tmp_path)
    run = reopen(tmp_path, Observer())

    questions = Asker(run.dataset, run.ledger(), 0).ask(run.beliefs(run.dataset), run.ledger(), 30)

    drawn = [run.dataset.positions[one.row] for one in questions if one.reason == "random"]
    assert drawn == np.argsort(run.finder.draw(np.arange(300), 0))[: len(drawn)].tolist()
    assert sum(row >= 120 for row in drawn) == 30
    assert 120 < len(run.dataset) <= 170


def test_a_queue_is_fitted_as_in_memory_and_exported(source, truth, run, redistill, tmp_path):
    redistill("review", run, "--queue", tmp_path / "queue.csv", "--rows", 40)
    queue = pd.read_csv(tmp_path / "queue.csv", dtype=str, keep_default_na=False)
    queue["label"] = truth[queue.id.astype(int)].to_numpy()
    queue.loc[1, "drop"] = "yes"
    queue.to_csv(tmp_path / "queue.csv", index=False)
    table = source / "labels.csv", "--features", source / "X.npy"
    layouts = {"whole": table, "mapped": (*table, "--memory", "1GB"), "run": [source / "shards"]}

    for name, data in layouts.items():
        redistill("fit", *data, "--checked", tmp_path / "queue.csv", "--out", tmp_path / name)
        copy = tmp_path / f"{name}-copy"
        assert (
            redistill("export", tmp_path / name, "--threshold", 0.9, "--out", copy).exit_code == 0
        )

    labels = {(tmp_path / name / "labels.csv").read_text() for name in layouts}
    assert [text.count("checked") for text in labels] == [39]
    assert (tmp_path / "mapped-copy").read_bytes() == (tmp_path / "whole-copy").read_bytes()
    changes = [pd.read_csv(tmp_path / f"{name}-copy.changes.csv").iloc[:, :-1] for name in layouts]
    assert changes[0].equals(changes[1])
    assert changes[0].equals(changes[2])
    assert set(changes[0].by) == {"person", "model"}
    corrected, original = (parquet.read_table(at) for at in (copy, source / "shards"))
    assert corrected.schema == original.schema
    assert_frame_equal(
        corrected.drop("embedding").to_pandas(), pd.read_csv(tmp_path / "whole-copy")
    )
    assert corrected["embedding"] == original["embedding"].take(corrected["id"].to_numpy() - 1)
    assert "Pass a new folder" in redistill("export", run, "--out", copy).stderr


def test_the_page_asks_of_a_sample_and_refits_every_row(truth, run):
    session = Session(reopen(run, Observer()), publish)
    for _ in range(6):
        card = session.next_card()
        session.decide(card["row"], "label", truth[int(card["id"])], card["reason"])
    session.decide(session.next_card()["row"], "drop", "", "")
    assert (session.overview()["tally"]["rows"], session.overview()["unfitted"]) == (300, 7)

    session.refit()
    while "stage" in session.overview()["refit"]:
        time.sleep(0.02)

    assert session.overview()["refit"] == {}
    summary = Run.open(run).summary
    assert (summary["rows"], summary["statuses"]["checked"]) == (299, 6)
    assert len(session.next_card()["similar"]) == 5
    assert Session(reopen(run, Observer()), publish).overview()["unfitted"] == 0
    assert "Rows dropped: 1." in session.export()


def test_rows_are_found_again_after_the_shards_are_reordered(source, run, redistill, tmp_path):
    moved = shutil.copytree(source / "shards", tmp_path / "moved")
    (moved / "part-00000.parquet").rename(moved / "part-00009.parquet")

    redistill("export", run, "--threshold", 0.9, "--out", tmp_path / "a")
    result = redistill("export", run, "--threshold", 0.9, "--out", tmp_path / "b", "--data", moved)

    assert "has changed since" in result.stderr
    before, after = (pd.read_csv(tmp_path / f"{name}.changes.csv") for name in "ab")
    assert len(before) > 30
    assert_frame_equal(after.sort_values("id", ignore_index=True), before)
