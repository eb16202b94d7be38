import gzip
import json
import re
from functools import partial

import openpyxl
import pandas as pd
import pytest
from PIL import Image

from redistill import InputError
from redistill.data import Source, read_table
from redistill.export.changes import Change, as_edits
from redistill.export.pictures import copy_pictures
from redistill.progress import Observer
from redistill.runs.reading import read_training


def export(source, out, answers, **flags):
    """`answers` holds a new label, or None to drop the row, by the row's place."""
    dataset = read_training(source, **{"task": "classification", **flags})
    places = dataset.positions.tolist()
    changes = [Change(places.index(at), "", "", label, "person") for at, label in answers.items()]
    if source.is_dir():
        return copy_pictures(dataset, changes, out, Observer(), None)
    table = Source(read_table(source))
    return table.write_copy(as_edits(table, dataset, changes), out)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_the_changed_cells_of_a_csv_differ(tmp_path, encoding, end):
    text = (
        'sep=;|My tickets;;;||id;text;label;price|007;"café; ""x""\nmore";{};1.234,50|;;;|'
        '8;=1+1;;2,0|{}"10";5" disc;{};|11; NA ;"b";3|12;last;{}'
    ).replace("|", end)
    (tmp_path / "in.csv").write_bytes(
        text.format("a", f"9;go;a;1{end}", '"b"', "a").encode(encoding)
    )

    export(
        tmp_path / "in.csv", tmp_path / "out.csv", {0: "b", 2: None, 3: "=é", 5: "c;d"}, text="text"
    )

    expected = text.format('"b"', "", '"\'=é"', '"c;d"')
    assert (tmp_path / "out.csv").read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize(
    "text",
    [
        'text\tlabel\n"open quote\t{}\n\nplain\tb\nmore\ta\n',
        'text, label\n"one, two", {}\nthree, b\nfour, a\n',
        '{{"text": "x", "n": 1.50, "label": "{}"}}\r\n{{"label": "b", "text": "\\u00e9"}}\r\n',
        '{{"v": [1], "rows": [\n  {{"text": "]", "m": {{"label": "{}"}}}},\n'
        '  {{"text": "y", "m": {{"label": "b"}}}}\n]}}',
    ],
    ids=["unquoted", "spaced", "lines", "nested"],
)
def test_other_texts_keep_their_layout_even_when_packed(tmp_path, text):
    (tmp_path / "in.gz").write_bytes(gzip.compress(text.format("a").encode()))

    export(tmp_path / "in.gz", tmp_path / "out.gz", {0: "b"}, text="text")

    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == text.format("b")


@pytest.mark.parametrize("dropped", [[0], [1, 2], [3, 4], [0, 4]])
@pytest.mark.parametrize("lines", [False, True])
def test_json_stays_whole_without_its_dropped_rows(tmp_path, dropped, lines):
    def dump(rows):
        return "".join(json.dumps(r) + "\n" for r in rows) if lines else json.dumps(rows, indent=1)

    rows = [{"text": f"row {n}", "label": n % 2} for n in range(5)]
    (tmp_path / "in.json").write_text(dump(rows))
    changed = min({0, 1, 2} - set(dropped))

    export(tmp_path / "in.json", tmp_path / "out.json", {changed: "7", **dict.fromkeys(dropped)})

    rows[changed]["label"] = 7
    assert (tmp_path / "out.json").read_text() == dump(
        [r for n, r in enumerate(rows) if n not in dropped]
    )


@pytest.mark.parametrize(("dtype", "values"), [("int8", [0, 1, 7]), ("category", ["a", "b", "c"])])
def test_parquet_keeps_its_types_and_index(tmp_path, dtype, values):
    labels = pd.Series(values[:2] * 2, dtype=dtype).array
    frame = pd.DataFrame(
        {"text": list("wxyz"), "tags": [[1], []] * 2, "label": labels}, index=[9, 4, 6, 1]
    )
    frame.to_parquet(tmp_path / "in.parquet")

    answers = {0: str(values[1]), 1: None, 2: str(values[2])}
    export(tmp_path / "in.parquet", tmp_path / "out.parquet", answers, text="text")

    copy = pd.read_parquet(tmp_path / "out.parquet")
    assert copy.label.to_dict() == {9: values[1], 6: values[2], 1: values[1]}
    assert (str(copy.label.dtype), copy.tags.map(len).tolist()) == (dtype, [1, 1, 0])


