"""A run of format 1 keeps the rules that it was made with. If this fails, mend the code."""

import json
import shutil
from pathlib import Path

import pytest

import redistill
from tests.release.commands import as_read, as_replayed, command

STORED = Path(__file__).with_name("format_1_rules")
RECORDED = json.loads((STORED / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


@pytest.mark.parametrize("run", RECORDED["sources"])
def test_the_source_and_new_data_are_read_as_they_were(run):
    case = RECORDED["sources"][run]
    before, now = dict(case["as_read"]), as_read(run, case["source"], case["new"])

    assert now.pop("confidence") == pytest.approx(before.pop("confidence"), abs=1e-4)
    assert now.pop("rows").items() >= before.pop("rows").items()
    assert now == before


@pytest.mark.parametrize("source", RECORDED["reviews"])
def test_skips_changed_answers_and_undos_replay_as_they_did(source):
    assert as_replayed(Path(source).stem, source) == RECORDED["reviews"][source]


def test_a_new_fit_takes_the_old_lines_and_an_old_queue():
    command("fit reviewed.csv --out reviewed --checked queue.csv")

    assert redistill.Run.open("reviewed").summary["checks"].items() >= RECORDED["refit"].items()
