import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.rules.learners.column_notes import _errors, _least_errors


@given(st.integers(0, 999), st.sampled_from([60, 5000]), st.floats(0, 0.3), st.booleans())
def test_the_quick_bound_never_exceeds_a_columns_errors(seed, n, noise, is_categorical):
    rng = np.random.default_rng(seed)
    values = rng.integers(9, size=n).astype(float)
    y = np.where(rng.random(n) < noise, rng.integers(3, size=n), values // 3).astype(np.int32)
    values[rng.random(n) < noise] = np.nan
    n_parts = 1 + (9 if is_categorical else 3)
    assert _least_errors(values, y, n_parts) <= _errors(values, y, is_categorical)
