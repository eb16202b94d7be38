import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from redistill.cli import main
from redistill.cli.group import COMMANDS


def redistill(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a table, its embeddings, faulty inputs and a fitted run."""
    folder = tmp_path_factory.mktemp("cli")
    rng = np.random.default_rng(0)
    points = rng.normal(size=(80, 2)) + np.tile([[0], [5]], (40, 1))
    table = pd.DataFrame(points, columns=["x", "[red]y"]).assign(label=["low", "high"] * 40)
    table.to_csv(folder / "data.csv", index=False)
    table.assign(label="low").to_csv(folder / "one.csv", index=False)
    table.drop(columns="x").to_csv(folder / "narrow.csv", index=False)
    np.save(folder / "points.npy", points)
    np.save(folder / "holes.npy", np.where(points > 5, np.nan, points))
    assert redistill(["fit", str(folder / "data.csv"), "--out", str(folder / "run")]).exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def _at_home(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.delenv("REDISTILL_TRACEBACK", raising=False)


def test_help_lists_every_command_without_loading_a_numerical_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "redistill", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )

    assert all(f"  {name} " in result.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "torch", "rich"}


def test_fit_says_what_it_chose_and_ends_with_the_verdict(home):
    table = pd.read_csv(home / "data.csv")
    pd.concat([table, table.assign(x=table.x + 0.1)]).to_csv("test.csv", index=False)

    result = redistill("fit data.csv --test test.csv --scoring balanced_accuracy --out scored")

    summary = json.loads((home / "scored" / "summary.json").read_text())
    assert all(sentence in result.stderr for sentence in summary["notes"] + summary["warnings"])
    assert "80 of 160 test rows" in result.stderr
    assert summary["test"]["rows"] == 80
    assert summary["verdict"]["finding"] in result.stdout
    assert "Test balanced accuracy" in result.stdout
    assert "report.html" in result.stdout


def test_predict_writes_only_csv_to_standard_output():
    lines = redistill("predict run data.csv").stdout.splitlines()

    assert lines[0] == "id,predicted,confidence"
    expected = [[str(row + 1), ("low", "high")[row % 2]] for row in range(80)]
    assert [line.split(",")[:2] for line in lines[1:]] == expected


def test_a_run_on_embeddings_predicts_from_an_array():
    assert redistill("fit data.csv --features points.npy --out embedded").exit_code == 0

    assert redistill("predict embedded points.npy").stdout.count(",high,") == 40


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit data.csv --label topic", "topic"),
        ("fit one.csv", "low"),
        ("fit data.csv --features holes.npy", "holes.npy"),
        ("fit data.csv --test absent.csv", "absent.csv"),
        ("fit data.csv --features points.npy --test data.csv", "--test-features"),
        ("fit data.csv --label x --scoring balanced_accuracy", "--task"),
        ("fit data.csv --out .", "not a run folder"),
        ("predict absent data.csv", "absent does not exist"),
        ("predict . data.csv", "not a run folder"),
        ("predict run narrow.csv", "'x'"),
        ("predict run data.csv --out data.csv", "never overwritten"),
        ("predict run data.csv --out run/labels.csv", "belongs to the run"),
        ("predict run data.csv --out run", "is a folder"),
        ("predict run data.csv --out out.xlsx", "as CSV"),
        ("predict run data.csv --out data.csv/out.csv", "data.csv"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(home, command, named):
    def contents():
        return {path: path.read_bytes() for path in home.rglob("[!.]*") if path.is_file()}

    before = contents()

    result = redistill(command)

    assert result.exit_code == 1
    assert result.stderr.count("Error: ") == 1
    assert named in result.stderr.partition("Error: ")[2]
    assert "fault in redistill" not in result.stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (OSError(28, "No space left on device"), 1, "Free some space"),
        (MemoryError(), 1, "Out of memory"),
        (ZeroDivisionError("by zero"), 1, "REDISTILL_TRACEBACK"),
    ],
)
def test_a_fault_is_a_message_and_not_a_traceback(monkeypatch, fault, status, message):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr("redistill.runs.fitting.fit", fail)

    result = redistill("fit data.csv")

    assert result.exit_code == status
    assert message in result.stderr


def test_the_demo_shows_a_true_gain_offline_and_without_pytorch(tmp_path):
    script = (
        "import socket, sys\n"
        "socket.socket.connect = None\n"
        "from redistill.cli import main\n"
        "main(['demo'], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )

    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )

    summary = json.loads((tmp_path / "demo-run" / "summary.json").read_text())
    assert summary["verdict"]["outcome"] == "helped"
    assert summary["truth"]["flagged_wrong"] > 0.8 * summary["flagged"]
    assert f"{summary['test']['plain_accuracy']:.1%}" in result.stdout
    page = (tmp_path / "demo-run" / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") >= len(summary["errors"]) > 0
