"""Votes, unlabelled rows and several labels a row, each from `fit` to the export."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import average_precision_score

from redistill import Run
from redistill.cli import main

ROWS = 240
NAMES = np.array(["NA", "blue", "red"])
SKILLS = {"good": 0.95, "<b>fair</b>": 0.75, "=poor": 0.4}


def redistill(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def points(marks, rng):
    return pd.DataFrame(rng.normal(size=marks.shape) + 6 * marks, columns=list("uvw")).round(3)


def sets(marks):
    return np.array(["|".join(NAMES[row]) for row in marks], dtype=object)


def answer_a_queue(truth):
    redistill("review run --queue queue.csv --rows 50")
    queue = read("queue.csv")
    queue.assign(label=truth[queue.id - 1]).to_csv("answers.csv", index=False)
    return queue


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def codes(rng):
    return rng.integers(3, size=ROWS)


def test_votes_from_the_fit_to_the_export(rng, codes):
    table, truth = points(np.eye(3)[codes], rng), NAMES[codes]
    table.to_csv("data.csv", index=False)
    points(np.eye(3)[codes], np.random.default_rng(1)).assign(label=truth).to_csv(
        "test.csv", index=False
    )
    votes = pd.DataFrame(
        (row + 1, name, NAMES[(code + (rng.random() > skill) * rng.integers(1, 3)) % 3])
        for name, skill in SKILLS.items()
        for row, code in enumerate(codes[:-5])
    ).set_axis(["id", "annotator", "label"], axis=1)
    votes.to_csv("votes.csv", index=False)

    redistill("fit data.csv --votes votes.csv --test test.csv")

    annotators, run = read("run/annotators.csv"), Run.open("run")
    shares = (votes.label == truth[votes.id - 1]).groupby(votes.annotator).mean().sort_values()
    assert annotators.annotator.tolist() == ["'=poor", "<b>fair</b>", "good"]
    assert ((annotators.low < shares.to_numpy()) & (shares.to_numpy() < annotators.high)).all()
    assert "&lt;b&gt;fair" in Path("run/report.html").read_text(encoding="utf-8")
    labels = run.labels.sort_index()
    assert (labels.suggested == truth).mean() > 0.98 > (labels.given == truth)[:-5].mean()
    assert labels.given.isna().tolist() == [False] * (ROWS - 5) + [True] * 5
    assert run.summary["test"]["accuracy"] > 0.98

    assert "235 by the majority" in redistill("export run --out majority.csv")
    assert read("majority.csv").equals(table.assign(label=labels.given.fillna("").to_numpy()))
    assert "×" in answer_a_queue(truth).votes[0]
    redistill("fit data.csv --votes votes.csv --checked answers.csv")
    Path("votes.csv").rename("moved.csv")
    assert "--votes" in redistill("export run --out best.csv", 1)
    assert "never overwritten" in redistill("export run --votes moved.csv --out moved.csv", 1)
    redistill("export run --votes moved.csv --out best.csv --threshold 0.5")
    assert (read("best.csv").label == truth).mean() > 0.98

    redistill("fit best.csv")
    assert not Path("run/annotators.csv").exists()


def test_unlabelled_rows_are_suggested_and_filled_in_on_request(rng, codes):
    truth, is_blank = NAMES[codes], np.arange(ROWS) % 3 > 0
    table = points(np.eye(3)[codes], rng).assign(label=np.where(is_blank, "", truth))
    table.to_csv("data.csv", index=False)

    assert "--threshold" in redistill("fit data.csv --label-kind judged")

    labels, summary = read("run/labels.csv"), Run.open("run").summary
    assert (summary["unlabelled"], summary["skipped"], summary["classes"]) == (160, 0, 3)
    assert sum(entry["rows"] for entry in summary["by_class"]) == 80
    assert (labels.given == "").tolist() == [False] * 80 + [True] * 160
    assert (labels.suggested == truth[labels.id - 1]).mean() > 0.98
    redistill("export run --out same.csv")
    assert Path("same.csv").read_bytes() == Path("data.csv").read_bytes()

    asked = answer_a_queue(truth).id - 1
    redistill("fit data.csv --label-kind judged --checked answers.csv")
    redistill("export run --out full.csv --threshold 0.6")
    record = read("full.csv.changes.csv")
    assert set(record.change) == {"fill"}
    assert set(record.id[record.by == "person"] - 1) == set(asked[is_blank[asked]])
    assert (read("full.csv").label == truth).mean() > 0.97
    assert Run.open("run").summary["checks"]["changed"] == 0


def test_a_frame_with_gaps_keeps_its_numbers(rng, codes):
    table = points(np.eye(3)[codes], rng)
    gaps = np.where(np.arange(ROWS) % 4 == 0, np.nan, 0)

    classes = Run.fit(table.assign(label=codes + gaps), out="classes").labels.sort_index()
    table.assign(target=3 * table.u + table.v + gaps).to_csv("data.csv", index=False)
    redistill("fit data.csv --label-kind judged")
    redistill("export run --out full.csv --threshold 0.99")

    assert np.array_equal(classes.given.isna(), np.isnan(gaps))
    assert (classes.suggested == codes).mean() > 0.98
    assert np.abs(read("full.csv").target - 3 * table.u - table.v).max() < 0.5


def test_several_labels_from_the_fit_to_the_export(rng):
    true, wrong = rng.random((ROWS, 3)) < 0.4, rng.random((ROWS, 3)) < 0.06
    table, truth = points(true, rng), sets(true)
    table.assign(label=sets(true ^ wrong)).to_csv("data.csv", index=False)
    points(true, rng).assign(label=truth).to_csv("test.csv", index=False)

    redistill("fit data.csv --multi-label | --label-kind judged --test test.csv")

    labels, summary = read("run/labels.csv").sort_values("id"), Run.open("run").summary
    assert (labels["add"] == sets(true & wrong)).mean() > 0.96
    assert (labels.remove == sets(~true & wrong)).mean() > 0.96
    assert labels.flagged.sum() > 30
    missed = [entry["missed"] for entry in summary["by_label"]]
    assert missed == pytest.approx((true & wrong).sum(axis=0) / true.sum(axis=0), abs=0.05)
    assert "Missed and spurious" in Path("run/report.html").read_text(encoding="utf-8")
    redistill("predict run test.csv --out predicted.csv")
    predicted = read("predicted.csv")
    assert (predicted.predicted == truth).mean() > 0.95
    assert summary["test"]["mean_average_precision"] == pytest.approx(
        average_precision_score(true, predicted[[f"p({name})" for name in NAMES]]), abs=1e-3
    )

    queue = answer_a_queue(np.where(truth == "", "[]", truth))
    assert "every label right" in redistill("fit data.csv --multi-label | --checked answers.csv")
    redistill("export run --out checked.csv")
    redistill("export run --out best.csv --threshold 0.7")
    is_asked = np.isin(np.arange(ROWS), queue.id - 1)
    checks = json.loads(Path("run/summary.json").read_text())["checks"]
    assert (checks["checked"], checks["changed"]) == (50, wrong[is_asked].any(axis=1).sum())
    assert np.array_equal(read("checked.csv").label != truth, wrong.any(axis=1) & ~is_asked)
    assert (read("best.csv").label == truth).mean() > 0.95