@pytest.mark.parametrize("note", ["plain", "=LEN(B4)"])
def test_a_workbook_keeps_its_sheets_styles_and_formulas(tmp_path, note):
    book = openpyxl.Workbook()
    book.active["A1"] = "A cover"
    sheet = book.create_sheet("Data & more")
    rows = [("one", "a", note), ("two", "b", 0.5), ("three", "a", None), ("four", "b", 2)]
    for row in [("Tickets",), (), (None, "text", "label", "note"), *((None, *row) for row in rows)]:
        sheet.append(row)
    sheet["C4"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "in.xlsx")

    for name in ("out.xlsx", "out.csv"):
        export(tmp_path / "in.xlsx", tmp_path / name, {0: "b", 1: None, 2: "=<c>"}, text="text")

    copy = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheet, gap = copy["Data & more"], [(None,) * 3] * (note != "plain")
    cells = list(sheet.iter_rows(min_row=4, min_col=2, values_only=True))
    assert cells == [("one", "b", note), *gap, ("three", "=<c>", None), rows[3]]
    assert (sheet["C4"].font.b, sheet.cell(5 + len(gap), 3).data_type) == (True, "s")
    assert (copy["Sheet"]["A1"].value, sheet["A1"].value) == ("A cover", "Tickets")
    assert pd.read_csv(tmp_path / "out.csv").label.tolist() == ["b", "'=<c>", "b"]


def test_a_numeric_target_keeps_its_decimal_comma(tmp_path):
    (tmp_path / "in.csv").write_text("x;target\n4,1;0,50\n2;99,25\n3;1,75\n")

    export(tmp_path / "in.csv", tmp_path / "out.csv", {1: 1.25}, task="regression")

    assert (tmp_path / "out.csv").read_text() == "x;target\n4,1;0,50\n2;1,25\n3;1,75\n"


@pytest.mark.parametrize(
    ("name", "label", "message"), [("o.xlsx", "b", "format"), ("o.csv", "猫", "UTF-8")]
)
def test_a_copy_that_cannot_be_made_is_not_begun(tmp_path, name, label, message):
    (tmp_path / "in.csv").write_bytes("text,label\ncafé noir,a\nthé vert,b\n".encode("cp1252"))

    with pytest.raises(InputError, match=message):
        export(tmp_path / "in.csv", tmp_path / name, {0: label})

    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_pictures_move_without_overwriting_or_leaving_the_copy(tmp_path):
    def contents(root):
        return {
            p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()
        }

    names = [
        "train/cat/1.png",
        "train/cat/2.png",
        "train/cat/3.png",
        "train/dog/1.png",
        "test/cat/1.png",
    ]
    for shade, name in enumerate(names):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), shade).save(tmp_path / "in" / name)
    (tmp_path / "in" / "README").write_text("Pets")
    before = contents(tmp_path / "in")

    paths = export(tmp_path / "in", tmp_path / "out", {0: "dog", 1: None, 2: "../../fox"})

    assert paths == ["train/dog/1-2.png", None, "train/_._.._fox/3.png"]
    moves = dict(zip(names, paths, strict=False))
    assert contents(tmp_path / "out") == {
        moves.get(n, n): c for n, c in before.items() if n != names[1]
    }
    assert contents(tmp_path / "in") == before


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet", "xlsx"])
@pytest.mark.parametrize("has_column", [True, False])
def test_an_empty_cell_or_a_whole_column_is_filled_in(tmp_path, suffix, has_column):
    rows = [{"text": "a b", "label": "x", "z": 1}, {"text": "c d", "z": 2}, {"text": "e f"}]
    frame = pd.DataFrame([*rows, {"text": "g h", "label": "y", "z": 4}])
    frame = frame if has_column else frame.drop(columns="label")
    objects = [row.dropna().to_json() for _, row in frame.iterrows()]
    source, out = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    {
        "csv": lambda: source.write_text(re.sub(",+\n", "\n", frame.to_csv(index=False))),
        "jsonl": lambda: source.write_text("\n".join(objects)),
        "json": lambda: source.write_text(f"[{', '.join(objects)}]"),
        "parquet": lambda: frame.to_parquet(source),
        "xlsx": lambda: frame.to_excel(source, index=False),
    }[suffix]()
    votes = pd.DataFrame({"id": [1, 4], "annotator": "one", "label": ["x", "y"]})

    export(source, out, {0: "x", 1: "y", 2: "new"}, text="text", votes=votes)

    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
    }
    copy = readers.get(suffix, partial(pd.read_json, lines=suffix == "jsonl"))(out)
    assert copy.label.fillna("").tolist() == ["x", "y", "new", "y" * has_column]
    assert copy[["text", "z"]].equals(frame[["text", "z"]])


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_lists_of_labels_stay_lists(tmp_path, suffix):
    frame = pd.DataFrame({"text": ["a b", "c d", "e f"], "label": [["x", "y"], ["y"], []]})
    source, out = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    if suffix == "jsonl":
        frame.to_json(source, orient="records", lines=True)
    else:
        frame.to_parquet(source)

    export(source, out, {1: "", 2: "x|z"}, multi_label="|")

    copy = pd.read_json(out, lines=True) if suffix == "jsonl" else pd.read_parquet(out)
    assert list(map(list, copy.label)) == [["x", "y"], [], ["x", "z"]]
