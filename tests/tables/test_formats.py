"""One table, saved in many ways, reads the same."""

import csv
import gzip
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redistill.data import Dialect, read_table
from redistill.errors import InputError

ROWS = [
    ["id", "text", "label"],
    ["01", "The café said “no”, twice; why?", "NA"],
    ["1", 'A line\nbreak and a "quote"', "None"],
    ["2", "=1+1", "null"],
]
OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def rows_of(table):
    cells = (table.cells(column) for column in table.columns)
    return [list(table.columns), *map(list, zip(*cells, strict=True))]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_delimiters_and_line_ends_are_found(write, as_csv, delimiter, line_end):
    text = as_csv(ROWS, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL)

    table = read_table(write(text))

    assert rows_of(table) == ROWS
    assert table.dialect == Dialect("csv", encoding="utf-8", delimiter=delimiter)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_an_encoding_is_detected_and_recorded(write, as_csv, encoding):
    table = read_table(write(as_csv(ROWS), encoding=encoding))

    assert (rows_of(table), table.dialect.encoding) == (ROWS, encoding)


def test_a_header_that_starts_as_a_bitmap_does_is_text(write):
    assert rows_of(read_table(write("BMI,label\n21,é\n"))) == [["BMI", "label"], ["21", "é"]]


def test_one_late_accent_is_noticed(write):
    path = write("text,label\n" + "plain words,a\n" * 50_000 + "café,b\n")

    assert read_table(path).cells("text")[-1] == "café"


@pytest.mark.parametrize("encoding", ["cp437", "mac_roman", "utf-16-le"])
def test_a_named_encoding_overrides_the_detector(write, encoding):
    mark = "\ufeff" * encoding.startswith("utf")
    table = read_table(write(mark + "text,label\nçà été,a\n", encoding=encoding), encoding=encoding)

    assert (rows_of(table), table.notes) == ([["text", "label"], ["çà été", "a"]], ())


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-8", "line 3: .* not utf-8"), ("klingon", "not known")]
)
def test_a_named_encoding_that_does_not_fit_is_refused(write, encoding, message):
    with pytest.raises(InputError, match=message):
        read_table(write("text,label\né é é,a\n".encode() + b"\xff,b\n"), encoding=encoding)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Моя карта не работает в магазине, помогите вернуть деньги"),
        ("cp932", "カードが店で使えませんでした。返金をお願いします"),
    ],
)
def test_a_guessed_encoding_is_announced(write, as_csv, encoding, text):
    table = read_table(write(as_csv([["text", "label"], *[[text, "a"]] * 5]), encoding=encoding))

    assert table.cells("text")[0] == text
    assert encoding in table.notes[0]


@pytest.mark.parametrize(
    "above",
    [
        "Tickets\n\n",
        "Tickets,,\n,,\n",
        "Exported,today\nBy,the desk\n\n",
        "# Source: the desk, floor 2, room 3\n",
        "sep=,\n",
        ",Inputs,Outputs\n",
    ],
)
def test_rows_above_the_header_are_passed_over(write, as_csv, above):
    assert rows_of(read_table(write(above + as_csv(ROWS)))) == ROWS


def test_a_title_is_found_without_familiar_names(write):
    table = read_table(write("Site,North\n\nph,depth,soil\n6.5,3,clay\n7.1,4,sand\n"))

    assert list(table.columns) == ["ph", "depth", "soil"]
    assert table.dialect.header_row == 2


def test_a_class_named_like_a_column_is_not_the_header(write):
    table = read_table(write("words,kind\nhello,image\nthere,text\nagain,text\nand,image\n"))

    assert (list(table.columns), len(table)) == (["words", "kind"], 4)


def test_empty_rows_and_columns_are_dropped(write, as_csv):
    padded = [["", *row, ""] for row in ROWS]
    assert rows_of(read_table(write(as_csv([*padded[:2], [], [""] * 5, *padded[2:], []])))) == ROWS


def test_one_column_keeps_its_commas_and_its_quoted_empty_cell(write):
    assert read_table(write('text\nyes, please\n  \n""\nno, thanks\n')).cells("text") == [
        "yes, please",
        "",
        "no, thanks",
    ]


def test_tab_separated_texts_may_hold_bare_quotes(write):
    table = read_table(write('text\tlabel\n"Stop, he said\ta\nplain\tb\n', "data.tsv"))

    assert table.cells("text") == ['"Stop, he said', "plain"]
    assert not table.dialect.quoted


