"""The first half of simplification: from antibodies to candidate rules with few conditions."""

from collections.abc import Iterator

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.rulesis.layout import BoundRows, BoundSpace, Loosening, Turns
from orangecontrib.rules.learners.rulesis.simplification_kernels import (
    MAX_CONDITIONS,
    loosen,
)
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import MISSING, NO_TEST
from orangecontrib.rules.search.ranking import is_wide, rank_costs

CELLS_PER_CALL = 1 << 22  # times turns, between two chances to cancel
WIDE_COLUMNS = 100  # of a wide table: those that follow the class most closely

Tests = tuple[int, ...]
Candidate = tuple[int, Tests]  # a class and its tests
Candidates = dict[Candidate, np.ndarray]  # with the weight of each class that they match


def loosened(
    data: Binned, founders: np.ndarray, label: int, n_turns: int, idle: Progress
) -> Iterator[tuple[int, Candidates]]:
    """Loosen the antibodies of one class, those first whose antigens have the fewest rules yet.

    Gives for each turn the antibody's founder, and its rules with their class counts.
    `founders` names the antibody of each of the rows of `data`; `idle` allows a cancel.
    """
    state = _loosening(data, founders, label)
    table = BoundRows(data.codes, np.empty(data.n_rows, np.int8), np.empty(data.n_rows, np.uint32))
    foreign = (data.y != label).view(np.uint8)
    space = BoundSpace.of(data.n_bins, data.categorical, foreign)
    turns = Turns(
        np.empty(n_turns, dtype=np.int64),
        np.full((n_turns, MAX_CONDITIONS), NO_TEST),
        np.full((n_turns, MAX_CONDITIONS), NO_TEST),
        np.full((n_turns, MAX_CONDITIONS + 1, MAX_CONDITIONS), NO_TEST),
        np.zeros((n_turns, MAX_CONDITIONS + 1, data.n_classes)),
    )
    step, n_taken = CELLS_PER_CALL // (data.n_rows * len(state.columns)) + 1, 0
    for start in range(0, n_turns, step):
        idle(0)
        if n_taken == start:
            n_taken = loosen(start, min(start + step, n_turns), table, space, state, turns)

    found: list[Candidates] = [{} for _ in range(n_taken)]
    at = turns.counts[:, :, label].nonzero()
    rules = np.sort(turns.rules[at]).tolist()  # NO_TEST comes first
    for turn, tests, counts in zip(at[0].tolist(), rules, turns.counts[at]):
        found[turn][label, tuple(tests[tests.count(NO_TEST) :])] = counts
    return zip(founders[state.own[state.starts[turns.antibodies[:n_taken]]]].tolist(), found)


def _loosening(data: Binned, founders: np.ndarray, label: int) -> Loosening:
    own, columns = (data.y == label).nonzero()[0], np.arange(data.n_columns)
    # Number antibodies in the binned order, so that ties do not depend on the table's.
    _, first, groups = np.unique(founders[own], return_index=True, return_inverse=True)
    starts = np.zeros(len(first) + 1, dtype=np.int64)
    starts[1:] = np.bincount(groups)[first.argsort()].cumsum()
    own = own[first[groups].argsort(kind="stable")]
    if is_wide(data):
        columns = rank_costs(data, data.w, label).argsort(kind="stable")[:WIDE_COLUMNS]
    box = np.zeros((2, data.n_columns), dtype=np.int64)
    box[1] = MISSING
    share = float(data.w[own].sum() / data.w.sum())
    return Loosening(label, share, data.y, data.w, data.w.copy(), own, starts, columns, box)
