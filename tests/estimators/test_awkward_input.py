"""Small and untidy input in each form of label, as pandas and scikit-learn hand it over."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score

from redistill import Classifier, InputError, Regressor

ROWS = 40
rng = np.random.default_rng(0)
Y = np.arange(ROWS) % 2
X = rng.normal(size=(ROWS, 3)) + 5 * np.eye(3)[Y]
FRAME = pd.DataFrame(X, index=rng.permutation(ROWS) + 100, columns=["a", "b", "c"])
KNOWN = np.arange(ROWS) >= 4
GAPPY = np.where(KNOWN, Y, np.nan)
TAGS = pd.DataFrame({"u": Y, "v": 1 - Y, "w": 1 * (X[:, 2] > 0), "never": 0}, index=FRAME.index)

FORMS = {
    "blanks": (Classifier(), GAPPY),
    "a class of one row": (Classifier(), np.r_[2, Y[1:]]),
    "one annotator": (Classifier(annotators=True), GAPPY[:, None]),
    "an idle annotator": (Classifier(annotators=True), np.c_[Y, GAPPY, np.nan * Y]),
    "a label never given": (Classifier(), TAGS.to_numpy()),
    "own estimator": (Classifier(estimator=LogisticRegression()), np.r_[2, Y[1:]]),
    "blank targets": (Regressor(), GAPPY + X[:, 0]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", [FRAME[:20], sparse.coo_matrix(X[:20])], ids=["frame", "sparse"])
def test_twenty_rows_are_enough_for_an_answer(form, rows):
    model, y = FORMS[form]

    model = clone(model).set_params(random_state=0).fit(rows, y[:20])

    assert len(model.predict(rows)) == len(model.plain_.predict(rows)) == 20
    assert np.isfinite(model.audit_.p_wrong).all()
    assert set(model.audit_.to_frame().index) == set(getattr(rows, "index", range(20)))


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "category"])
def test_whole_numbers_with_gaps_stay_whole(dtype):
    y = pd.Series(Y + 2**60, index=FRAME.index).astype(dtype).where(KNOWN)

    model = Classifier(random_state=0).fit(FRAME, y)

    assert model.predict(FRAME).tolist() == (Y + 2**60).tolist()


def test_a_gap_in_sampled_means_not_drawn():
    drawn = pd.Series(np.where(KNOWN, True, None), dtype="boolean")

    model = Classifier(random_state=0).fit(X, Y, checked=GAPPY, sampled=drawn)

    assert (model.verdict_.basis, model.verdict_.rows) == ("checked rows", KNOWN.sum())


def test_checked_labels_are_matched_to_their_columns_by_name():
    model = Classifier(random_state=0).fit(FRAME, TAGS, checked=TAGS.iloc[:, ::-1])

    assert_array_equal(model.audit_.suggested, TAGS)


def test_score_passes_over_blanks_and_counts_every_vote():
    single = Classifier(random_state=0).fit(X, GAPPY)
    crowd = Classifier(annotators=True, random_state=0).fit(X, np.c_[Y, GAPPY])
    tagger = Classifier(random_state=0).fit(X, np.c_[Y, 1 - Y])
    numeric = Regressor(random_state=0).fit(X, Y)

    assert single.score(X, np.r_[GAPPY[:-9], 1 - Y[-9:]]) == 27 / 36
    assert single.score(X, np.r_[1 - Y[:4], Y[4:]], sample_weight=KNOWN) == 1
    assert crowd.score(X, np.c_[1 - Y, GAPPY]) == 36 / 76
    assert crowd.score(X, Y) == 1
    assert tagger.score(X, np.c_[GAPPY, 1 - GAPPY]) == 1
    assert numeric.score(X, GAPPY) == r2_score(Y[KNOWN], numeric.predict(X)[KNOWN])


@pytest.mark.parametrize("form", ["blanks", "an idle annotator"])
def test_cross_validation_takes_blanks_and_votes(form):
    model, y = FORMS[form]

    scores = cross_val_score(clone(model).set_params(random_state=0), FRAME, y, cv=KFold(2))

    assert scores.min() > 0.9


def test_faults_are_named():
    with pytest.raises(InputError, match="MultiLabelBinarizer"):
        Classifier().fit(X, pd.Series([["u"], ["u", "v"]] * 20))
    with pytest.raises(InputError, match="fitted to 3"):
        Classifier().fit(X, Y).plain_.predict(X[:, :2])


def test_a_frame_of_only_numbers_and_dates_is_fitted():
    days = pd.date_range("2024-01-01", periods=120)
    frame = pd.DataFrame({"size": np.arange(120) % 7, "day": days})

    model = Classifier(random_state=0).fit(frame, days.month > 2)

    assert model.score(frame, days.month > 2) > 0.95
