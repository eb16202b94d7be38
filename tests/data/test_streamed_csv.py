"""A delimited file that is read in blocks must be the table that is read whole."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redistill import InputError
from redistill.data import sources
from redistill.data.sources import Files, open_source
from redistill.runs.reading import read_training
from redistill.tables import streamed
from redistill.tables.edits import Edits

FILES = {
    "titled": 'sep=;\nMy tickets;;\n\nid;text;label\n007;"café; ""x""\nmore";a\n;;\n8;=1+1\n'
    '9;5" disc;"b"\n\n10;go;a\n11;last;a',
    "spaced": 'text, label\n"one, two", a\nthree, b\nfour, a\nfive, b\n',
    "unquoted": 'text\tlabel\n"open quote\ta\n\nplain\tb\nmore\ta\nand "so"\tb\n\n',
    "fenced": "```csv\ntext,label\né,a\nb,b\nc,a\nd,b\n```\n",
}


@pytest.fixture(autouse=True)
def _every_file_is_large(monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE_HELD", 0)
    monkeypatch.setattr(streamed, "BLOCK_BYTES", 20)


def assert_same(path, edits, **flags):
    whole, blocks = open_source(path, **flags), open_source(path, stream=True, **flags)
    copies = [path.with_name(f"{name}-{path.name}") for name in ("whole", "blocks")]
    whole.write_copy(edits, copies[0])
    blocks.write_copy(edits, copies[1])

    assert isinstance(blocks, Files)
    assert blocks.take().columns == whole.take().columns
    assert blocks.take(np.array([1, 3])).columns == whole.take(np.array([1, 3])).columns
    assert (blocks.sample.checksum, blocks.sample.notes) == (
        whole.sample.checksum,
        whole.sample.notes,
    )
    unpack = gzip.decompress if path.suffix == ".gz" else bytes
    assert unpack(copies[1].read_bytes()) == unpack(copies[0].read_bytes())


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "end", "suffix"),
    [
        ("utf-8", "\n", ".gz"),
        ("utf-8-sig", "\r\n", ""),
        ("utf-16", "\r\n", ""),
        ("cp1252", "\r", ""),
    ],
)
@pytest.mark.parametrize("column", ["label", "new"])
def test_cells_and_edited_copies_are_the_same(write, name, encoding, end, suffix, column):
    content = FILES[name].replace("\n", end).encode(encoding)
    path = write(gzip.compress(content) if suffix else content, f"data.csv{suffix}")
    copied = {0: 3, 3: 0} if column == "label" else {}

    assert_same(path, Edits(column, copied, {1: "=é;,"}, {2}), encoding=encoding)


@settings(max_examples=40)
@given(st.lists(st.text(' ",\n\r\u2028é😀a', max_size=6), min_size=4, max_size=12))
def test_any_cells_are_the_same(write, as_csv, texts):
    path = write(as_csv([["text", "label"], *([text, "a"] for text in texts)]))

    assert_same(path, Edits("label", {0: len(texts) - 1}, {1: "b"}, {2}), encoding="utf-8")


def test_rows_hash_and_are_skipped_as_when_read_whole(write):
    rows = "".join(f"r{n};{n},5;0{n % 9 + 1}.02.2024;shop {n % 3};{n % 2}\n" for n in range(30))
    path = write(f"id;size;day;shop;label\n{rows}Total;450,0;;;\n")

    whole, blocks = read_training(path), read_training(path, memory="1GB")

    assert (blocks.ids, blocks.hashes, blocks.schema) == (whole.ids, whole.hashes, whole.schema)
    assert (blocks.skipped, blocks.origin.digest) == (whole.skipped, whole.origin.digest)
    assert [row.reason for row in blocks.skipped] == ["a row of totals"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text,label\na,b\ncaf\xe9,c\n", "line 3: these bytes are not utf-8 text.*--encoding"),
        (b'text,label\na,b\n"open,c\nd,e\n', "line 3: a quote is opened"),
        (b"text,label\n" + b"a,b\n" * 300 + b"c,d,e\n", "data row 301 has 3 cells"),
        (b"text,label\n", "no rows of data"),
        (gzip.compress(b"text,label\na,b\n" * 99, mtime=0)[:-9], "damaged gzip"),
    ],
    ids=["bytes", "quote", "wide", "empty", "gzip"],
)
def test_a_fault_is_named_with_its_place(write, content, message):
    with pytest.raises(InputError, match=message):
        open_source(write(content), stream=True)


def test_a_file_that_changes_is_not_read_on(write):
    source = open_source(write(FILES["spaced"]), stream=True)
    write(FILES["spaced"] + "six, a\n")

    with pytest.raises(InputError, match="changed while it was read"):
        source.take()


def test_json_lines_are_read_whole(write):
    source = open_source(write('{"text": "a", "label": "b"}\n' * 2), stream=True)

    assert source.take().cells("text") == ["a", "a"]
