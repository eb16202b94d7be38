import math

import pytest

from redistill.errors import InputError
from redistill.theory.growth import (
    empirical_generalization_bound,
    generalization_bound,
    growth_bound,
)


def test_theorem_1():
    # √(2 × 0.08) = 0.4 and √(8 / (2 × 400)) = 0.1.
    assert generalization_bound(0.2, 0.08, rows=400, delta=math.exp(-8)) == pytest.approx(0.7)


def test_corollary_1_1():
    # 4 × √(2 × 8 / 1600) = 0.4.
    bound = empirical_generalization_bound(0.1, 0.02, rows=1600, delta=4 * math.exp(-8))
    assert bound == pytest.approx(0.1 + 0.2 + 0.4)


def test_theorem_2_counts_the_labellings_of_the_small_family_and_the_undecided_rows():
    labellings = 11 * 2**3  # Thresholds on ten points, and three of the points left free.
    bound = growth_bound(0.3, log_growth=math.log(11), rows=10)
    assert bound == pytest.approx(math.log(labellings) / 10)


def test_corollary_2_1_is_theorem_2_applied_link_by_link():
    inner = growth_bound(0.05, log_growth=30, rows=1000)
    outer = growth_bound(0.1, log_growth=1000 * inner, rows=1000)
    assert growth_bound([0.1, 0.05], log_growth=30, rows=1000) == pytest.approx(outer)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: generalization_bound(1.2, 0.1, rows=10), "training_error"),
        (lambda: generalization_bound(0.1, -1, rows=10), "growth"),
        (lambda: empirical_generalization_bound(0.1, 0.1, rows=10, delta=0), "delta"),
        (lambda: growth_bound([0.1, 2], log_growth=1, rows=10), "share"),
        (lambda: growth_bound(0.1, log_growth=1, rows=0), "rows"),
    ],
)
def test_impossible_arguments_are_named(call, named):
    with pytest.raises(InputError, match=named):
        call()
