import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from redistill.cli import main

CLASSES = "x,label\n" + "".join(f"{row},{'abcd'[row % 4]}\n" for row in range(200))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(CLASSES)


def corrupt(arguments, succeeds=True):
    result = CliRunner().invoke(main, f"corrupt {arguments}", catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.output
    return result.output


def flips():
    return set(pd.read_csv("in.csv").label + pd.read_csv("out.csv").label)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_only_the_labels_change(encoding):
    text = ';text;label\r\n007;"café; ""x""\nmore";{}\r\n8;=1+1;\r\n9;NA;{}\r\n10; b ;{}\r\n'
    Path("in.csv").write_bytes(text.format(2, 9, 10).encode(encoding))
    assert "3 of 3" in corrupt("in.csv --kind pair --rate 1 --out new/out.csv")
    assert Path("new/out.csv").read_bytes() == text.format(9, 10, 2).encode(encoding)


def test_the_seed_decides():
    for name, seed in [("a.csv", 1), ("b.csv.gz", 1), ("c.csv", 2)]:
        corrupt(f"in.csv --kind random --rate 0.3 --seed {seed} --out {name}")
    first = Path("a.csv").read_bytes()
    assert first == gzip.decompress(Path("b.csv.gz").read_bytes()) != Path("c.csv").read_bytes()
    assert 0.2 < np.mean(pd.read_csv("a.csv").label != pd.read_csv("in.csv").label) < 0.4


def test_a_hierarchy_is_followed():
    Path("tree.csv").write_text("group,class\n1,A\n1,d\n2,b\n2,c\n2,unused\n")
    corrupt("in.csv --kind hierarchical --hierarchy tree.csv --rate 1 --out out.csv")
    assert flips() == {"ad", "da", "bc", "cb"}


def test_a_matrix_is_read_by_its_names():
    Path("m.csv").write_text("class,d,c,b,a\nb,0,0,1,0\na,0.5,0.5,0,0\nc,0,1,0,0\nd,0,0,0,1\n")
    corrupt("in.csv --kind matrix --matrix m.csv --out out.csv")
    assert flips() == {"ac", "ad", "bb", "cc", "da"}


def test_adversarial_flips_stay_among_lookalikes():
    codes = np.arange(240) % 12
    sides = 8 * (codes // 6) + np.random.default_rng(0).normal(size=240)
    pd.DataFrame({"side": sides, "label": [f"c{code}" for code in codes]}).to_csv(
        "in.csv", index=False
    )
    corrupt("in.csv --kind adversarial --rate 1 --out out.csv")
    flipped = pd.read_csv("out.csv").label.str[1:].astype(int)
    assert (flipped != codes).all()
    assert (flipped // 6 == codes // 6).all()


@pytest.mark.parametrize("kind", ["additive", "gross --scale 5", "swap"])
def test_numbers_keep_their_decimal_comma(kind):
    Path("in.csv").write_text("x;target\n" + "".join(f"{row};{row},50\n" for row in range(50)))
    corrupt(f"in.csv --kind {kind} --rate 0.2 --out out.csv")
    copy = pd.read_csv("out.csv", sep=";", decimal=",")
    assert np.sum(copy.target - copy.x != 0.5) == 10
    assert Path("out.csv").read_text().count(",50\n") >= 40
    assert (copy.target == copy.target.round(1)).all()


@pytest.mark.parametrize("kind", ["pair", "gross"])
def test_parquet_keeps_its_types(kind):
    frame = pd.DataFrame({"tags": [[1], []] * 5, "label": np.int8([0, 1] * 5)}, index=range(5, 15))
    frame.to_parquet("in.parquet")
    corrupt(f"in.parquet --kind {kind} --rate 1 --out out.parquet")
    copy = pd.read_parquet("out.parquet")
    assert_frame_equal(copy[["tags"]], pd.read_parquet("in.parquet")[["tags"]])
    assert (copy.label != frame.label).all()
    assert copy.label.dtype == np.int8


@pytest.mark.parametrize(
    "dump",
    [
        lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
        lambda rows: json.dumps(rows) + "\n",
        lambda rows: json.dumps({"version": 1, "rows": rows}) + "\n",
    ],
    ids=["lines", "array", "wrapped"],
)
def test_json_keeps_its_shape(dump):
    def rows(first, last):
        return [{"meta": {"n": 1.5}, "label": first}, {"meta": None}, {"label": last}]

    Path("in.json").write_text(dump(rows(True, False)))
    corrupt("in.json --kind random --rate 1 --out out.json")
    assert Path("out.json").read_text() == dump(rows(False, True))


def test_a_workbook_is_copied_as_it_is_or_as_csv():
    pd.read_csv("in.csv").to_excel("in.xlsx", index=False)
    corrupt("in.xlsx --kind pair --rate 1 --out out.xlsx")
    assert pd.read_excel("out.xlsx", engine="openpyxl").label.tolist() == list("bcda" * 50)
    corrupt("in.xlsx --kind pair --rate 0 --out out.csv")
    assert Path("out.csv").read_text() == CLASSES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--kind random --rate 0.2 --out ./in.csv", "never overwritten"),
        ("--kind random --rate 0.2 --out link.csv", "never overwritten"),
        ("--kind random --rate 0.2 --out .", "not a file"),
        ("--kind random --rate 0.2 --out out.parquet", "keeps its format"),
        ("--kind random --rate 20 --out out.csv", "got 20"),
        ("--kind random --out out.csv", "needs --rate"),
        ("--kind random --rate 0.2 --scale 2 --out out.csv", "--scale goes only"),
        ("--kind gross --rate 0.2 --out out.csv", "needs numbers"),
        ("--kind hierarchical --rate 0.2 --out out.csv", "needs --hierarchy"),
        ("--kind hierarchical --rate 0.2 --hierarchy tree.csv --out out.csv", "no group for 'd'"),
        ("--kind matrix --matrix tree.csv --out out.csv", "Check 'd'"),
    ],
)
def test_a_refusal_names_the_fault_and_writes_nothing(arguments, message):
    Path("tree.csv").write_text("class,group\na,1\nb,1\nc,2\n")
    Path("link.csv").symlink_to("in.csv")
    assert message in corrupt(f"in.csv {arguments}", succeeds=False)
    assert Path("in.csv").read_text() == CLASSES
    assert len(list(Path().iterdir())) == 3
