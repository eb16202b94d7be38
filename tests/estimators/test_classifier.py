import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from redistill import Classifier, InputError
from redistill.noise import flip_pairs, flip_random


def fit(x, y, **options):
    return Classifier(random_state=0).fit(x, y, **options)


@parametrize_with_checks([Classifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def paired(blobs):
    x, true = blobs([100] * 6, width=30)
    given = flip_pairs(true, 0.35, random_state=0)
    return x, true, given, fit(x, given)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_it_beats_tuned_logistic_regression_and_says_by_how_much(paired, blobs):
    x, _, given, model = paired
    x_test, y_test = blobs([500] * 6, width=30, seed=1)
    peer = LogisticRegressionCV().fit(x, given).score(x_test, y_test)
    ours, plain = model.score(x_test, y_test), np.mean(model.plain_.predict(x_test) == y_test)

    assert plain == pytest.approx(peer, abs=0.04)
    assert ours > peer + 0.1
    assert model.verdict_.outcome == "helped"
    assert model.verdict_.gain == pytest.approx(ours - plain, abs=0.08)
    assert "given labels" in str(model.verdict_)


def test_the_audit_finds_the_flipped_rows_and_their_true_labels(paired):
    _, true, given, model = paired
    audit, wrong = model.audit_, given != true

    assert roc_auc_score(wrong, audit.p_wrong) > 0.98
    assert f1_score(wrong, audit.flagged) > 0.93
    assert np.mean(audit.suggested == true) > 0.95
    assert audit.p_wrong.mean() == pytest.approx(wrong.mean(), abs=0.03)
    assert_array_equal(audit.status == "suspect", audit.flagged)
    assert_array_equal(audit.suggested != given, audit.flagged)
    assert_allclose(model.search_.flips, pd.crosstab(true, given, normalize="index"), atol=0.12)


def test_the_lift_learns_what_no_line_can():
    x, true = make_circles(700, noise=0.08, factor=0.5, random_state=0)
    model = fit(x[:300], flip_random(true[:300], 0.2, random_state=0))

    assert model.score(x[300:], true[300:]) > 0.85


def test_columns_on_wild_scales_need_no_preparation(blobs):
    x, y = blobs([100] * 3)
    x = np.column_stack([x, 1e6 * np.random.default_rng(5).normal(size=300) + 1e9])

    assert fit(x[:150], y[:150]).score(x[150:], y[150:]) > 0.9


def test_sparse_rows():
    rng = np.random.default_rng(0)
    true = np.arange(500) % 3
    words = np.where(rng.random((500, 12)) < 0.5, true[:, None] * 20, 60) + rng.integers(
        0, [20] * 12, (500, 12)
    )
    x = sparse.csr_array((np.ones(6000), words.ravel() * 50, np.arange(501) * 12), (500, 5000))
    model = fit(x[:250], flip_random(true[:250], 0.25, random_state=0))

    assert model.score(x[250:], true[250:]) > 0.93
    assert_allclose(model.predict_proba(x[:5].toarray()), model.predict_proba(x[:5]), atol=1e-5)


@pytest.mark.parametrize(
    "names", [["NA", "None"], [1, 2], [False, True], [2.0, 7.0]], ids=lambda names: str(names[0])
)
def test_any_label_type_in_a_series_with_a_shuffled_index(blobs, names):
    x, y = blobs([40, 40], gap=6)
    index = np.random.default_rng(0).permutation(80) + 1000
    labels = pd.Series(np.array(names)[y], index=index)
    labels.iloc[7] = names[1 - y[7]]

    model = fit(pd.DataFrame(x, index=index), labels)

    assert model.classes_.tolist() == names
    assert model.audit_.to_frame().index[0] == index[7]
    assert model.audit_.to_frame()["suggested"].iloc[0] == names[y[7]]


def test_in_a_pipeline_with_groups(blobs):
    x, y = blobs([50, 50])
    pipeline = make_pipeline(StandardScaler(), Classifier(random_state=0))

    assert pipeline.fit(x, y, classifier__groups=np.arange(100) // 4).score(x, y) > 0.95


def test_labels_that_only_name_the_group_are_no_signal(blobs):
    x, groups = blobs([15] * 20, width=40, gap=8)

    assert fit(x, groups % 2).verdict_.signal
    assert not fit(x, groups % 2, groups=groups).verdict_.signal


def test_row_order_and_class_names_change_nothing(blobs):
    x, true = blobs([50] * 3)
    given, order = flip_random(true, 0.2, random_state=0), np.random.default_rng(0).permutation(150)

    first, second = fit(x, given), fit(x[order], np.array(["z", "y", "x"])[given[order]])

    assert_allclose(second.audit_.p_wrong, first.audit_.p_wrong[order], atol=0.02)
    assert_allclose(second.predict_proba(x)[:, ::-1], first.predict_proba(x), atol=0.02)


def test_a_second_fit_keeps_nothing_from_the_first(blobs):
    x, y = blobs([30] * 3)
    reused = fit(*blobs([20] * 4, width=3)).fit(x, y)

    assert_array_equal(reused.predict_proba(x), fit(x, y).predict_proba(x))


def test_fitting_leaves_the_callers_data_and_random_numbers_alone(blobs):
    x, y = blobs([30, 30])
    before, state = x.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    Classifier().fit(x, y)

    assert_array_equal(x, before)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([[0.0], [np.nan], [1.0]], [0, 1, 0], {}, "NaN or infinity, first in row 1"),
        ([[0.0], [1.0]], ["a", "a"], {}, "only one class, 'a'"),
        ([[0.0], [1.0]], ["a", "b", "a"], {}, "X has 2 rows"),
        ([[0.0], [1.0]], np.array(["a", 1], object), {}, "mixes text and numbers"),
        ([[0.0], [1.0]], [0, 1], {"sample_weight": [1, -1]}, "-1.0 in row 1"),
        ([[0.0], [1.0]], [0, 1], {"groups": [1]}, "groups has shape"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(InputError, match=message):
        fit(x, y, **options)
