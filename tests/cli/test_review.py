import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill import Run
from redistill.cli import main

TRUTH = np.array(["low", "high"] * 60)
WRONG = np.arange(120) % 9 == 0


def redistill(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("review"), np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(120, 2)) + 6 * (TRUTH == "high")[:, None], columns=["x", "given"]
    )
    table = table.round(3).assign(label=np.where(WRONG, np.roll(TRUTH, 1), TRUTH))
    table.to_csv(folder / "data.csv", index=False)
    table[["x"]].assign(target=2 * table.x + 50 * WRONG + table.given / 10).to_csv(
        folder / "sizes.csv", index=False
    )
    Run.fit(folder / "data.csv", out=folder / "run")
    Run.fit(folder / "sizes.csv", out=folder / "numeric")
    Run.fit(table, out=folder / "memory")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "copy"))


def fill_in(name):
    queue = pd.read_csv(name)
    queue.assign(label=TRUTH[queue.id - 1]).to_excel(f"{name}.xlsx", index=False)
    return queue


def test_two_rounds_in_a_spreadsheet_reach_the_export():
    assert "--checked one.csv" in redistill("review run --queue one.csv --rows 16")
    first = fill_in("one.csv")
    assert "With 20 or more" in redistill("fit data.csv --checked one.csv.xlsx")
    redistill("review run --queue two.csv --rows 30")
    second = fill_in("two.csv")
    pd.read_csv("data.csv")[::-1].to_csv("sorted.csv", index=False)

    said = redistill("fit sorted.csv --checked two.csv.xlsx")
    redistill("export run --out fixed.csv")

    assert first.label.isna().all()
    assert second.label.isna().sum() == 30
    assert set(second.id[second.label.notna()]) == set(first.id)
    assert second.id.is_unique
    checks = json.loads(Path("run/summary.json").read_text())["checks"]
    assert (checks["checked"], checks["sampled"]) == (len(second), len(second))
    assert checks["noise_rate"]["low"] < WRONG.mean() < checks["noise_rate"]["high"]
    assert second.chance[second.id.isin(first.id)].sum() == pytest.approx(first.chance.sum())
    assert "Wrong labels, measured" in said
    still_wrong = pd.read_csv("fixed.csv").label[::-1].to_numpy() != TRUTH
    assert np.array_equal(still_wrong, WRONG & ~np.isin(np.arange(120), second.id - 1))


def test_a_run_without_checks_says_what_some_would_settle():
    sentence = "Checking 100 rows would measure"

    assert sentence in redistill("fit data.csv")
    assert sentence in Path("run/report.html").read_text(encoding="utf-8")


def test_a_threshold_adds_the_models_labels_but_overrules_no_person():
    assert "same as its source" in redistill("export run --out fixed.csv")
    assert Path("fixed.csv").read_bytes() == Path("data.csv").read_bytes()
    Path("checked.csv").write_text("id,label\n1,high\n10,high\n")
    redistill("fit data.csv --checked checked.csv")

    redistill("export run --out fixed.csv --threshold 0.6")

    record = pd.read_csv("fixed.csv.changes.csv").set_index("id")
    assert record.by.to_dict() == {n: "person" if n == 10 else "model" for n in range(10, 121, 9)}
    assert pd.read_csv("fixed.csv").label.tolist() == ["high", *TRUTH[1:]]


def test_a_threshold_replaces_gross_errors_in_a_numeric_target():
    redistill("export numeric --out fixed.csv --threshold 0.9")

    before, after = pd.read_csv("sizes.csv"), pd.read_csv("fixed.csv")
    assert np.array_equal(before.target != after.target, WRONG)
    assert np.abs(after.target - 2 * after.x).max() < 2


def test_a_run_from_memory_is_served_from_a_saved_table():
    redistill("export memory --data data.csv --threshold 0.6 --out fixed.csv")

    assert pd.read_csv("fixed.csv").label.tolist() == TRUTH.tolist()


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as own:
        assert "another --port" in redistill(f"review run --port {own.getsockname()[1]}", 1)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("review absent", "does not exist"),
        ("review numeric --queue queue.json", ".csv name"),
        ("review memory", "--data"),
        ("review run --queue data.csv", "may hold answers"),
        ("review run --queue queue.xlsx", ".csv name"),
        ("fit sizes.csv --checked data.csv", "data.csv, data row 1: 'high'"),
        ("fit data.csv --checked absent.csv", "absent.csv"),
        ("export run --data data.csv --out data.csv", "never overwritten"),
        ("export run --out sizes.csv", "not an earlier export"),
        ("export run --out run/decisions.jsonl", "belongs to the run"),
        ("export run --data sizes.csv --out fixed.csv", "no column 'label'"),
    ],
)
def test_a_refusal_names_the_cure_and_changes_nothing(command, named):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}

    before = contents()

    assert named in redistill(command, 1)
    assert contents() == before
