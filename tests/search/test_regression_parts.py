import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.metrics import root_mean_squared_error

from redistill import noise
from redistill.regression import compare_errors, tuning
from redistill.regression.cells import Cells
from redistill.regression.gross_errors import find_gross_errors
from redistill.regression.kernel import BlendedNystroem, Evidence, Kernel


def doubts(targets, predicted):
    return find_gross_errors(Cells.of(targets), predicted, np.ones(len(targets))).p_wrong


def test_the_evidence_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    evidence = Evidence(
        rng.normal(size=(90, 3)), rng.normal(size=90), rng.uniform(0.5, 2, 90), np.arange(90) // 3
    )
    logs = rng.normal(-1, 0.5, 9)
    numerical = approx_fprime(logs, lambda at: evidence.loss(at)[0], 1e-7)
    assert_allclose(evidence.loss(logs)[1], numerical, atol=1e-5)


def test_the_kernel_learns_to_ignore_a_useless_column():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(100, 2))
    targets = np.sin(3 * points[:, 0]) + rng.normal(0, 0.1, 100)
    evidence = Evidence(points, targets, np.ones(100), np.arange(100))
    useful, useless = evidence.best_kernel(Kernel.first_guess(2)).stretch
    assert useful > 10 * useless


def test_the_lifted_features_have_the_blended_kernel_as_their_inner_products():
    landmarks, others = np.random.default_rng(0).normal(size=(2, 30, 3))
    nystroem = BlendedNystroem(landmarks, 1.0, np.array([0.2, 0.3, 0.5]))
    kernel = 0.2 * Matern(1, nu=0.5) + 0.3 * Matern(3**0.5, nu=1.5) + 0.5 * RBF(2)
    left, right = (nystroem(points) @ nystroem.whitening() for points in (others, landmarks))
    assert_allclose(left @ right.T, kernel(others, landmarks), atol=1e-3)


def test_folds_and_exact_leaving_out_agree_on_five_units(monkeypatch):
    rng = np.random.default_rng(0)
    X, weights, cv_groups = rng.normal(size=(40, 6)), rng.uniform(0.5, 2, 40), np.arange(40) % 5
    y = X[:, 0] + rng.normal(size=40)
    exact = tuning.RidgePath(X, y, weights, cv_groups)
    monkeypatch.setattr(tuning, "LARGEST_UNIT", 1)
    assert_allclose(tuning.RidgePath(X, y, weights, cv_groups).terms, exact.terms, atol=1e-9)
    best = exact.best(distilled=True)
    error = root_mean_squared_error(y, best.predicted, sample_weight=weights)
    assert best.xi_errors[best.xi == tuning.XI_GRID] == pytest.approx(error)


HONEST_TAILS = {
    "gaussian": lambda rng, mean: mean + rng.normal(0, 0.5, len(mean)),
    "lognormal": lambda rng, mean: mean * rng.lognormal(-0.18, 0.6, len(mean)),
    "counts": lambda rng, mean: rng.poisson(mean).astype(float),
    "ratings": lambda rng, mean: np.round(mean + rng.normal(0, 0.5, len(mean))).clip(1, 5),
    "zeros": lambda rng, mean: rng.gamma(3, 2, len(mean)) * (rng.random(len(mean)) < mean / 6),
}


@pytest.mark.parametrize("kind", HONEST_TAILS)
def test_honest_tails_are_not_errors(kind):
    rng = np.random.default_rng(0)
    mean = rng.lognormal(0.5, 0.6, 1_500).clip(max=6)
    assert doubts(HONEST_TAILS[kind](rng, mean), mean).mean() < 0.02


@pytest.mark.parametrize("corrupt", [noise.swap_targets, noise.add_gross_errors])
def test_the_chances_of_error_are_calibrated(corrupt):
    rng = np.random.default_rng(0)
    mean = rng.normal(size=4_000)
    truth = mean + rng.normal(0, 0.2, 4_000)
    given = corrupt(truth, 0.2, random_state=1)
    p_wrong = doubts(given, mean)
    bins = np.digitize(p_wrong, [0.1, 0.9])
    assert_allclose(np.bincount(bins, p_wrong), np.bincount(bins, given != truth), atol=60)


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
