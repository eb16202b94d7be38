import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from redistill import Classifier, Regressor
from redistill.linear.model import LinearModel
from redistill.linear.products import logits_of, slopes_of
from redistill.linear.triangular import solve_positive, times_upper
from redistill.noise import flip_random, swap_targets
from redistill.parallel import cores, each


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def fitted_on_one_core_and_three(estimator, x, given):
    found = []
    for threads in (1, 3):
        with threadpool_limits(threads, user_api="blas"):
            before = blas_threads()
            found.append(estimator(random_state=0).fit(x, given))
            assert blas_threads() == before
    return found


def test_a_fit_is_the_same_on_any_number_of_cores_and_restores_the_callers(blobs):
    x, true = blobs([500] * 3, width=60)
    given = flip_random(true, 0.2, random_state=0)

    found = fitted_on_one_core_and_three(Classifier, x, given)

    assert_array_equal(found[0].audit_.p_wrong, found[1].audit_.p_wrong)
    assert_array_equal(found[0].predict_proba(x), found[1].predict_proba(x))


def test_a_regression_is_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("redistill.search.regression.gross_errors.SHARED_ROWS", 0)
    monkeypatch.setattr("redistill.trees.boosting.SHARED_ROWS", 0)
    x = np.random.default_rng(0).normal(size=(300, 3))
    given = swap_targets(np.sin(2 * x[:, 0]) + x[:, 1], 0.1, random_state=0)

    found = fitted_on_one_core_and_three(Regressor, x, given)

    assert_array_equal(found[0].audit_.p_wrong, found[1].audit_.p_wrong)
    assert_array_equal(found[0].predict(x), found[1].predict(x))


def test_work_keeps_its_order_when_nested_and_a_failure_restores_the_threads():
    with threadpool_limits(3, user_api="blas"):
        before = blas_threads()
        with cores():
            assert blas_threads() == {1}
            sums = list(each(lambda n: sum(each(abs, range(n))), range(20)))
        with pytest.raises(ZeroDivisionError), cores():
            list(each(lambda n: 1 / n, [2, 1, 0]))

        assert sums == [n * (n - 1) // 2 for n in range(20)]
        assert blas_threads() == before


@pytest.mark.parametrize("size", [1, 64, 65, 300])
def test_blocked_solves_and_products_are_numpys(size):
    rng = np.random.default_rng(size)
    rows, right = rng.normal(size=(2 * size, size)), rng.normal(size=(3, size))
    system, upper = rows.T @ rows + np.eye(size), np.triu(rng.normal(size=(size, size)))

    assert_allclose(
        solve_positive(system.copy(), right), np.linalg.solve(system, right.T).T, atol=1e-9
    )
    assert_allclose(times_upper(rows.copy(), upper), rows @ upper, atol=1e-9)


def test_a_system_that_is_not_positive_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        solve_positive(np.diag([1.0, -1.0]), np.ones((1, 2)))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("classes", [1, 12, 13])
@pytest.mark.parametrize("count", [1, 32, 75])
def test_products_by_strips_are_the_plain_ones(count, classes, order):
    rng = np.random.default_rng(count)
    block, coef = (
        np.array(rng.normal(size=(count, 70)), order=order),
        rng.normal(size=(classes, 70)),
    )

    logits = logits_of(LinearModel(coef, coef[:, 0]), block)

    assert_allclose(logits, coef @ block.T + coef[:, :1], atol=1e-9)
    assert_allclose(slopes_of(logits, block), logits @ block, atol=1e-9)
