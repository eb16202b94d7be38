from concurrent.futures import CancelledError
from threading import Barrier, Event, get_ident

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from redistill import Classifier, Regressor
from redistill.noise import flip_random, swap_targets
from redistill.parallel import both, cores, each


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


@pytest.mark.parametrize("width", [6, 60])
def test_a_fit_is_the_same_on_any_number_of_cores_and_restores_the_callers(width, blobs):
    x, true = blobs([500] * 3, width=width)
    given = flip_random(true, 0.2, random_state=0)

    found = fitted_on_one_core_and_three(Classifier, x, given)

    assert_array_equal(found[0].audit_.p_wrong, found[1].audit_.p_wrong)
    assert_array_equal(found[0].predict_proba(x), found[1].predict_proba(x))


def test_a_regression_is_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("redistill.models.boosting.SHARED_ROWS", 0)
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


def test_a_waiting_thread_takes_up_the_pieces_of_what_it_waits_for():
    begun, meeting = Event(), Barrier(2)

    def meet(_):
        meeting.wait(timeout=60)
        return get_ident()

    def second():
        begun.set()
        return set(each(meet, range(2)))

    with threadpool_limits(2, user_api="blas"), cores():
        first, threads = both(lambda: begun.wait(timeout=60) and get_ident(), second)

    assert first == get_ident()
    assert first in threads
    assert len(threads) == 2


def test_an_interruption_ends_the_work_beside_it():
    begun, ends = Event(), []

    def interrupted():
        begun.wait(timeout=60)
        raise KeyboardInterrupt

    def endless():
        begun.set()
        try:
            while True:
                list(each(abs, range(3)))
        except CancelledError:
            ends.append("cancelled")

    with threadpool_limits(2, user_api="blas"), pytest.raises(KeyboardInterrupt), cores():
        both(interrupted, endless)

    assert ends == ["cancelled"]
