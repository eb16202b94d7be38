from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar

from redistill import InputError, SelfDistilledRidge
from redistill.theory import RidgeProblem, theorem_4_problem

SINGULAR, PROJECTIONS = np.array([2, 1, 0.5, 0.1]), np.array([0.9, -0.3, 0.4, 0.05])


def example(noise=0.7):
    return RidgeProblem(SINGULAR, PROJECTIONS, noise=noise)


@pytest.mark.parametrize("shape", [(20, 5), (5, 12)], ids=["tall", "wide"])
@pytest.mark.parametrize("xi", [-1.0, 0.0, 2.5])
def test_bias_and_variance_match_monte_carlo(shape, xi):
    rng = np.random.default_rng(0)
    X, theta = rng.normal(size=shape), rng.normal(size=shape[1])
    draws = (X @ theta)[:, None] + rng.normal(0, 1.5, (shape[0], 20_000))
    fits = SelfDistilledRidge(4.0, xi, fit_intercept=False).fit(X, draws).coef_

    problem = RidgeProblem.from_design(X, theta, noise=1.5)

    bias = np.sum((fits.mean(axis=0) - theta) ** 2)
    assert problem.squared_bias(4.0, xi) == pytest.approx(bias, rel=0.03, abs=1e-3)
    assert problem.variance(4.0, xi) == pytest.approx(fits.var(axis=0).sum(), rel=0.02)


@pytest.mark.parametrize("alpha", [0.01, 1.0, 30.0])
def test_the_best_xi_matches_numerical_minimisation(alpha):
    found = minimize_scalar(lambda xi: example().error(alpha, xi))
    assert example().best_xi(alpha) == pytest.approx(found.x, rel=1e-5)


def test_the_best_xi_rises_with_the_noise_to_a_limit_above_one():
    xis = [example(noise).best_xi(0.5) for noise in (0, 0.1, 0.5, 2, 1e5)]
    assert xis == sorted(xis)
    assert 1 < example().best_xi_limit(0.5) == pytest.approx(xis[-1])
    above, below = (example((0.49 + step) ** 0.5).best_xi(0.5) for step in (1e-5, -1e-5))
    assert example().best_xi_slope(0.5) == pytest.approx((above - below) / 2e-5)


@pytest.mark.parametrize(
    ("noise", "plain", "distilled"),
    [(0.125, 0.2407, 0.1601), (0.25, 0.4138, 0.3087), (0.5, 0.6350, 0.5359)],
)
def test_the_least_errors_of_figure_1(noise, plain, distilled):
    problem = RidgeProblem(1 / np.arange(1, 101), np.r_[[0.5**0.5] * 2, np.zeros(98)], noise=noise)
    alphas = 2.0 ** np.arange(-2, 8) * noise**2
    assert_allclose(problem.e_reg(alphas).min(), plain, atol=5e-5)
    assert_allclose(problem.e_sd(alphas).min(), distilled, atol=5e-5)
    assert problem.equation_14() < 0


def test_the_minima_match_a_search_over_both_settings():
    problem = RidgeProblem(SINGULAR, [0.7, 0.7, 0, 0], noise=0.1)

    def error(at):
        return problem.error(np.exp(at[0]), at[1])

    found = min((minimize(error, [start, 0]) for start in (-3, 0, 3)), key=lambda one: one.fun)
    best, ridge = problem.best_student(), problem.best_ridge()
    assert_allclose([np.log(best.alpha), best.xi, best.error], [*found.x, found.fun], atol=1e-2)
    assert best.error < found.fun + 1e-9
    assert problem.best_xi(ridge.alpha) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("projections", [PROJECTIONS, PROJECTIONS[::-1]], ids=["falling", "rising"])
def test_equation_14_is_the_papers_sum_and_gives_the_bend_of_e_sd(projections):
    problem = RidgeProblem(SINGULAR, projections, noise=0.7)
    alpha, s, t = problem.best_ridge().alpha, SINGULAR**2, projections**2
    pairs = sum(
        s[j] * s[k] * (s[j] - s[k]) * (t[k] - t[j]) / ((alpha + s[j]) * (alpha + s[k])) ** 4
        for j, k in combinations(range(4), 2)
    )
    bend = np.diff(problem.e_sd(alpha * np.array([0.99, 1, 1.01])), 2)
    assert problem.equation_14() == pytest.approx(pairs)
    assert np.sign(bend) == np.sign(pairs)


def test_theorem_3_needs_each_premise_and_then_the_student_wins():
    def problem(tail=0.01, second=0.3, noise=1.0):
        return RidgeProblem([1, 0.7, tail], [0.8, second, 0.5], noise=noise)

    assert problem().meets_theorem_3(2)
    assert problem().equation_14() < 0
    assert problem().best_student().error < problem().best_ridge().error - 1e-4
    for broken in (problem(tail=0.3), problem(second=0.9), problem(noise=0.1)):
        assert not broken.meets_theorem_3(2)


def test_the_printed_constants_of_theorem_7_do_not_always_give_equation_14():
    eigenvalues, signal = [1, 0.67, 2e-5, *[1e-11] * 17], [0.33, 0.24, 0.43, *[0] * 17]
    problem = RidgeProblem(np.sqrt(eigenvalues), np.sqrt(signal), noise=0.152)
    near_best_ridge = problem.best_ridge().alpha * np.array([0.99, 1, 1.01])
    assert problem.meets_theorem_3(2)
    assert problem.equation_14() > 0
    assert problem.e_sd(near_best_ridge).argmin() == 1


@pytest.mark.parametrize("noise", [0.1, 1.0, 3.0])
def test_no_student_wins_in_the_case_of_theorem_4(noise):
    problem = theorem_4_problem(noise)
    assert problem.best_ridge().alpha == pytest.approx(2 * noise**2, rel=1e-5)
    assert problem.best_student().error == pytest.approx(problem.best_ridge().error)
    assert problem.equation_14() == 0


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: example().e_reg(0), "alpha"),
        (lambda: example().error(1, np.nan), "xi"),
        (lambda: example(-1), "noise"),
        (lambda: example().meets_theorem_3(1), "leading"),
        (lambda: RidgeProblem([1], [1, 2], noise=1), "singular_values"),
        (lambda: RidgeProblem.from_design(np.eye(3), [1], noise=1), "X"),
    ],
)
def test_bad_input_is_named(call, name):
    with pytest.raises(InputError, match=f"^{name} "):
        call()
