import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.special import expit

from redistill import InputError, SelfDistilledLogistic
from redistill.theory import logistic_fixed_points, theorem_5_range, winning_range


def listed(points):
    return [points.teacher.bad, points.teacher.good, points.student.bad, points.student.good]


@pytest.mark.parametrize(("p", "c", "lambda_hat"), [(0.4, 0.25, 0.75), (0.1, 0.64, 0.05)])
def test_the_fixed_points_match_a_real_fit_on_the_papers_gram_matrix(p, c, lambda_hat):
    n = 50
    one_class = np.linalg.cholesky(c + (1 - c) * np.eye(n))
    X, flipped = block_diag(one_class, one_class), np.arange(n) < p * n
    model = SelfDistilledLogistic(lambda_hat / (2 * n), fit_intercept=False)
    model.fit(X, np.r_[~flipped, flipped])
    fitted = [one.predict_proba(X[[0, n - 1]])[:, 1] for one in (model.teacher_, model)]

    points = logistic_fixed_points(p, c=c, lambda_hat=lambda_hat, n=n)

    assert_allclose(listed(points), np.ravel(fitted), atol=1e-5)
    assert points.student.accuracy == pytest.approx(model.score(X, np.arange(2 * n) < n))


def test_the_duals_solve_equations_20_and_24():
    points = logistic_fixed_points(0.3, c=0.2, lambda_hat=0.5, n=40)
    a, a_hat = points.teacher.dual_good, points.teacher.dual_bad
    b, b_hat = points.student.dual_good, points.student.dual_bad
    assert expit(8 * (a - (a + a_hat) * 0.3) - 0.8 * a_hat) == pytest.approx(0.5 * a_hat)
    assert expit(8 * (b - (b + b_hat) * 0.3) + 0.8 * b) == pytest.approx(1 - 0.5 * (a + b))


def test_the_papers_limits_are_the_linearised_ones():
    exact, linear = (
        listed(logistic_fixed_points(0.45, c=0.25, lambda_hat=0.75, linearised=linearised))
        for linearised in (False, True)
    )
    assert_allclose(exact, [0.4418, 0.6386, 0.5285, 0.5676], atol=2e-4)
    assert_allclose(linear, [0.44, 0.64, 0.528, 0.568])


@pytest.mark.parametrize(
    ("r", "proved", "exact"),
    [
        (0.2, (0.423, 0.475), (0.403, 0.485)),
        (0.3, (0.375, 0.461), (0.360, 0.471)),
        (0.4, (0.378, 0.444), (0.320, 0.456)),
    ],
)
def test_the_ranges_of_figure_2_and_corollary_5_1(r, proved, exact):
    assert_allclose(theorem_5_range(r), proved, atol=1e-3)
    assert_allclose(winning_range(r, c=0.1, n=5000), exact, atol=1.5e-3)
    for p in np.linspace(*proved, 4):
        points = logistic_fixed_points(p, c=0.1, lambda_hat=0.9 / (4 * r))
        assert (points.teacher.accuracy, points.student.accuracy) == pytest.approx((1 - p, 1))
        assert points.student.variability < points.teacher.variability


@pytest.mark.parametrize("bad", [{"p": 0.5}, {"c": 1}, {"lambda_hat": 0}, {"n": 0}])
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} must"):
        logistic_fixed_points(**{"p": 0.3, "c": 0.2, "lambda_hat": 1} | bad)


def test_theorem_5_is_not_stretched_beyond_its_premise():
    with pytest.raises(InputError, match="r must"):
        theorem_5_range(0.6)
