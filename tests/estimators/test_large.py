"""More rows than the budget lets the search hold."""

import os
import pickle
import signal
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import redistill
from redistill import Classifier, InputError, Regressor
from redistill.estimators.budget import BudgetError, format_size, parse_size
from redistill.linear import store
from redistill.models import geometry
from redistill.noise import flip_pairs
from redistill.regression import learning

ROWS, CLASSES = 21_000, 4


@pytest.fixture(scope="module", autouse=True)
def small_lifts_and_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(geometry, "MOST_LANDMARKS", 64)
        patch.setattr(geometry, "PILOT_LANDMARKS", 32)
        patch.setattr(learning, "LANDMARKS", (30, 40, 60))
        patch.setattr(learning, "KERNEL_ROWS", 150)
        patch.setattr(store, "CHUNK_BYTES", 2**17)
        yield


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    true, centres = rng.integers(CLASSES, size=ROWS), rng.normal(size=(CLASSES, 8))
    x = (centres[true] + rng.normal(size=(ROWS, 8))).astype(np.float32)
    best = np.linalg.norm(x[:, None] - centres, axis=2).argmin(axis=1)
    return x, true, flip_pairs(true, 0.35, random_state=0), best


def least_memory(kind, x, y):
    with pytest.raises(BudgetError, match=r"Allow \d+MB or more") as refusal:
        kind(memory="1MB").fit(x, y)
    return refusal.value.needed


def tight(x, y, kind=Classifier, **options):
    return kind(memory=least_memory(kind, x, y), random_state=0, **options)


@pytest.fixture(scope="module")
def in_memory(data):
    return tight(data[0], data[2]).fit(data[0], data[2])


def assert_same(model, other, x):
    objective = other.search_.settings["objective"]
    assert model.search_.settings["objective"] == pytest.approx(objective, abs=1e-4)
    assert np.mean(model.predict(x) != other.predict(np.asarray(x))) < 0.002
    assert_allclose(model.audit_.p_wrong, other.audit_.p_wrong, atol=0.03)


def test_every_row_is_fitted_and_judged(data, in_memory, tmp_path):
    x, true, given, best = data
    audit, wrong = in_memory.audit_, given != true
    gain = in_memory.score(x, true) - np.mean(in_memory.plain_.predict(x) == true)

    assert in_memory.search_.settings["searched_rows"] == 3000
    assert in_memory.score(x, true) > np.mean(best == true) - 0.005
    assert set(audit.status) == {"ok", "suspect"}
    assert roc_auc_score(wrong, audit.p_wrong) > 0.97
    assert audit.p_wrong.mean() == pytest.approx(wrong.mean(), abs=0.02)
    assert in_memory.verdict_.outcome == "helped"
    assert in_memory.verdict_.gain == pytest.approx(gain, abs=0.03)
    redistill.save(in_memory, tmp_path)
    assert_array_equal(redistill.load(tmp_path).predict(x[:99]), in_memory.predict(x)[:99])


def test_a_mapped_file_and_pytorch_agree_with_memory(data, in_memory, tmp_path):
    x, _, given, _ = data
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")

    assert_same(tight(x, given).fit(mapped, given), in_memory, mapped)
    assert_same(tight(x, given, device="torch:cpu").fit(x, given), in_memory, x)


def test_a_cluster_agrees_with_memory_though_a_worker_dies(data, in_memory):
    distributed, arrays = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    x, _, given, _ = data
    rows, killed = arrays.from_array(x, chunks=(4000, 5)), []
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as client:

        def kill_one(stage, done, total):
            if (stage, done) == ("Fitting every row", 3):
                killed.append(min(client.run(os.getpid).values()))
                os.kill(killed[0], signal.SIGKILL)

        model = tight(x, given).fit(rows, arrays.from_array(given), progress=kill_one)
        assert killed
        assert_same(model, in_memory, rows)


def test_what_travels_in_a_step_does_not_grow_with_the_rows(data, monkeypatch):
    x, _, given, _ = data
    total, sizes = store.LocalStore.total, {}

    def measured(self, job):
        sums = total(self, job)
        sizes[self.shape[0]] = len(pickle.dumps((job, sums)))
        return sums

    monkeypatch.setattr(store.LocalStore, "total", measured)
    for rows in (6000, ROWS):
        tight(x[:rows], given[:rows]).fit(x[:rows], given[:rows])

    assert sizes[6000] == sizes[ROWS] < 3000


def test_curved_classes_are_lifted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 2))
    true = (np.linalg.norm(x, axis=1) > 1.2).astype(int)
    given = flip_pairs(true, 0.2, random_state=0)

    for device in (None, "torch:cpu"):
        model = tight(x, given, device=device).fit(x, given)
        assert "kernel lift" in model.search_.method
        assert model.score(x, true) > 0.97


def test_blanks_and_checks(data):
    x, true, given, _ = (one[:8000] for one in data)
    rows = np.arange(len(x))
    y, checked = np.where(rows % 10 == 0, np.nan, given), np.where(rows < 200, true, None)

    model = tight(x, y).fit(x, y, checked=checked, sampled=rows < 200)

    blank = (rows % 10 == 0) & (rows >= 200)
    assert set(model.audit_.status[blank]) == {"not judged"}
    assert_array_equal(model.audit_.suggested[blank], model.predict(x[blank]))
    assert set(model.audit_.status[:200]) == {"checked"}
    assert_array_equal(model.audit_.suggested[:200], true[:200])
    assert model.verdict_.basis == "checked rows"
    assert model.search_.checks.noise_rate.low < 0.35 < model.search_.checks.noise_rate.high


