"""Numbers and dates in their many spellings."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from redistill.errors import InputError
from redistill.runs.reading import read_training
from tests.files import read_unlabelled


@pytest.fixture
def column(write, as_csv):
    def read(cells, delimiter=","):
        rows = [["x", "label"], *([cell, "ab"[row % 2]] for row, cell in enumerate(cells))]
        return read_training(write(as_csv(rows, delimiter=delimiter)))

    return read


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "0.25"],
        ["1,234.5", "(2)", ".25"],
        ["1.234,5", "2-", "0,25"],
        ["1\u202f234,50", "−2", "0,25"],
        ["1'234.5", "-2.0", "2.5E-1"],
        ["$1,234.50", "-$2", "$0.25"],
        ["1234.5 kg", "-2 kg", " 0.25 kg "],
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_spellings_of_numbers(column, cells, delimiter):
    dataset = column(cells, delimiter)

    assert dataset.inputs["x"].tolist() == [1234.5, -2, 0.25]
    assert not dataset.warnings


def test_other_columns_settle_an_ambiguous_number(write):
    dataset = read_training(write("x;y;label\n1.200;0,5;a\n950;1,25;b\n"))

    assert (dataset.inputs["x"].tolist(), dataset.warnings) == ([1200, 950], ())


@pytest.mark.parametrize(("delimiter", "value"), [(",", 1200), (";", 1.2)])
def test_a_truly_ambiguous_number_is_named(column, delimiter, value):
    dataset = column(["1,200", "950"], delimiter)

    assert dataset.inputs["x"][0] == value
    assert "'1,200' can be read in two ways" in dataset.warnings[0]


def test_gaps_are_empty_and_a_stray_word_is_named(column):
    dataset = column(["1.5", "", "n/a", "#DIV/0!", "inf", "about 3", "2", "2", "7"])

    assert_allclose(dataset.inputs["x"], [1.5, *[math.nan] * 5, 2, 2, 7])
    assert "data row 6: 'about 3'" in dataset.warnings[0]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%d-%b-%y",
    ],
)
def test_spellings_of_dates(column, form):
    dates = [datetime.date(2024, 2, 1), datetime.date(1999, 12, 25)]

    dataset = column([date.strftime(form) for date in dates] + [""])

    expected = [(date - datetime.date(1970, 1, 1)).days for date in dates]
    assert dataset.schema.kinds == {"x": "date"}
    assert_allclose(dataset.inputs["x"], [*expected, math.nan])


def test_times_are_brought_to_one_zone(column):
    dataset = column(["1970-01-02T12:00:00Z", "1970-01-02 17:30+05:30", "1/2/1970 12:00 PM"])

    assert dataset.inputs["x"].tolist() == [1.5] * 3
    assert "'1/2/1970 12:00 PM' can be read in two ways" in dataset.warnings[0]


def test_training_settles_what_later_data_leaves_open(write):
    schema = read_training(write("x;day;label\n1.200,5;25/01/1970;a\n3;01/01/1970;b\n")).schema

    later = read_unlabelled(write("x;day\n1.200;01/02/1970\n", "later.csv"), schema)

    assert np.concatenate([later.inputs["x"], later.inputs["day"]]).tolist() == [1200, 31]
    assert not later.warnings


def test_words_in_a_numeric_column_are_refused_later(column):
    with pytest.raises(InputError, match="'tall' in column 'x' is not a number"):
        read_unlabelled([{"x": "tall"}], column(["1.5", "2"]).schema)


def test_a_spreadsheets_serial_numbers_are_dates_only_where_dates_are_expected():
    serials, written = (
        ["45657", "25569,5", "45292"],
        ["2024-12-31", "1970-01-01 12:00", "2024-01-01"],
    )
    table = pd.DataFrame({"paid_at": serials, "salary": serials, "label": list("aba")})
    expected = read_training(table.assign(paid_at=written, salary=written))

    dataset = read_training(table)

    assert dataset.schema.kinds == {"paid_at": "date", "salary": "number"}
    assert np.array_equal(dataset.inputs["paid_at"], expected.inputs["paid_at"])
    assert read_unlabelled(table, expected.schema).hashes == expected.hashes


def test_points_beside_decimal_commas_in_a_workbook_are_doubted(tmp_path):
    table = pd.DataFrame({"a": ["1.234,5", "2,5"], "b": ["2.345", "17"], "label": list("xy")})
    table.to_excel(tmp_path / "book.xlsx", index=False)

    dataset = read_training(tmp_path / "book.xlsx")

    assert dataset.inputs["a"].tolist() == [1234.5, 2.5]
    assert "'2.345' can be read in two ways" in dataset.warnings[0]
