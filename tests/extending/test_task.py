"""A new form of label is one file and one line."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import redistill
from redistill import tasks
from redistill.cli import main
from tests.extending.toy_task import DURATIONS, spelt


@pytest.mark.parametrize("memory", [None, "1GB"])
def test_a_toy_task_is_fitted_reported_exported_and_predicts(monkeypatch, tmp_path, memory):
    monkeypatch.setattr(tasks, "TASKS", (DURATIONS, *tasks.TASKS))
    monkeypatch.chdir(tmp_path)
    laps = np.linspace(1, 5, 80).round(3)
    times = [spelt(seconds) for seconds in 60 * laps]
    pd.DataFrame({"laps": laps, "label": ["55:00", *times[1:]]}).to_csv("races.csv", index=False)

    redistill.Run.fit("races.csv", memory=memory, label_kind="judged")
    CliRunner().invoke(main, "export run --threshold 0.9 --out copy.csv", catch_exceptions=False)

    run = redistill.Run.open("run")
    assert (run.summary["task"], run.summary["errors"][0]["id"]) == ("duration", "1")
    assert "3,300" in (tmp_path / "run/report.html").read_text("utf-8")
    assert run.predict([{"laps": 2.5}]).tolist() == ["2:30"]
    assert pd.read_csv("copy.csv").label[0] in ("0:59", "1:00", "1:01")
