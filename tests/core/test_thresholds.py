import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orangecontrib.rules.core.thresholds import shortest_between


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1.9, 3.0, 2.5),
        (0, 1, 0.5),
        (-3, 4, 0),
        (95, 107, 100),
        (4.9, 5.0, 4.95),
        (1e-12, 2e-12, 1.5e-12),
    ],
)
def test_the_shortest_decimal_well_inside(low, high, expected):
    assert shortest_between(low, high) == expected


@settings(max_examples=500)
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_any_gap_is_split_at_a_finite_number(gap):
    low, high = gap
    if math.nextafter(low, math.inf) == high and math.isinf(low):
        return  # no finite number is under the least one
    threshold = shortest_between(low, high)
    assert low <= threshold < high
    assert math.isfinite(threshold)
