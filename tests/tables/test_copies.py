"""A copy differs from its source in the edited cells alone, in every format."""

import csv
import datetime
import gzip
import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from redistill.data import read_table, sources
from redistill.runs.reading import read_training
from redistill.tables.copies import write_copy
from redistill.tables.edits import Edits
from tests import exports
from tests.exports import LABELS, TEXTS, export


def in_binary(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def as_workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row):
        cell.data_type = "s"  # Or a text that starts with = would be a formula.
    return in_binary(book.save)


def as_arrow(frame, kind):
    columns = {name: pa.array(frame[name].tolist(), kind) for name in frame}
    return in_binary(lambda file: parquet.write_table(pa.table(columns), file))


FORMATS = {
    "plain.csv": lambda frame: frame.to_csv(index=False),
    "quoted.csv": lambda frame: frame.to_csv(index=False, sep=";", quoting=csv.QUOTE_ALL),
    "wide.tsv": lambda frame: frame.to_csv(index=False, sep="\t").encode("utf-16"),
    "packed.csv.gz": lambda frame: gzip.compress(frame.to_csv(index=False).encode("utf-8-sig")),
    "array.json": lambda frame: frame.to_json(orient="records", indent=1),
    "lines.jsonl": lambda frame: frame.to_json(orient="records", lines=True, force_ascii=False),
    "book.xlsx": as_workbook,
    "typed.parquet": lambda frame: as_arrow(frame, pa.string()),
    "coded.parquet": lambda frame: as_arrow(frame, pa.dictionary(pa.int8(), pa.string())),
}
if int(pa.__version__.split(".")[0]) > 20:  # Earlier ones cannot write it.
    FORMATS["viewed.parquet"] = lambda frame: as_arrow(frame, pa.string_view())
cells = st.text("ab1é=+-@<&,;\t\n \"'", min_size=1, max_size=6).map(lambda cell: f"{cell}x".strip())


def cells_of(path):
    table = read_table(path)
    return pd.DataFrame({name: table.cells(name) for name in table.columns}, dtype=object)


def changes_to(rows, labels):
    """Each row gets a label, the label of another row, or None to be removed."""
    change = labels | st.integers(0, rows - 1) | st.none()
    return st.dictionaries(st.integers(1, rows - 1), change, max_size=4)


def assert_only_those_cells_differ(path, out, column, changes):
    expected = cells_of(path)
    edits = Edits(
        column,
        copied={row: new for row, new in changes.items() if isinstance(new, int)},
        typed={row: new for row, new in changes.items() if isinstance(new, str)},
        removed={row for row, new in changes.items() if new is None},
    )

    write_copy(read_table(path), edits, out)

    old = expected[column].tolist()
    expected[column] = [edits.typed.get(r, old[edits.copied.get(r, r)]) for r in range(len(old))]
    assert cells_of(out).to_dict("list") == expected.drop(index=list(edits.removed)).to_dict("list")


# In a CSV source, an apostrophe before a formula is not a cell's own.
own = cells.filter(lambda cell: not cell.startswith("'"))


@pytest.mark.parametrize("suffix", ["", ".csv", ".tsv"], ids=["own", "as csv", "as tsv"])
@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=10)
@given(rows=st.lists(st.tuples(own, own, own), min_size=6, max_size=6), changes=changes_to(6, own))
def test_reading_a_copy_gives_the_same_table_but_for_the_edits(write, name, suffix, rows, changes):
    path = write(FORMATS[name](pd.DataFrame(rows, columns=["text", "label", "note"])), name)

    assert_only_those_cells_differ(path, path.with_name(f"out{suffix or name}"), "label", changes)


@pytest.mark.parametrize("name", exports.WITH_VOTES | exports.WITH_LABELS)
@settings(max_examples=6)
@given(changes=changes_to(exports.ROWS, st.sampled_from(exports.CLASSES)))
def test_so_does_a_copy_of_a_tools_export(write, name, changes):
    path = write((exports.WITH_VOTES | exports.WITH_LABELS)[name], name)
    answers = {row: LABELS[new] if isinstance(new, int) else new for row, new in changes.items()}

    export(path, path.with_name(f"out-{name}"), answers)

    copy, expected = read_training(path.with_name(f"out-{name}")), dict(enumerate(LABELS)) | answers
    assert copy.labels.tolist() == [label for label in expected.values() if label]
    assert copy.inputs["text"] == [TEXTS[row] for row, label in expected.items() if label]


