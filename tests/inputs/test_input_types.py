import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.stats import rankdata

import redistill
from redistill.estimators.frame_coding import FrameCoding
from redistill.input_types import InputTypes
from redistill.inputs import fit_encoder
from redistill.models.boosting import Table

KINDS = {"amount": "number", "colour": "category", "note": "text", "size": "number"}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(300) < 0.2, np.nan, rng.lognormal(size=300)),
            "colour": rng.choice(["blue", "green", "red"], 300),
            "note": [f"call number {one} went well" for one in rng.permutation(300)],
            "size": rng.normal(size=300),
        }
    )


def encoded(frame, *columns):
    inputs = {name: frame[name].to_numpy() for name in columns}
    model = "ngrams" if "note" in columns else None
    encoder, found = fit_encoder(inputs, {name: KINDS[name] for name in columns}, name=model)
    return encoder.types, found.features


def assert_read_as_it_is(frame, types, features):
    read = types.columns(features)
    numbers = rankdata(frame[["amount", "size"]], axis=0, nan_policy="omit")
    assert_array_equal(rankdata(read[:, :2], axis=0, nan_policy="omit"), numbers)
    assert_array_equal(read[:, 2], frame["amount"].isna())
    assert_array_equal(read[:, 3], pd.factorize(frame["colour"], sort=True)[0])
    assert (read.shape[1], types.columns.categorical, types.is_rich) == (4, [3], False)


def test_trees_read_the_numbers_gaps_and_categories_beside_a_text(frame):
    types, features = encoded(frame, *KINDS)

    assert sparse.issparse(features)
    assert_read_as_it_is(frame, types, features)


def test_a_dataframe_is_read_as_a_file_of_it_is(frame):
    table = frame.drop(columns="note")
    coding = FrameCoding.of(table)

    assert_read_as_it_is(frame, coding.types, coding(table))


def test_a_text_alone_is_rich_and_numbers_alone_state_nothing(frame):
    text = encoded(frame, "note")[0]

    assert (text.is_rich, text.columns) == (True, None)
    assert encoded(frame, "size")[0] is None


def test_an_embedding_is_told_from_a_table_of_the_same_width():
    wide, rows = np.random.default_rng(0).normal(size=(300, 300)), np.arange(300)
    flagged = np.column_stack([wide[:, :99], wide[:, 99] > 0])

    found = [InputTypes.of_matrix(x, rows) for x in (wide, wide[:, :100], flagged, wide[:, :10])]

    assert [one.is_rich for one in found] == [True, True, False, False]
    assert found[0].columns is None
    assert_array_equal(found[2].columns(flagged), flagged)


@pytest.mark.parametrize("route", ["Classifier", "Regressor", "in memory", "streamed"])
def test_the_types_reach_the_trees(route, frame, tmp_path, monkeypatch):
    class ReachedError(Exception):
        pass

    def stop(columns, *rows):
        raise ReachedError(len(columns), columns.categorical, len(columns.gaps))

    monkeypatch.setattr(Table, "of", stop)
    table, labels = frame.drop(columns="note"), frame["size"] > 0
    table.assign(label=labels).to_csv(path := tmp_path / "rows.csv", index=False)
    fits = {
        "Classifier": lambda: redistill.Classifier().fit(table, labels),
        "Regressor": lambda: redistill.Regressor().fit(table, frame["size"]),
        "in memory": lambda: redistill.Run.fit(path),
        "streamed": lambda: redistill.Run.fit(path, memory="2GB"),
    }

    with pytest.raises(ReachedError) as reached:
        fits[route]()
    assert reached.value.args == (4, [3], 1)
