import pytest

from orangecontrib.rules.core.language.completing import complete
from tests.core.test_reading import DOMAIN


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("el", ["ELSE", "ELSE IF"]),
        ("IF c", ["IF colour", "IF clock"]),
        ("IF body m", ["IF body mass"]),
        ("IF MASS", ["IF body mass"]),
        ('IF x > 1 AND ("do', ['IF x > 1 AND ("dose (mg)"']),
        ("  OR 1 < bo", ["  OR 1 < body mass"]),
        ("IF colour is n", ["IF colour is green", "IF colour is not missing"]),
        ("IF colour = dark ", ["IF colour = dark red"]),
        ("IF Colour = gr", ["IF Colour = green"]),
        ("IF colour in (blue, gr", ["IF colour in (blue, green"]),
        ("IF x > t", ["IF x > tune("]),
        ("IF x > 1 t", ["IF x > 1 THEN"]),
        ("IF x > 1 THEN ", ["IF x > 1 THEN y = no", "IF x > 1 THEN y = yes"]),
        ("ELSE y = ye", ["ELSE y = yes"]),
        ("NEVER USE x, gr", ["NEVER USE x, grade"]),
        ("DECIDE BY v", ["DECIDE BY vote"]),
        ("IF x > 1", []),
        ("IF x > 1 # c", []),
    ],
)
def test_what_a_line_may_become(line, expected):
    start, choices = complete(line, DOMAIN)
    assert [line[:start] + choice for choice in choices] == expected


def test_without_data_only_keywords_are_offered():
    assert complete("pre", None).choices == ["PREFER"]
    assert complete("IF c", None).choices == []