def test_checks_overturn_a_consistent_error():
    x = np.random.default_rng(0).normal(size=(7000, 3))
    true, given = 1 * (x[:, 0] > 0), 1 * (x[:, 0] + x[:, 1] > 0)

    model = tight(x, given).fit(x, given, checked=np.where(np.arange(7000) < 200, true, None))

    assert model.score(x, true) > 0.92
    assert roc_auc_score(given != true, model.audit_.p_wrong) > 0.85


def test_random_features_flag_nothing():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6000, 4)), rng.integers(3, size=6000)

    model = tight(x, y).fit(x, y)

    assert (model.verdict_.outcome, model.audit_.flagged.sum()) == ("cannot tell", 0)


@pytest.mark.parametrize("curve", [0, 2])
def test_a_regressor_of_every_row(data, curve):
    x, rng = data[0], np.random.default_rng(1)
    true = x[:, 0] - x[:, 1] + curve * np.sin(x[:, 2]) + 100
    wrong = rng.random(ROWS) < 0.1
    y = true + 0.2 * rng.normal(size=ROWS) + wrong * rng.uniform(5, 30, ROWS)

    model = tight(x, y, Regressor).fit(x, y)

    assert "every row" in model.search_.method
    assert (
        np.std(model.predict(x) - true) + abs(np.mean(model.predict(x) - true))
        < 0.02 + 0.05 * curve
    )
    assert np.mean(model.audit_.flagged != wrong) < 0.005
    assert model.verdict_.outcome == "helped"


def test_a_missing_value_is_named_by_its_row(data):
    x = data[0].copy()
    x[20_500, 3] = np.nan

    with pytest.raises(InputError, match="row 20500"):
        tight(x, data[2]).fit(x, data[2])


def test_your_own_estimator_is_refused_rows_that_do_not_fit(data):
    x, _, given, _ = data

    with pytest.raises(BudgetError, match="fitted in memory"):
        tight(x, given, estimator=LogisticRegression()).fit(x, given)


def at_its_least(model, x, y):
    with pytest.raises(BudgetError) as refusal:
        model.set_params(memory="1MB", random_state=0).fit(x, y)
    return model.set_params(memory=refusal.value.needed).fit(x, y)


def test_a_model_of_many_sparse_columns_keeps_to_the_least_budget():
    rng, rows, classes, words = np.random.default_rng(0), 300, 15, 25_000
    y = np.arange(rows) % classes
    columns = np.column_stack([y, rng.integers(classes, words, (rows, 9))])
    x = sparse.csr_array((np.ones(columns.size), columns.ravel(), 10 * np.arange(rows + 1)))
    model = tight(x, y)

    tracemalloc.start()
    try:
        model.fit(x, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert model.memory / 3 < peak < model.memory


def test_sparse_rows_are_all_fitted(data, in_memory):
    x, true, given, _ = data

    model = at_its_least(Classifier(), sparse.csr_array(x), given)

    assert model.search_.settings["searched_rows"] == 3000
    assert model.score(sparse.csr_array(x), true) > in_memory.score(x, true) - 0.005
    assert roc_auc_score(given != true, model.audit_.p_wrong) > 0.97


def test_sparse_targets_are_all_judged(data):
    x, y = data[0], data[0] @ np.arange(8.0) + np.random.default_rng(0).normal(size=ROWS)
    y[::100] += 100

    model = at_its_least(Regressor(), sparse.csr_array(x), y)

    assert model.audit_.flagged[::100].all()
    assert model.audit_.flagged.mean() < 0.012


def test_votes_outside_the_sample_are_weighed(data):
    x, true, _, _ = data
    votes = np.column_stack(
        [flip_pairs(true, r, random_state=i) for i, r in enumerate((0.1, 0.4, 0.4))]
    )

    model = at_its_least(Classifier(annotators=True), x, votes)

    assert np.mean(model.audit_.suggested == true) > np.mean(model.audit_.given == true) + 0.05
    assert_allclose(model.annotators_.accuracy, (votes == true[:, None]).mean(axis=0), atol=0.02)


def test_label_sets_outside_the_sample_are_judged(data):
    x = data[0]
    true = x[:, :3] > np.median(x[:, :3], axis=0)
    given = true & (np.random.default_rng(0).random(true.shape) > 0.2)

    model = at_its_least(Classifier(label_kind="judged"), x, given.astype(int))

    assert set(model.audit_.status) == {"ok", "suspect"}
    assert roc_auc_score((given != true).any(axis=1), model.audit_.p_wrong) > 0.97
    assert np.mean(model.predict(x) == true) > 0.96


def test_sizes():
    assert [parse_size(one) for one in ("1.5GB", "2 MiB", "3k", 7)] == [1.5e9, 2**21, 3000, 7]
    assert all(parse_size(format_size(size)) >= size for size in (1, 999_999_999, 1_234_567_890))
    with pytest.raises(InputError, match="like 500MB"):
        parse_size("plenty")
