"""A new kind of input is one file and one line."""

import numpy as np
import pandas as pd

import redistill
from redistill.inputs import kinds
from tests.extending.toy_kind import COLOUR


def test_a_toy_kind_is_fitted_saved_reopened_and_predicts(monkeypatch, tmp_path):
    monkeypatch.setattr(kinds, "KINDS", (COLOUR, *kinds.KINDS))
    rgb = np.random.default_rng(0).integers(256, size=(120, 3), dtype=np.uint8)
    labels = np.where(rgb[:, 0] > rgb[:, 2], "warm", "cold")
    table = pd.DataFrame({"paint": [f"#{row.tobytes().hex()}" for row in rgb], "label": labels})
    table.to_csv(tmp_path / "paints.csv", index=False)

    redistill.Run.fit(tmp_path / "paints.csv", out=tmp_path / "run")

    assert list(redistill.Run.open(tmp_path / "run").predict(["#ff8000", "#0080ff"])) == [
        "warm",
        "cold",
    ]
    assert table.paint.isin(
        (tmp_path / "run/report.html").read_text("utf-8").replace("<", ">").split(">")
    ).any()
