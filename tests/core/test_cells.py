import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orangecontrib.rules.core.cells import to_cell


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx", "＝1"])
def test_formulas_are_guarded(text):
    assert to_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["", "red", "-1", "+2.5e3", "a=b", "'tis"])
def test_other_text_is_left_alone(text):
    assert to_cell(text) == text


@settings(max_examples=300)
@given(st.text("'=-+1 \ta.", max_size=5))
def test_no_two_texts_share_a_cell(text):
    assert to_cell(text) != to_cell("'" + text)
