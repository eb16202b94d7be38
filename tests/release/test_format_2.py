"""What format 2 stores, every later release must open. If this fails, mend the code."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import redistill
from redistill.progress import Observer
from redistill.review.refitting import refit
from redistill.runs.preparing import prepare
from redistill.runs.reopening import reopen
from tests.release.answers import estimator_answers, run_answers_2, shop_rows
from tests.release.test_format_1 import assert_as_recorded, command

STORED = Path(__file__).with_name("format_2")
RECORDED = json.loads((STORED / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


@pytest.mark.parametrize("name", RECORDED["runs"])
def test_a_run_answers_as_it_did_and_knows_its_source(name):
    assert_as_recorded(run_answers_2(name), RECORDED["runs"][name])
    assert "has changed" not in command(f"export {name} --threshold 0.5 --out copy.csv")


@pytest.mark.parametrize("name", RECORDED["estimators"])
def test_an_estimator_answers_as_it_did(name):
    model, X = redistill.load(Path("estimators", name)), shop_rows() if "trees" in name else None

    assert_as_recorded(estimator_answers(model, X), RECORDED["estimators"][name])


def test_a_review_with_an_undo_and_a_merge_replays():
    command("export tickets --out copy.csv")

    copy = pd.read_csv("copy.csv", keep_default_na=False, encoding="cp1252").set_index("id").label
    assert copy[["t00", "t03", "t06", "t09"]].tolist() == ["card", "card", "card", "?"]
    assert "t01" not in copy


def test_a_stored_run_audits_a_batch_with_its_leaks():
    table = pd.read_csv("tickets.csv", keep_default_na=False, encoding="cp1252")

    batch = redistill.Run.open("tickets").audit(table.assign(text=table.text + "."), out="new")

    assert batch.summary["problems"]["counts"]["leak"] > 24
    assert batch.summary["drift"]["inputs"]["auc"] is not None


@pytest.mark.parametrize("name", ["theirs", "week"])
def test_stored_predictions_are_judged_again(name):
    run = reopen(Path(name), Observer())

    fitted = refit(run, prepare(run.dataset, run.options, Observer()), run.ledger(), Observer())

    earlier = redistill.Run.open(name).labels.sort_index().flagged
    assert earlier.any()
    assert (fitted.audit.flagged == earlier).mean() > 0.8
