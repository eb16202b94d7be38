"""Writes that the kernel cuts short, as a full disk does, lose nothing that was there."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

import redistill
from redistill.checks.decisions import SKIP, Decision, append
from redistill.checks.row_keys import RowKey
from redistill.cli import main

resource = pytest.importorskip("resource")

DECISION = Decision(SKIP, RowKey("1", "0" * 32, "NA", 0, 1, "label"))


@contextmanager
def losing_nothing(room):
    """Let no file grow past `room` bytes, and require that none has changed."""

    def contents():
        files = (path for path in Path().rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if not path.name.endswith(".lock")}

    before, usual = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert contents() == before


@pytest.fixture(autouse=True)
def _beside_a_reviewed_run(copy, noisy, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # Python would keep half a .pyc file.
    monkeypatch.chdir(copy.parent)
    noisy.to_csv("data.csv", index=False)
    append(copy / "decisions.jsonl", [DECISION])
    for name in ("earlier.csv", "earlier.csv.changes.csv"):
        Path(name).write_text("kept")


@pytest.mark.parametrize(
    ("command", "room"),
    [
        ("fit data.csv --out copy", 100),
        ("fit data.csv --out copy", 10_000),
        ("predict copy data.csv --out earlier.csv", 1000),
        ("export copy --threshold 0.9 --out earlier.csv", 1000),
        ("review copy --queue queue.csv", 1000),
        ("corrupt data.csv --kind pair --rate 0.5 --out earlier.csv", 1000),
    ],
)
def test_a_command_says_why_it_stopped(command, room):
    with losing_nothing(room):
        result = CliRunner().invoke(main, command)

    assert result.exit_code == 1
    assert re.search(r"(copy|earlier.csv|queue.csv|asked.json): File too large", result.stderr)
    assert "fault in redistill" not in result.stderr


def test_half_a_decision_is_taken_back():
    log = Path("copy/decisions.jsonl")

    with losing_nothing(log.stat().st_size + 20), pytest.raises(OSError, match="too large"):
        append(log, [DECISION])


def test_a_saved_estimator_is_not_half_replaced():
    model = redistill.load("copy/model/estimator")
    redistill.save(redistill.SelfDistilledRidge().fit([[0], [1], [2]], [0, 1, 3]), "model")

    with losing_nothing(1000), pytest.raises(OSError, match="too large"):
        redistill.save(model, "model")
