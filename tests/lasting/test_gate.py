"""The gate, `compare`, and the reasons beside a flag."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.parametrize("seed", range(3))
def test_the_gate_passes_a_batch_like_the_last_and_stops_a_worse_one(labelled, redistill, seed):
    for at, (name, flipped) in enumerate({"data": 0.1, "same": 0.1, "worse": 0.3}.items()):
        labelled(400, flipped, 10 * seed + at)[0].to_csv(f"{name}.csv", index=False)
    redistill("fit data.csv --fail-above 0.15")

    redistill("audit run same.csv --out same --fail-above 0.15")
    stopped = redistill("audit run worse.csv --out worse --fail-above 0.15 --json", status=3)

    assert json.loads(stopped.stdout) == json.loads(Path("worse/summary.json").read_text())
    assert "The gate fails" in stopped.stderr
    change = json.loads(redistill("compare same worse --json").stdout)["changes"][0]
    assert 0 < change["low"] <= 0.2 <= change["high"]


def test_compare_lists_the_rows_that_changed(labelled, redistill):
    table, truth = labelled(400, 0.15)
    table.to_csv("data.csv", index=False)
    wrong = table.label != truth.to_numpy()
    mended, spoilt = table.index[wrong][:20], table.index[~wrong][:5]
    table.loc[mended, "label"] = truth.to_numpy()[mended]
    table.loc[spoilt, "label"] = table.label[spoilt].map({"c0": "c1", "c1": "c2", "c2": "c0"})
    table[::-1].to_csv("later.csv", index=False)
    redistill("fit data.csv")
    redistill("fit later.csv --out later")

    said = redistill("compare run later --out rows.csv").stdout

    rows = pd.read_csv("rows.csv").groupby("change").id.agg(set)
    assert len(rows["mended"]) >= 19
    assert rows["mended"] <= {*table.id[mended]}
    assert rows["newly flagged"] >= {*table.id[spoilt]}
    assert "Accuracy: unknown" in said


def test_a_flag_comes_with_its_columns_and_its_reason(labelled, redistill):
    table, truth = labelled(400, 0.1)
    table.to_csv("data.csv", index=False)

    first = json.loads(redistill("fit data.csv --json").stdout)["errors"][0]

    listed = pd.read_csv("run/labels.csv").set_index("id").loc[table.id]
    assert listed.x2.tolist() == pytest.approx(table.x2.tolist())
    rows, named = table.set_index("id"), re.findall(r"s0-\d+", first["why"])
    assert len(named) == 5
    assert (truth[named] == truth[first["id"]]).all()
    assert (
        f"{truth[first['id']]} ×{(rows.label[named] == truth[first['id']]).sum()}" in first["why"]
    )
    assert f"x{first['given'][1]} is {rows['x' + first['given'][1]][first['id']]}" in first["why"]
    assert "most similar rows" in Path("run/report.html").read_text(encoding="utf-8")