def test_other_formats_match_csv(write, as_csv, tmp_path):
    frame = pd.DataFrame(OBJECTS)
    frame.to_parquet(tmp_path / "data.parquet")
    sources = {
        "csv": write(gzip.compress(as_csv(ROWS).encode()), "data.csv.gz"),
        "jsonl": write("\n".join(map(json.dumps, OBJECTS)), "wrongly named.csv"),
        "json": write(json.dumps({"rows": OBJECTS}, indent=1), "data.json"),
        "parquet": tmp_path / "data.parquet",
        "memory": frame,
    }
    for form, source in sources.items():
        table = read_table(source)
        assert (table.dialect.format, rows_of(table)) == (form, ROWS)


def test_json_fields_may_be_nested_missing_or_long_numbers(write):
    lines = '{"id": 12345678901234567890123, "a": {"b": 1.0}}\n{"id": 2, "c": "\\ud83d"}\n'

    assert rows_of(read_table(write(lines, "data.jsonl"))) == [
        ["id", "a.b", "c"],
        ["12345678901234567890123", "1", ""],
        ["2", "", "?"],
    ]


def test_the_sheet_with_the_data_is_chosen_or_asked_for(tmp_path):
    data = [["Tickets"], [], [None, "text", "label"], [None, "hello", 1.0]]
    one = workbook(tmp_path / "one.xlsx", About=[["Read me"], ["please"]], Data=data)
    two = workbook(tmp_path / "two.xlsx", Train=data, Test=data)

    assert rows_of(read_table(one)) == [["text", "label"], ["hello", "1"]]
    assert read_table(two, sheet="test").dialect == Dialect("excel", sheet="Test", header_row=2)
    with pytest.raises(InputError, match=r"'Train', 'Test'.*--sheet"):
        read_table(two)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'text,label\nfine,a\n"open,b\nswallowed,c\n', "line 3: a quote is opened"),
        (b'text,label\nfine,a\n"open,b', "line 3: a quote is opened"),
        (b"text,label\nfine,a\nfine,b\nyes, please,b\n", "data row 3 has 3 cells"),
        (b'{"a": 1}\n{"a": }\n', "line 2"),
        (bytes(range(256)) * 4, "not a table"),
        (gzip.compress(b"text,label\n" * 99)[:-9], "damaged gzip"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"PAR1\x15 cut short", "damaged Parquet"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_faulty_file_is_named_with_its_cause(write, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read_table(write(content))
    assert "data.csv" in str(raised.value)


@pytest.mark.parametrize(
    "content",
    [
        b"text,label\n" + b"x" * 1_000_001 + b",a\n",
        b'{"text": "' + b"x" * 1_000_001 + b'"}',
        b",".join(b"c%d" % column for column in range(20_001)),
        b'{"a": ' + b"[" * 40 + b"]" * 40 + b"}",
        b'{"a": ' * 100_000,
        gzip.compress(b"0" * 2**22) * 100,
    ],
    ids=["cell", "json cell", "columns", "nesting", "endless nesting", "gzip"],
)
def test_past_a_limit_the_limit_is_named(write, content):
    with pytest.raises(InputError, match="limit"):
        read_table(write(content))


def test_a_far_stray_cell_is_refused_before_room_is_made_for_it(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "text", "stray"
    book.save(tmp_path / "far.xlsx")

    with pytest.raises(InputError, match="16,384 columns, over the limit"):
        read_table(tmp_path / "far.xlsx")


def test_an_archive_is_not_taken_for_a_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
        archive.writestr("cat/1.png", "")
    with pytest.raises(InputError, match="unpack it"):
        read_table(tmp_path / "pictures.zip")


cells = st.text("ab1 ,;\t|\"'\r\né“\u2028", max_size=12)


@given(
    rows=st.lists(st.tuples(cells, cells.filter(str.strip)), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_the_csv_module_writes_is_read_back(write, as_csv, rows, delimiter, encoding):
    rows = [["text", "label"], *map(list, rows)]
    path = write(as_csv(rows, delimiter=delimiter), encoding=encoding)

    assert rows_of(read_table(path)) == rows


@given(st.binary(max_size=60) | st.text('{}[]":,;\n\r\ta1 ', max_size=40).map(str.encode))
def test_any_bytes_give_even_columns_or_a_message(write, content):
    try:
        table, fault = read_table(write(content)), ""
    except InputError as error:
        table, fault = None, str(error)
    assert "data.csv" in fault or len({len(values) for values in table.columns.values()}) <= 1
