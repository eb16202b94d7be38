"""However a table is saved, the same rows are read from it."""

import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from redistill.data import read_table
from redistill.runs.reading import read_training
from redistill.tables.spreadsheet import from_text, write_csv
from tests.files import read_unlabelled

words = st.text("abcé€\"',;", min_size=1, max_size=5)
texts = st.lists(words, min_size=4, max_size=6).flatmap(
    lambda parts: st.sampled_from([" ".join(parts), "\n".join(parts)])
)
cents = st.integers(-(10**9), 10**9).map(lambda whole: whole / 100)
classes = st.lists(
    st.sampled_from(["NA", "None", "null", "01", "é", "a b", "a,b"]), min_size=2, unique=True
)
days = st.dates(pd.Timestamp("1950-01-01").date(), pd.Timestamp("2050-01-01").date())


@st.composite
def tables(draw):
    names = draw(classes)
    rows = draw(st.lists(st.tuples(texts, cents, days), min_size=2 * len(names), max_size=16))
    table = pd.DataFrame(rows, columns=["the text", "amount", "day"])
    table["id"] = [f"{row:0{1 + row % 2}}" for row in range(len(table))]
    return table.assign(label=[names[row % len(names)] for row in range(len(table))])


def in_europe(table):
    amounts = table.filter(regex="(?i)amount").columns[0]
    spelt = table[amounts].map(lambda one: f"{one:,.2f}".translate(str.maketrans(",.", ".,")))
    text = table.assign(**{amounts: spelt}).to_csv(index=False, sep=";", lineterminator="\r\n")
    return f"Export of the first quarter\r\n\r\n{text}".encode("cp1252")


def in_binary(method, table):
    file = io.BytesIO()
    method(table, file, index=False)
    return file.getvalue()


SAVERS = {
    "europe.csv": in_europe,
    "utf16.tsv": lambda table: table.to_csv(index=False, sep="\t").encode("utf-16"),
    "packed.csv.gz": lambda table: gzip.compress(table.to_csv(index=False).encode("utf-8-sig")),
    "array.json": lambda table: json.dumps(table.to_dict("records"), default=str, indent=1),
    "lines.jsonl": lambda table: "\n".join(
        json.dumps(row, default=str) for row in table.to_dict("records")
    ),
    "book.xlsx": lambda table: in_binary(pd.DataFrame.to_excel, table),
    "typed.parquet": lambda table: in_binary(pd.DataFrame.to_parquet, table),
}


@pytest.mark.parametrize("name", SAVERS)
@settings(max_examples=10)
@given(table=tables(), order=st.permutations(range(5)))
def test_format_column_order_and_header_case_change_no_row(write, name, table, order):
    clean = read_training(write(table.to_csv(index=False)))
    path = write(SAVERS[name](table.iloc[:, order].rename(columns=str.upper)), name)

    flags = {"encoding": "cp1252"} if name == "europe.csv" else {}  # Random letters tell nothing.
    other, later = read_training(path, **flags), read_unlabelled(path, clean.schema, **flags)

    assert other.labels.tolist() == table.label.tolist()
    assert other.ids == later.ids == table.id.tolist()
    assert other.hashes == later.hashes == clean.hashes
    assert_array_equal(later.inputs["amount"], table.amount)


@settings(max_examples=50)
@given(st.lists(st.text("=+-@1a ,;\"\n'é", min_size=1).filter(str.strip), min_size=1, max_size=6))
def test_what_we_write_holds_no_formula_and_reads_back(tmp_path, cells):
    write_csv(tmp_path / "out.csv", pd.DataFrame({"id": range(len(cells)), "text": cells}))

    written = pd.read_csv(tmp_path / "out.csv", dtype=str).text

    assert not any(cell.lstrip().startswith(("=", "@")) for cell in written)
    assert read_table(tmp_path / "out.csv").cells("text") == [from_text(cell) for cell in cells]
