import codecs
import csv

import numpy as np
import pandas as pd
import pytest

from redistill.tables.spreadsheet import write_csv


def written(tmp_path, cells):
    path = tmp_path / "out.csv"
    write_csv(path, pd.DataFrame({"id": "x", "cell": pd.Series(cells, dtype=object)}))
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [line["cell"] for line in csv.DictReader(file)]


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r\n=1", " =1", "-ve", "\uff1d1"]
)
def test_a_formula_stays_text(tmp_path, text):
    assert written(tmp_path, [text]) == [f"'{text}"]


def test_harmless_cells_are_unchanged(tmp_path):
    cells = ["-1", "+1", "-0.5", "-1,5", "-1e-3", "-", "++", "007", "NA", 'a,"b"\nc', "a\rb", "ɗan"]

    assert written(tmp_path, cells) == cells


def test_numbers_are_written_in_full_and_gaps_are_empty(tmp_path):
    cells = [-3.0, 0.1, 1234567.891, np.nan, None]

    assert written(tmp_path, cells) == ["-3", "0.1", "1234567.891", "", ""]


@pytest.mark.parametrize(("text", "marked"), [("café", True), ("cafe", False)])
def test_a_byte_order_mark_is_written_only_where_excel_needs_one(tmp_path, text, marked):
    written(tmp_path, [text])

    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8) == marked
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
