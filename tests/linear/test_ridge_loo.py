import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.linear_model import Ridge

from redistill.linear.ridge import RidgeSpectrum, student_polynomial
from redistill.linear.ridge_loo import best_xis, error_moments, held_out, squared_error

ALPHAS = np.array([0.3, 20.0])
XIS = [1.7, -0.4, 2.0]


def problem(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(1, 1, shape) / np.arange(1, shape[1] + 1) ** 0.5
    y = X[:, :2] + rng.normal(3, 1, (shape[0], 2))
    return X, y, rng.uniform(0.2, 3, shape[0])


def refitted_errors(X, y, weights, alpha, units, intercept):
    errors = np.empty_like(y)
    for unit in np.unique(units):
        kept, predicted = units != unit, y
        for xi in [0, *XIS]:
            blend = xi * predicted + (1 - xi) * y
            model = Ridge(alpha, fit_intercept=intercept).fit(X[kept], blend[kept], weights[kept])
            predicted = model.predict(X)
        errors[~kept] = (y - predicted)[~kept]
    return errors


@pytest.mark.parametrize("shape", [(12, 4), (12, 30)], ids=["tall", "wide"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "units", [np.arange(12), np.array([0, 1, 0, 2, 3, 3, 0, 4, 5, 5, 6, 2])], ids=["rows", "units"]
)
def test_held_out_errors_match_refitting_every_round(shape, intercept, units):
    X, y, weights = problem(shape)
    expected = [refitted_errors(X, y, weights, alpha, units, intercept) for alpha in ALPHAS]
    for rows, careful in [(X, False), (X, True), (sparse.csr_array(X), False)]:
        spectrum = RidgeSpectrum.of(rows, weights, intercept=intercept, careful=careful)
        errors = np.full((2, *y.shape), np.nan)
        for block in held_out(spectrum, y, ALPHAS, rounds=3, units=units):
            errors[:, block.rows] = np.tensordot(student_polynomial(XIS), block.terms, 1)
        assert_allclose(errors, expected, atol=1e-9)


@pytest.mark.parametrize("width", [15, 40], ids=["tall", "wide"])
def test_the_least_penalty_on_the_grid_is_not_lost_in_rounding(width):
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(10, width)), (2, 1)) + rng.normal(0, 1e-6, (20, width))
    y, units = np.tile(rng.normal(size=(10, 1)), (2, 1)), np.arange(20) % 10
    spectrum = RidgeSpectrum.of(X, np.ones(20))
    least = spectrum.penalties()[:1]
    (block,) = held_out(spectrum, y, least, units=units)
    refitted = [
        Ridge(least[0], solver="svd").fit(X[units != unit], y[units != unit, 0]).predict(X[[row]])
        for row, unit in enumerate(units)
    ]
    assert_allclose(block.terms[0, 0], (y - refitted)[block.rows], atol=0.02)


def test_inflation_is_one_over_one_less_the_leverage():
    X, y, _ = problem((12, 4))
    leverage = np.diag(X @ np.linalg.solve(X.T @ X + 0.3 * np.eye(4), X.T))
    (block,) = held_out(RidgeSpectrum.of(X, np.ones(12), intercept=False), y, ALPHAS)
    assert_allclose(block.inflation[0], 1 / (1 - leverage))


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_no_numerical_search_beats_the_best_xis(rounds):
    X, y, weights = problem((60, 20))
    moments = error_moments(RidgeSpectrum.of(X, weights), y, np.array([5.0]), rounds=rounds)[0]
    starts = [*np.random.default_rng(0).normal(size=(5, rounds)), 1.3 * best_xis(moments)]
    found = min(optimize.minimize(lambda x: squared_error(moments, x), x).fun for x in starts)
    assert squared_error(moments, best_xis(moments)) == pytest.approx(found, rel=1e-6)
