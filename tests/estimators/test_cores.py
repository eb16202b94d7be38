import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from redistill import Classifier
from redistill.linear.triangular import solve_positive, times_upper
from redistill.noise import flip_random
from redistill.parallel import cores, each


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_a_fit_is_the_same_on_any_number_of_cores_and_restores_the_callers(blobs):
    x, true = blobs([500] * 3, width=60)
    given, found = flip_random(true, 0.2, random_state=0), []

    for threads in (1, 3):
        with threadpool_limits(threads, user_api="blas"):
            before = blas_threads()
            found.append(Classifier(random_state=0).fit(x, given))
            assert blas_threads() == before

    assert_array_equal(found[0].audit_.p_wrong, found[1].audit_.p_wrong)
    assert_array_equal(found[0].predict_proba(x), found[1].predict_proba(x))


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
