"""One posterior: what it makes of clean and of wrong targets, and that all figures follow it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.metrics import f1_score, r2_score

from benchmarks.ordinary.targets import CLEAN, ERRORS, generated
from redistill import Regressor, Run, noise
from redistill.regression.mixture import FIRST_MODE, Mixture, Rows
from redistill.regression.posterior import TargetEvidence, infer

ROWS = 190  # Too few for trees, which would take most of the time.


def fitted(X, y, **rest):
    return Regressor(random_state=0).fit(X, y, **rest)


def judged(given, predicted, checked=np.nan):
    return infer(predicted, [], TargetEvidence.of(given, checked + 0 * given, None))


def shifted_line(seed, share):
    """Nothing in the input explains why some targets are far higher."""
    X, y = generated(lambda rng, x: 2 * x[0] + rng.normal(0, 0.2, ROWS), ROWS, seed)
    is_high = np.arange(ROWS) < share * ROWS
    return X, y, y + 12 * is_high, is_high


def test_the_scores_match_finite_differences():
    rng = np.random.default_rng(0)
    design, low = np.vstack([np.ones(50), rng.normal(size=50)]), rng.normal(0, 3, 50)
    ends, fixed = np.array([low, low + rng.uniform(0.01, 2, 50)]), rng.random((FIRST_MODE, 50)) / 9
    rows = Rows(design, ends, fixed, rng.uniform(0.5, 2, 50), np.full(50, np.nan))
    coef = np.column_stack([rng.normal(-0.5, 0.5, FIRST_MODE + 10), np.zeros(FIRST_MODE + 10)])

    def log_likelihood(first):
        return Mixture(np.column_stack([first, coef[:, 1]]), rows).log_likelihood

    slopes = Mixture(coef, rows).scores() @ rows.weights
    assert_allclose(slopes, approx_fprime(coef[:, 0], log_likelihood, 1e-7), atol=1e-4)


@pytest.mark.parametrize("corrupt", [noise.swap_targets, noise.add_gross_errors])
def test_the_chances_of_error_are_calibrated(corrupt):
    rng = np.random.default_rng(0)
    mean = rng.normal(size=4_000)
    truth = mean + rng.normal(0, 0.2, 4_000)
    given = corrupt(truth, 0.2, random_state=1)
    p_wrong = judged(given, mean).p_wrong
    bins = np.digitize(p_wrong, [0.1, 0.9])
    assert_allclose(np.bincount(bins, p_wrong), np.bincount(bins, given != truth), atol=60)


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_targets_of_any_shape_are_left_alone(kind):
    models = [fitted(*generated(CLEAN[kind], ROWS, seed)) for seed in range(3)]
    assert np.mean([model.audit_.flagged for model in models]) <= 0.02
    assert np.mean([model.audit_.p_wrong > 0.9 for model in models]) <= 0.002
    assert [model.search_.noise_range[0] for model in models] == [0, 0, 0]
    assert "helped" not in [model.verdict_.outcome for model in models]


@pytest.mark.parametrize(
    ("kind", "error"),
    [("gaussian", error) for error in ("swapped", "gross", "many sentinels", "slipped units")]
    + [(kind, "sentinels") for kind in ("counts", "zeros", "two modes", "uneven scatter")],
)
def test_errors_are_still_found_and_the_model_gains(kind, error):
    fresh, scores = generated(CLEAN[kind], 2_000, 9), []
    for seed in range(3):
        X, truth = generated(CLEAN[kind], ROWS, seed)
        given = ERRORS[error](np.random.default_rng(seed + 10), truth)
        model = fitted(X, given)
        scores.append(f1_score(given != truth, model.audit_.flagged))
        assert model.verdict_.outcome == "helped"
        assert model.score(*fresh) > r2_score(fresh[1], model.plain_.predict(fresh[0])) + 0.01
    assert np.median(scores) > (0.7 if error == "swapped" else 0.95)


@pytest.mark.parametrize("seed", range(2))
def test_checks_that_refute_the_flags_remove_the_rest_and_the_model_follows(seed):
    X, line, y, is_high = shifted_line(seed, 0.1)
    doubting = fitted(X, y)
    told = fitted(X, y, checked=np.where(np.arange(ROWS) < 8, y, np.nan))

    assert_array_equal(doubting.audit_.flagged, is_high)
    assert (doubting.predict(X) - line).mean() == pytest.approx(0, abs=0.1)
    assert not told.audit_.flagged.any()
    assert (told.predict(X) - line).mean() == pytest.approx(12 * is_high.mean(), abs=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_checks_that_condemn_a_mode_flag_the_rest_of_it_and_the_model_follows(seed):
    X, line, y, is_high = shifted_line(seed, 0.3)
    is_checked = np.arange(ROWS) % 6 == 0
    told = fitted(X, y, checked=np.where(is_checked, line, np.nan))

    assert not fitted(X, y).audit_.flagged.any()
    assert_array_equal(told.audit_.flagged, is_high & ~is_checked)
    assert abs(told.predict(X) - line).mean() < 0.2


@pytest.mark.parametrize("error", ERRORS)
def test_every_figure_is_of_one_posterior_and_empty_checks_change_none(error):
    X, truth = generated(CLEAN["gaussian"], 120, 3)
    given = ERRORS[error](np.random.default_rng(0), truth)
    model = fitted(X, given)
    again = fitted(X, given, checked=[None] * 120, sampled=[False] * 120)

    audit, search = model.audit_, model.search_
    assert_array_equal(audit.flagged, audit.p_wrong > 0.5)
    assert search.noise_rate == pytest.approx(audit.p_wrong.mean())
    assert search.noise_range[0] <= audit.flagged.mean() <= search.noise_range[1]
    is_plain = np.array_equal(model.predict(X), model.plain_.predict(X))
    assert is_plain == model.verdict_.plain_kept == (model.verdict_.gain == 0)
    assert again.audit_.to_frame().equals(audit.to_frame())
    assert_array_equal(again.predict(X), model.predict(X))
    assert (again.verdict_, again.search_.noise_range) == (model.verdict_, search.noise_range)


def test_the_order_and_the_units_of_the_targets_do_not_matter():
    rng = np.random.default_rng(0)
    mean, order = rng.normal(size=500), rng.permutation(500)
    given = noise.swap_targets(mean + rng.normal(0, 0.2, 500), 0.2, random_state=0)
    moved = judged(1e6 * given[order] + 5, 1e6 * mean[order] + 5)
    assert_allclose(moved.p_wrong, judged(given, mean).p_wrong[order], atol=1e-4)


def test_a_batch_is_judged_by_the_scatter_that_the_run_learned(tmp_path):
    tables = []
    for seed, rows in enumerate([600, 200]):
        X, y = generated(CLEAN["uneven scatter"], rows, seed)
        tables.append(pd.DataFrame(X).add_prefix("x").assign(label=y))
    calm = np.flatnonzero(tables[1].x1 < 0)[:4]
    tables[1].loc[calm, "label"] += 15  # No more than sound targets stray where x1 is high.

    Run.fit(tables[0], out=tmp_path / "run", label="label")
    lines = Run.open(tmp_path / "run").audit(tables[1], out=tmp_path / "batch").labels.sort_index()

    p_wrong = lines.p_wrong.to_numpy()
    assert p_wrong[calm].min() > np.quantile(np.delete(p_wrong, calm), 0.98)
    assert np.delete(lines.flagged.to_numpy(), calm).mean() <= 0.02
