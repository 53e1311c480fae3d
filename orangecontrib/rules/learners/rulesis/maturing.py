"""Variants of the chosen rules, so that mutants have a say in where thresholds lie.

A candidate's thresholds are those that suit the rows best, and with few rows that is partly luck.
"""

from collections.abc import Iterator

from orangecontrib.rules.learners.rulesis.generalising import Candidate
from orangecontrib.rules.search.binned import ABOVE, AT_MOST, Binned, make_test, split_test

SHIFTS = (-2, -1, 1, 2)  # in steps
STEPS_A_COLUMN = 40  # a step is at least one bin


def variants(chosen: list[Candidate], data: Binned) -> Iterator[Candidate]:
    """Each rule with one of its thresholds moved a little."""
    for label, tests in chosen:
        for test in tests:
            for moved in _near(test, data):
                yield label, tuple(sorted({*tests} - {test} | {moved}))


def _near(test: int, data: Binned) -> list[int]:
    column, kind, bins = split_test(test)
    if kind not in (AT_MOST, ABOVE):
        return []
    n_bins = int(data.n_bins[column])
    codes = (bins[0] + shift * max(n_bins // STEPS_A_COLUMN, 1) for shift in SHIFTS)
    return [make_test(column, kind, code) for code in codes if 0 <= code < n_bins - 1]
