"""What the first release stored, every later one must open. If this fails, mend the code."""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import redistill
from redistill.cli import main
from tests.release.answers import estimator_answers, run_answers

STORED = Path(__file__).with_name("format_1")
RECORDED = json.loads((STORED / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    packed = Path("network/model/network.safetensors.gz")
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))


def assert_as_recorded(answers, recorded):
    for name, values in recorded.items():
        is_inexact = any(isinstance(value, float) for value in values)
        expected = pytest.approx(values, rel=1e-3, abs=1e-4) if is_inexact else values
        assert answers[name] == expected, name


def command(line):
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("name", RECORDED["runs"])
def test_a_run_answers_as_it_did(name):
    assert_as_recorded(run_answers(name), RECORDED["runs"][name])


@pytest.mark.parametrize("name", RECORDED["estimators"])
def test_an_estimator_answers_as_it_did(name):
    model = redistill.load(Path("estimators", name))

    assert_as_recorded(estimator_answers(model), RECORDED["estimators"][name])


def test_decisions_find_their_rows_in_a_sorted_source():
    """Without the ids, only the stored hashes can lead to the rows."""
    source = pd.read_csv("tickets.csv", keep_default_na=False)
    source[::-1].assign(id=range(900, 948)).to_csv("sorted.csv", index=False)

    command("export tickets --data sorted.csv --out copy.csv")

    copy = pd.read_csv("copy.csv", keep_default_na=False)[::-1]
    checked = pd.read_csv("checked.csv", keep_default_na=False)
    assert copy.text.tolist() == source.text.drop(1).tolist()
    assert (source.label[0], copy.label.iloc[0]) == ("NA", "card")
    assert copy.label[-24:].tolist() == checked.label.tolist() != source.label[-24:].tolist()


@pytest.mark.parametrize("name", ["prices", "clips", "tags"])
def test_a_run_still_knows_its_source(name):
    assert "has changed" not in command(f"export {name} --threshold 0.5 --out copy.csv")


def test_a_new_fit_into_the_run_uses_its_review():
    assert redistill.Run.open("tickets").summary["checks"]["sampled"] == 24

    run = redistill.Run.fit("tickets.csv", out="tickets", text="text", encoder="ngrams")

    assert run.summary["checks"]["sampled"] == 24
    assert run.labels.loc[0, ["suggested", "status"]].tolist() == ["card", "checked"]
    assert 1 not in run.labels.index
