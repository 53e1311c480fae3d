import pytest

from orangecontrib.rules.core.wording import counted, listing


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0, "0 leaves"),
        (1, "1 leaf"),
        (1.001, "1 leaf"),
        (1.5, "1.5 leaves"),
        (1200, "1,200 leaves"),
    ],
)
def test_the_noun_agrees_with_the_number_as_it_is_shown(number, text):
    assert counted(number, "leaf", "leaves") == text


def test_listing():
    assert [listing(["a", "b", "c"][:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]
    assert listing(["a", "b"], 6) == "a, b and 4 more"
