"""The figures that a person would forward, from the command and against the truth."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill import InputError, Run
from redistill.cli import main


def redistill(*words, status=0):
    result = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def rows(count, seed):
    rng = np.random.default_rng(seed)
    true = rng.choice(["ham", "spam"], count, p=[0.7, 0.3])
    x = rng.normal(size=(count, 2)) + 1.8 * (true == "spam")[:, None]
    return pd.DataFrame(x.round(3), columns=["a", "b"]), true


JUDGED = "--label-kind", "judged"
X, TRUE = rows(800, 0)
GIVEN = np.where(np.random.default_rng(1).random(800) < 0.25, np.roll(TRUE, 1), TRUE)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    X.assign(label=GIVEN).to_csv(folder / "data.csv", index=False)
    rows(4000, 2)[0].to_csv(folder / "new.csv", index=False)
    said = {"blind": redistill("fit", folder / "data.csv", "--out", folder / "blind", *JUDGED)}
    redistill("review", folder / "blind", "--queue", folder / "queue.csv", "--rows", 250)
    queue = pd.read_csv(folder / "queue.csv").assign(label=lambda q: TRUE[q.id - 1])
    queue.to_csv(folder / "queue.csv", index=False, sep=";", decimal=",")
    flags = "--out", folder / "run", "--checked", folder / "queue.csv"
    return folder, said | {"run": redistill("fit", folder / "data.csv", *flags)}


def test_wherever_the_share_of_wrong_labels_is_given_so_is_its_range(home):
    folder, said = home
    for name in ("blind", "run"):
        summary = json.loads((folder / name / "summary.json").read_text())
        low, high = summary["noise_range"]

        assert low <= summary["noise_rate"] <= high
        assert low <= np.mean(GIVEN != TRUE) <= high
        assert f"{low:.0%} to {high:.0%}" in said[name]
        assert f"{low:.0%} to {high:.0%}" in (folder / name / "report.html").read_text("utf-8")
    assert "only checked rows can narrow it" in said["blind"]
    assert "only checked rows can narrow it" not in said["run"]


def test_every_check_of_the_queue_measures_the_class_shares(home):
    summary = Run.open(home[0] / "run").summary

    assert summary["checks"]["sampled"] == 250
    assert Run.open(home[0] / "blind").summary["class_shares"] is None
    for share in summary["class_shares"]:
        assert share["given"] == pytest.approx(np.mean(share["name"] == GIVEN))
        assert share["low"] < np.mean(share["name"] == TRUE) < share["high"] < share["low"] + 0.08
    assert "True share of spam" in home[1]["run"]


def test_accepted_rows_have_the_accuracy_that_was_asked_for(home, tmp_path):
    run, new, out = home[0] / "run", home[0] / "new.csv", tmp_path / "out.csv"

    said = redistill("predict", run, new, "--accuracy", 0.9, "--out", out)

    answers = pd.read_csv(out)
    assert (answers.predicted == rows(4000, 2)[1])[answers.accepted].mean() >= 0.9
    assert answers.accepted.mean() > 0.5
    assert "90% confidence" in said
    assert answers.accepted.equals(Run.open(run).predict_frame(new, accuracy=0.9).accepted)
    assert "Accuracy against coverage" in (run / "report.html").read_text("utf-8")


def test_without_checks_nothing_is_accepted_and_the_cure_is_named(home):
    with pytest.warns(UserWarning, match=r"about \d+ more checked rows"):
        answers = Run.open(home[0] / "blind").predict_frame(X, accuracy=0.95)

    assert not answers.accepted.any()
    with pytest.raises(InputError, match="between 0 and 1"):
        Run.open(home[0] / "run").predict_frame(X, accuracy=95)


@pytest.mark.parametrize("name", ["blind", "run"])
def test_an_export_says_how_many_of_its_changes_should_be_right(home, tmp_path, name):
    said = redistill("export", home[0] / name, "--out", tmp_path / "copy.csv", "--threshold", 0.8)

    changes = pd.read_csv(tmp_path / "copy.csv.changes.csv").query("by == 'model'")
    expected, made = map(int, re.search(r"expects (\d+) of its (\d+) changes", said).groups())
    assert made == len(changes)
    assert changes.confidence.min() >= 0.8
    right = (changes.after == TRUE[changes.id - 1]).sum()
    assert expected == pytest.approx(right, rel=0.15)
    if name == "run":
        low, high = map(int, re.search(r"the checks show (\d+) to (\d+)", said).groups())
        assert made / 2 < low <= right <= high
    assert ("No checked row supports" in said) == (name == "blind")
