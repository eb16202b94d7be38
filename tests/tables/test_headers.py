"""Tables without a header, and quotation marks that are only text."""

import numpy as np
import pytest

from redistill import InputError
from redistill.data import ReadOptions, read_table, sources
from redistill.data.apply_schema import open_unlabelled
from redistill.runs.reading import read_training
from tests.exports import LABELS, ROWS, TEXTS, export
from tests.reading import read_test

SIZES = [f"{size:.2f}" for size in np.random.default_rng(0).normal(5, 2, ROWS)]
CODES = [str(row * 7 % 5) for row in range(ROWS)]
SHOPS = ["north", "south"] * (ROWS // 2)


def lines(*columns, delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in zip(*columns, strict=True))


@pytest.fixture(params=["whole", "streamed"])
def flags(request, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE_HELD", 0)
    return {"memory": "2GB"} if request.param == "streamed" else {}


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ((LABELS, TEXTS), 0),
        ((TEXTS, CODES), 1),
        ((SIZES, SIZES[::-1], LABELS), 2),
        ((LABELS, CODES, CODES[::-1]), 0),
        ((SHOPS, SIZES, LABELS), 2),
        ((SHOPS, SIZES, CODES), 2),
        ((CODES, SIZES, SIZES[::-1]), 0),
    ],
)
def test_a_first_row_of_data_is_noticed_and_the_label_found(write, columns, label, flags):
    dataset = read_training(write(lines(*columns)), **flags)

    assert dataset.labels.tolist() == columns[label]
    assert "--header" in dataset.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "size\tkind\n" + lines(SIZES, LABELS),
        "0\t1\t2\n" + lines(SIZES, SIZES, CODES),
        "400.5\t410.5\tspecies\n" + lines(SIZES, SIZES, LABELS),
        "What went wrong with your order?\tsubject\n" + lines(TEXTS, LABELS),
        "Sentence\tcard\n" + lines(TEXTS, SHOPS),
        "complaint\tcard\n" + lines(TEXTS, LABELS),
    ],
    ids=["words", "counted", "wavelengths", "question", "short", "named for a class"],
)
def test_a_header_of_unfamiliar_names_stays_one(write, text):
    assert len(read_table(write(text))) == ROWS


def test_a_count_among_measurements_is_not_the_label(write):
    schema = read_training(write(lines(SIZES, CODES, SIZES[::-1], sorted(SIZES)))).schema

    assert (schema.label, schema.task) == ("column 4", "regression")


def test_a_target_for_regression_is_the_last_column_of_numbers(write):
    dataset = read_training(write(lines(SIZES, LABELS, sorted(SIZES), SHOPS)), task="regression")

    assert dataset.schema.label == "column 3"


def test_the_flags_overrule_what_was_noticed(write):
    assert len(read_table(write(lines(LABELS, TEXTS)), header=True)) == ROWS - 1
    dataset = read_training(write(lines(["text", *SHOPS[1:]], LABELS)), header=False, label="1")
    assert (len(dataset), dataset.schema.label) == (ROWS, "column 1")


def test_later_data_may_have_the_label_or_lack_it(write, flags):
    schema = read_training(write(lines(LABELS, TEXTS, SIZES))).schema

    new = open_unlabelled(write(lines(TEXTS[:1], SIZES[:1]), "new"), schema, ReadOptions(**flags))

    assert new.store.at(new.positions)["column 2"] == TEXTS[:1]
    assert (
        read_test(
            write(lines(LABELS, TEXTS, SIZES)[:90].rpartition("\n")[0], "t"), schema
        ).labels.tolist()
        == LABELS[:2]
    )
    with pytest.raises(InputError, match="1 column, and the run's data had 3"):
        open_unlabelled(write(lines(TEXTS), "new"), schema, ReadOptions(**flags))


def test_a_copy_has_no_header_either(write, tmp_path, flags):
    export(write(lines(LABELS, TEXTS)), tmp_path / "out.tsv", {0: "login", 1: None}, **flags)

    assert (tmp_path / "out.tsv").read_text() == lines(
        ["login", *LABELS[2:]], [TEXTS[0], *TEXTS[2:]]
    )


@pytest.mark.parametrize(
    "odd",
    [
        {2: '"Stop, he said', 9: 'a screen of 12"'},
        {2: '"Stop" is what he said'},
        {2: '"All of it quoted"', 9: 'a 12" screen'},
    ],
    ids=["two strays", "opening", "bare elsewhere"],
)
def test_quotes_in_a_tab_separated_file_may_be_only_text(write, odd, flags):
    texts = [odd.get(row, text) for row, text in enumerate(TEXTS)]

    dataset = read_training(write("text\tlabel\n" + lines(texts, LABELS)), **flags)

    assert dataset.inputs["text"] == texts


def test_a_title_above_a_table_without_a_header_is_no_row(write):
    assert read_table(write("Tickets\t\n\t\n" + lines(LABELS, TEXTS))).cells("column 1") == LABELS


@pytest.mark.parametrize("quote", ['"', ""])
def test_a_mark_inside_cells_is_not_the_delimiter(write, quote):
    text = ('"a","b","c","d"\n' + '"x","Batch:1;Template:2;","y"\n' * 9).replace('"', quote)

    assert read_table(write(text)).cells("b")[0] == "Batch:1;Template:2;"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("% Trees\n@RELATION trees\n@attribute h numeric\n@data\n1\n", "ARFF"),
        ("+1 1:0.5 7:1\n-1 2:0.25\n", "LIBSVM"),
        (b"\xff\xff\xff\xff\x10\x02\0\0", "Arrow"),
        (b"SQLite format 3\0", "SQLite"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, content, name):
    with pytest.raises(InputError, match=f"{name}.* Save it as"):
        read_table(write(content, "data"))
