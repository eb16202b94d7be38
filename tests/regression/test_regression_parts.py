import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from redistill.regression import ridge
from redistill.regression.figures import compare_errors, most_swapped
from redistill.regression.kernel import BlendedNystroem, GaussianProcess, Kernel


def test_the_evidence_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    evidence = GaussianProcess(
        rng.normal(size=(90, 3)), rng.normal(size=90), rng.uniform(0.5, 2, 90), np.arange(90) // 3
    )
    logs = rng.normal(-1, 0.5, 9)
    numerical = approx_fprime(logs, lambda at: evidence.loss(at)[0], 1e-7)
    assert_allclose(evidence.loss(logs)[1], numerical, atol=1e-5)


def test_the_kernel_learns_to_ignore_a_useless_column():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(100, 2))
    targets = np.sin(3 * points[:, 0]) + rng.normal(0, 0.1, 100)
    evidence = GaussianProcess(points, targets, np.ones(100), np.arange(100))
    useful, useless = evidence.best_kernel(Kernel.first_guess(2)).stretch
    assert useful > 10 * useless


def test_the_lifted_features_have_the_blended_kernel_as_their_inner_products():
    landmarks, others = np.random.default_rng(0).normal(size=(2, 30, 3))
    nystroem = BlendedNystroem(landmarks, 1.0, np.array([0.2, 0.3, 0.5]))
    kernel = 0.2 * Matern(1, nu=0.5) + 0.3 * Matern(3**0.5, nu=1.5) + 0.5 * RBF(2)
    left, right = (nystroem(points) @ nystroem.whitening() for points in (others, landmarks))
    assert_allclose(left @ right.T, kernel(others, landmarks), atol=1e-3)


@pytest.mark.parametrize("large_group", [12, 1], ids=["exactly", "by folds"])
def test_ridge_predicts_each_group_as_a_fit_without_it_would(large_group, monkeypatch):
    monkeypatch.setattr(ridge, "LARGE_GROUP", large_group)
    rng = np.random.default_rng(0)
    X, weights, cv_groups = rng.normal(size=(40, 6)), rng.uniform(0.5, 2, 40), np.arange(40) % 5
    y = X[:, 0] + rng.normal(size=40)

    tuned = ridge.tuned_ridge(X, y, weights, cv_groups)

    assert_allclose(tuned.coef, Ridge(tuned.alpha).fit(X, y, weights).coef_, atol=1e-9)
    for held in cv_groups == np.arange(5)[:, None]:
        without = Ridge(tuned.alpha).fit(X[~held], y[~held], weights[~held])
        assert_allclose(tuned.predicted[held], without.predict(X[held]), atol=1e-9)


@pytest.mark.parametrize("scatter", [0.1, 0.5])
def test_the_range_allows_for_swapped_targets_that_land_near_the_truth(scatter):
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=3000)
    targets = predicted + scatter * rng.normal(size=3000)
    targets[:600] = rng.permutation(targets[:600])

    assert 0.2 <= most_swapped(targets, predicted) < 0.22 + scatter / 3


def test_the_interval_covers_the_true_gain_in_rmse():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        targets, offsets = rng.normal(size=(2, 200))
        verdict = compare_errors(targets, 0 * offsets, 0.75 * offsets, basis="test set")
        covered.append(verdict.low <= 0.25 <= verdict.high)
    expected = root_mean_squared_error(targets, 0.75 * offsets) - np.mean(targets**2) ** 0.5
    assert verdict.gain == pytest.approx(expected)
    assert 0.92 < np.mean(covered) < 0.99


def test_the_outcome_follows_the_sign_and_one_group_proves_nothing():
    targets, wrong = np.zeros(30), np.linspace(1, 2, 30)
    assert compare_errors(targets, wrong, targets, basis="test set").outcome == "worse"
    assert compare_errors(targets, targets, targets, basis="test set").outcome == "no difference"
    lone = compare_errors(targets, targets, wrong, basis="test set", groups=np.zeros(30, int))
    assert lone.outcome == "cannot tell"
