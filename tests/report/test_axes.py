from hypothesis import given, settings
from hypothesis import strategies as st

from redistill.report.axes import Axis


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(-1e18, 1e18), min_size=1, max_size=4))
def test_an_axis_holds_every_value_between_a_few_distinct_ticks(values):
    axis = Axis.covering(values)

    assert all(0 <= axis.place(value) <= 100 for value in values)
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 8
