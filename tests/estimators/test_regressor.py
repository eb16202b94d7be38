import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.utils.estimator_checks import parametrize_with_checks

from redistill import InputError, Regressor, load, noise, save
from redistill.regression import features


def curved(rows, seed=0):
    """A wave in the logarithm of one column, a slope in another and a third of no use."""
    rng = np.random.default_rng(seed)
    logs, slope, junk = rng.uniform(-3, 3, (3, rows))
    truth = 2 * np.sin(logs) + slope
    return np.column_stack([1e3 * np.exp(logs), slope, junk]), truth + rng.normal(0, 0.1, rows)


def fitted(X, y, **rest):
    return Regressor(random_state=0).fit(X, y, **rest)


@pytest.fixture(scope="module")
def swapped():
    X, truth = curved(250)
    y = noise.swap_targets(truth, 0.2, random_state=0)
    return X, y, truth, fitted(X, y)


@parametrize_with_checks([Regressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_swapped_targets_barely_hurt_and_the_verdict_says_so(swapped):
    model = swapped[-1]
    X, y = curved(500, seed=1)
    assert root_mean_squared_error(y, model.predict(X)) < 0.2
    assert root_mean_squared_error(y, model.plain_.predict(X)) > 0.4
    assert (model.verdict_.outcome, model.verdict_.metric) == ("helped", "RMSE")


def test_swapped_targets_are_found_counted_and_corrected(swapped):
    _, y, truth, model = swapped
    audit, wrong = model.audit_, y != truth
    assert roc_auc_score(wrong, audit.p_wrong) > 0.93
    assert wrong[audit.flagged].mean() > 0.9
    assert audit.flagged[wrong].mean() > 0.75
    assert model.search_.noise_rate == pytest.approx(0.2, abs=0.04)
    assert root_mean_squared_error(truth[wrong], audit.suggested[wrong]) < 0.25
    assert_array_equal(audit.status == "suspect", audit.flagged)


def test_repeats_order_and_sparsity_change_nothing(swapped):
    X, y, _, model = swapped
    order = np.random.default_rng(0).permutation(np.tile(np.arange(len(y)), 3))
    again = fitted(sparse.csr_matrix(X[order]), y[order])
    assert_allclose(again.audit_.p_wrong, model.audit_.p_wrong[order], atol=1e-6)
    assert_allclose(again.predict(sparse.csr_matrix(X)), model.predict(X), atol=1e-6)


def test_near_copies_do_not_vouch_for_each_other():
    X, truth = curved(100)
    y = noise.add_gross_errors(truth, 0.1, scale=1.0, random_state=0)
    jitter = np.random.default_rng(0).normal(1, 1e-4, (200, 3))
    audit = fitted(np.tile(X, (2, 1)) * jitter, np.tile(y, 2)).audit_
    assert audit.flagged[np.tile(y != truth, 2)].mean() >= 0.9


@pytest.mark.parametrize("groups", [None, np.arange(60) // 4], ids=["alone", "in groups"])
def test_repeated_measurements_of_a_few_inputs_are_learned(groups):
    levels = np.arange(60) % 4
    y = np.array([0, 9, 3, 5])[levels] + np.random.default_rng(0).normal(0, 0.3, 60)
    y[0] = 9
    model = fitted(np.eye(4)[levels], y, groups=groups)
    assert_allclose(model.predict(np.eye(4)), [0, 9, 3, 5], atol=0.3)
    assert model.audit_.status[0] == "conflict"


def test_clean_targets_are_left_alone():
    model = fitted(*curved(150))
    assert model.audit_.flagged.sum() <= 2
    assert model.verdict_.outcome != "helped"
    assert model.search_.method.startswith("plain")
    assert_array_equal(model.predict(curved(20)[0]), model.plain_.predict(curved(20)[0]))


def test_a_saved_model_predicts_and_audits_the_same(swapped, tmp_path):
    X, *_, model = swapped
    save(model, tmp_path)
    loaded = load(tmp_path)
    assert_allclose(loaded.predict(X), model.predict(X))
    assert_allclose(loaded.plain_.predict(X), model.plain_.predict(X))
    assert loaded.audit_.to_frame().equals(model.audit_.to_frame())


def test_an_absurd_target_is_flagged_and_ignored_and_a_conflict_is_named():
    X, y = curved(120)
    X[1], y[1], y[5] = X[0], y[0] + 5, 1e30
    index = pd.Index([f"row {number}" for number in range(120)])
    model = fitted(pd.DataFrame(X, index=index), y)
    assert model.score(*curved(200, seed=1)) > 0.98
    assert model.audit_.status[[0, 1, 5]].tolist() == ["ok", "conflict", "suspect"]
    assert set(model.audit_.to_frame().index[:2]) == {"row 1", "row 5"}


@pytest.mark.parametrize("constant", [False, True])
def test_without_signal_nothing_is_flagged(constant):
    rng = np.random.default_rng(0)
    model = fitted(rng.normal(size=(100, 4)), np.ones(100) if constant else rng.standard_t(2, 100))
    assert not model.verdict_.signal
    assert model.verdict_.outcome == "cannot tell"
    assert not model.audit_.flagged.any()
    assert set(model.audit_.status) == {"not judged"}


@pytest.mark.parametrize("size", [5, 15], ids=["exactly", "by folds"])
def test_knowing_a_groups_target_by_heart_is_not_signal(size):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150 // size), size)
    X = rng.normal(size=(30, 8))[groups] + rng.normal(0, 0.4, (150, 8))
    y = rng.normal(size=30)[groups] + rng.normal(0, 0.05, 150)
    model = fitted(X, y, groups=groups)
    assert not model.verdict_.signal
    assert root_mean_squared_error(y, model.audit_.suggested) > 0.6 * y.std()


@pytest.mark.parametrize("most_decomposed", [2_048, 40], ids=["exact", "projected"])
def test_wide_sparse_rows_get_a_linear_model(most_decomposed, monkeypatch):
    monkeypatch.setattr(features, "MOST_DECOMPOSED", most_decomposed)
    rng = np.random.default_rng(0)
    useful = rng.normal(size=(100, 3))
    X = sparse.hstack([useful, sparse.random(100, 3_000, 0.001, random_state=rng) / 10])
    truth = useful.sum(axis=1) + rng.normal(0, 0.1, 100)
    model = fitted(X, noise.add_gross_errors(truth, 0.1, random_state=0))
    assert model.search_.settings["landmarks"] == 0
    assert model.score(X, truth) > 0.98


def test_a_few_rows_and_rows_of_no_weight_are_not_judged():
    X, y = curved(25)
    assert set(fitted(X[:10], y[:10]).audit_.status) == {"not judged"}
    audit = fitted(X[:, 1:2], X[:, 1], sample_weight=np.arange(25) > 0).audit_
    assert audit.status[:2].tolist() == ["not judged", "ok"]
    assert audit.suggested[0] == pytest.approx(X[0, 1], abs=0.02)


def test_unlabelled_rows_change_nothing_and_get_a_suggestion(swapped):
    X, y, _, model = swapped
    extra = np.vstack([X[model.audit_.flagged][:1], curved(2, seed=2)[0]])
    again = fitted(np.vstack([extra, X]), [None, np.nan, pd.NA, *y])
    audit = again.audit_
    assert_allclose(again.predict(X), model.predict(X), atol=1e-6)
    assert audit.status.tolist() == ["not judged"] * 3 + model.audit_.status.tolist()
    assert np.isnan(audit.given[:3]).all()
    assert not audit.p_wrong[:3].any()
    assert not audit.flagged[:3].any()
    assert_allclose(audit.suggested[:3], again.predict(extra))


@pytest.mark.parametrize(
    ("y", "message"), [([np.nan] * 3, "every row"), ([1, None, np.inf], "infinity, first in row 2")]
)
def test_no_targets_and_infinite_ones_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        fitted(np.eye(3), y)


def test_progress_finishes_each_stage():
    last = {}
    fitted(*curved(25), progress=lambda stage, done, total: last.update({stage: done / total}))
    assert list(last.values()) == [1]


def test_a_single_group_is_refused():
    with pytest.raises(InputError, match="one group"):
        fitted(*curved(30), groups=np.zeros(30))
