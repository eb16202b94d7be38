import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score

import redistill
from redistill import Classifier, InputError
from redistill.figures.rankings import average_precisions

ROWS, MISSED, SPURIOUS = 900, 0.3, 0.05
NAMES = ["wide", "tall", "round"]


@pytest.fixture(scope="module")
def tagged():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, 3))
    true = np.column_stack([x[:, 0] > 0.5, x[:, 1] > 0, np.linalg.norm(x, axis=1) < 1.3])
    given = true ^ (rng.random(true.shape) < np.where(true, MISSED, SPURIOUS))
    y = pd.DataFrame(given.astype(int), columns=NAMES, index=np.arange(ROWS) + 1000)
    return x, true, given, Classifier(label_kind="judged", random_state=0).fit(x, y)


def test_it_learns_the_true_labels_and_the_rates(tagged):
    x, true, _, model = tagged

    assert np.mean(model.predict(x) == true) > 0.94
    assert_allclose(model.search_.missed, MISSED, atol=0.07)
    assert_allclose(model.search_.spurious, SPURIOUS, atol=0.03)
    assert (model.verdict_.outcome, model.verdict_.metric) == ("helped", "mean average precision")


def test_the_audit_names_what_to_add_and_remove(tagged, tmp_path):
    _, true, given, model = tagged
    redistill.save(model, tmp_path)
    audit = redistill.load(tmp_path).audit_

    assert roc_auc_score((given != true).ravel(), audit.p_wrong_by_label.ravel()) > 0.97
    for index, row in audit.to_frame().head(10).iterrows():
        has, had = true[index - 1000], given[index - 1000]
        assert row["add"] == list(np.array(NAMES)[has & ~had])
        assert row["remove"] == list(np.array(NAMES)[had & ~has])


def test_checked_and_blank_rows(tagged):
    x, true, given = (one[:300] for one in tagged[:3])
    rows = np.arange(300)[:, None]
    y, checked = np.where(rows % 10 == 9, np.nan, given), np.where(rows < 60, true, np.nan)

    model = Classifier(random_state=0).fit(x, y, checked=checked, sampled=rows[:, 0] < 60)

    audit, labelled = model.audit_, np.arange(60) % 10 != 9
    assert_array_equal(audit.suggested[:60], true[:60])
    assert not audit.flagged[:60].any()
    assert_array_equal(audit.suggested[69::10], model.predict(x[69::10]))
    assert set(audit.status[69::10]) == {"not judged"}
    assert model.search_.checks.changed == (given != true)[:60][labelled].any(axis=1).sum()
    assert model.verdict_.basis == "checked rows"


def test_random_features_flag_nothing(tagged):
    x = np.random.default_rng(1).normal(size=(200, 5))

    model = Classifier(random_state=0).fit(x, sparse.csr_array(tagged[2][:200]))

    assert (model.verdict_.outcome, model.audit_.flagged.sum()) == ("cannot tell", 0)


def test_average_precision_is_scikit_learns_with_ties_and_weights():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(2, size=(80, 3)), rng.integers(9, size=(80, 3)) / 9
    weights = rng.uniform(0.1, 2, 80)

    expected = average_precision_score(truth, scores, average=None, sample_weight=weights)

    assert_allclose(average_precisions(truth, scores, weights[None])[0], expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[0, 2], [1, 0], [0, 1]], "2 in row 0, column 1"),
        ([[0, 1], [1, None], [0, 1]], "Row 1 of y .* partly empty"),
        ([["a"], ["a", "b"], []], "MultiLabelBinarizer"),
        ([[0, 1]] * 3, "on some rows and off others"),
    ],
)
def test_a_bad_matrix_is_refused(y, message):
    with pytest.raises(InputError, match=message):
        Classifier().fit(np.eye(3), y)


def test_uncertain_labels_are_not_called_missed_where_no_row_has_lost_its_last():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 6))
    y = np.eye(6, dtype=int)[(1.5 * x + rng.gumbel(size=x.shape)).argmax(axis=1)]

    model = Classifier(random_state=0).fit(x, y)

    search, proba = model.search_, np.abs(y - model.audit_.p_wrong_by_label)
    assert search.noise_range[0] == 0
    assert search.noise_rate < 0.05
    assert search.missed == pytest.approx((proba * (1 - y)).sum(0) / proba.sum(0), abs=1e-4)