@pytest.mark.parametrize("flags", [{}, {"memory": "2GB"}], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("source", "out", "delimiter"),
    [("data", "out.tsv", "\t"), ("data.tsv", "out.csv", ","), ("data.txt", "out.txt", "\t")],
)
def test_a_copy_has_the_delimiter_that_its_name_asks_for(
    write, as_csv, tmp_path, monkeypatch, source, out, delimiter, flags
):
    monkeypatch.setattr(sources, "LARGEST_FILE_HELD", 0)
    rows = [["text", "label"], *zip((f"{text}, yes" for text in TEXTS), LABELS, strict=True)]

    export(write(as_csv(rows, delimiter="\t"), source), tmp_path / out, {0: "login"}, **flags)

    rows[1] = [rows[1][0], "login"]
    assert (tmp_path / out).read_bytes().decode() == as_csv(rows, delimiter=delimiter)


def test_classes_that_look_like_formulas_open_as_text_and_read_back(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "label": ["+ve", "-ve", "'=own"] * 8})
    frame.to_parquet(tmp_path / "in.parquet")

    export(tmp_path / "in.parquet", tmp_path / "out.csv", {})

    assert set(pd.read_csv(tmp_path / "out.csv").label) == {"'+ve", "'-ve", "''=own"}
    assert read_training(tmp_path / "out.csv").labels.tolist() == frame.label.tolist()


@pytest.mark.parametrize("flags", [{}, {"memory": "2GB"}], ids=["whole", "streamed"])
def test_sparks_far_dates_and_fine_times_keep_their_values(tmp_path, flags):
    far = pa.array([datetime.datetime(9999, 12, 31)] * 24, pa.timestamp("us"))
    fine = pa.array(range(10**18, 10**18 + 24), pa.timestamp("ns"))
    stored = pa.table({"text": TEXTS, "label": LABELS, "until": far, "seen": fine})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    parquet.write_table(stored, tmp_path / "in.parquet", **options)

    export(tmp_path / "in.parquet", tmp_path / "out.parquet", {0: "login"}, text="text", **flags)

    copy = parquet.read_table(tmp_path / "out.parquet", coerce_int96_timestamp_unit="us")
    assert copy["until"].to_pylist() == far.to_pylist()
    assert parquet.read_table(tmp_path / "out.parquet")["seen"].combine_chunks() == fine
    assert read_table(tmp_path / "in.parquet").cells("until")[0] == "9999-12-31 00:00:00"


def rewritten(content, part, change):
    def write(file):
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if name == part else old.read(name))

    return in_binary(write)


@pytest.mark.parametrize("tags", [b"c", b"c|row"], ids=["cells", "cells and rows"])
def test_cells_without_addresses_stay_where_they_are(write, tmp_path, tags):
    content = as_workbook(pd.DataFrame({"text": TEXTS, "label": LABELS, "note": TEXTS}))
    bare = rewritten(
        content, "xl/worksheets/sheet1.xml", lambda x: re.sub(rb'<(%s) r="\w+"' % tags, rb"<\1", x)
    )

    assert_only_those_cells_differ(
        write(bare, "in.xlsx"), tmp_path / "out.xlsx", "label", {1: "x", 3: None}
    )


@pytest.mark.parametrize("setting", [b"", b'<calcPr calcId="1" fullCalcOnLoad="0"/>'])
def test_a_workbook_with_formulas_recalculates_when_opened(write, tmp_path, setting):
    book = openpyxl.load_workbook(
        io.BytesIO(as_workbook(pd.DataFrame({"text": TEXTS, "label": LABELS})))
    )
    book.create_sheet("Counts")["A1"] = '=COUNTIF(Sheet!B:B,"card")'
    content = rewritten(
        in_binary(book.save), "xl/workbook.xml", lambda xml: re.sub(rb"<calcPr[^>]*>", setting, xml)
    )

    export(write(content, "in.xlsx"), tmp_path / "out.xlsx", {0: "login"})

    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        [found] = re.findall(rb"<definedNames ?/>(<calcPr[^>]*>)", archive.read("xl/workbook.xml"))
    assert re.findall(rb'fullCalcOnLoad="(\d)"', found) == [b"1"]


def test_a_flag_in_json_stays_a_flag(write, tmp_path):
    path = write(exports.as_lines([{"text": "a", "label": True}, {"text": "b"}]), "in.jsonl")

    write_copy(read_table(path), Edits("label", {}, {1: "False"}, set()), tmp_path / "out.jsonl")

    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])["label"] is False
