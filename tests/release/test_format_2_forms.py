"""Every form that format 2 could store opens as it was. If this fails, mend the code."""

import gzip
import json
import shutil
from dataclasses import make_dataclass
from pathlib import Path

import pytest

import redistill
from redistill.estimators import storage
from redistill.progress import Observer
from redistill.review.refitting import refit
from redistill.runs.preparing import prepare
from redistill.runs.reopening import reopen
from redistill.storage import migrations
from tests.release.answers import form_answers, stored_figures
from tests.release.test_format_1 import assert_as_recorded, command

STORED = Path(__file__).with_name("format_2_forms")
RECORDED = json.loads((STORED / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    for packed in Path().glob("*/model/*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))


@pytest.mark.parametrize("name", RECORDED["runs"])
def test_a_run_answers_as_it_did_and_knows_its_source(name):
    assert_as_recorded(form_answers(name), RECORDED["runs"][name])
    assert "has changed" not in command(f"export {name} --threshold 0.5 --out corrected")


@pytest.mark.parametrize("name", RECORDED["estimators"])
def test_an_estimator_answers_as_it_did_and_after_it_is_saved_again(name):
    model = redistill.load(Path("estimators", name))
    redistill.save(model, "again")

    assert_as_recorded(stored_figures(model), RECORDED["estimators"][name])
    assert_as_recorded(stored_figures(redistill.load("again")), RECORDED["estimators"][name])


@pytest.mark.parametrize("queue", RECORDED["queues"])
def test_an_answered_queue_is_taken_by_a_new_fit(queue):
    run = redistill.Run.fit("sure.csv", out="new", label_confidence="sure", checked=queue)

    assert run.summary["checks"].items() >= RECORDED["queues"][queue].items()


@pytest.mark.parametrize("name", ["own", "prices-batch", "tags-batch"])
def test_stored_predictions_are_judged_again(name):
    run = reopen(Path(name), Observer())

    fitted = refit(run, prepare(run.dataset, run.options, Observer()), run.ledger(), Observer())

    earlier = redistill.Run.open(name).labels.sort_index().flagged
    assert (fitted.audit.flagged == earlier).mean() > 0.8


def test_a_networks_teachers_still_ask_questions():
    command("review posterior --queue asked.csv --rows 5")

    assert len(Path("asked.csv").read_text().splitlines()) == 6


def test_a_streamed_run_keeps_the_checks_that_its_promise_rests_on():
    frame = redistill.Run.open("streamed").predict_frame("many.csv", accuracy=0.7)

    assert frame.accepted.mean() > 0.5


def test_one_line_renames_or_drops_a_stored_field(monkeypatch):
    later = make_dataclass("Later", ["high", "middle", ("added", int, 7)])
    monkeypatch.setitem(storage.RECORDS, "interval", later)
    monkeypatch.setitem(migrations.RENAMED_KINDS, "estimate", "interval")
    monkeypatch.setitem(migrations.RENAMED_FIELDS, "estimate", {"value": "middle"})
    monkeypatch.setitem(migrations.DROPPED_FIELDS, "estimate", ("low",))
    text = Path("estimators/checked-targets/estimator.json").read_text()

    rate = redistill.load("estimators/checked-targets").search_.checks.noise_rate

    assert f'"value": {rate.middle}, "low"' in text
    assert f'"high": {rate.high}' in text
    assert rate.added == 7
