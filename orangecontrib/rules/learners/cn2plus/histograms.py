"""Histograms of the broad beginnings of rules, kept while PRISM covers a class.

It finds thousands of rules that begin alike and take a few rows each. Subtracting those rows is
far quicker than counting the rest again.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orangecontrib.rules.learners.cn2plus import textbook_kernels as kernels
from orangecontrib.rules.learners.cn2plus.growing import Grower
from orangecontrib.rules.learners.cn2plus.layout import COUNTED, BinnedRule, SearchSpace
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.search.layout import NO_TEST

# Histograms are kept for rows with this many cells, and this many for each bin.
LEAST_CELLS, CELLS_A_BIN = 20_000, 8
KEPT_BINS = 1 << 21  # at 32 bytes each


@dataclass
class Histograms:
    """Of the rows that pass `tests`, as `shift_counts` has them."""

    tests: np.ndarray
    space: SearchSpace
    sizes: np.ndarray
    n_removed: int  # how many of the removed rows they allow for


class KeptHistograms:
    """For one class, among the rows that have weight in `w`, which `remove` lowers."""

    def __init__(self, problem: Problem, grower: Grower, w: np.ndarray, head: int) -> None:
        self._problem, self._grower, self._head = problem, grower, head
        self._w, self._full = w, w.copy()
        self._kept: dict[frozenset[int], Histograms] = {}
        self._removed, self._n_removed = np.empty(len(w), dtype=np.int64), 0
        self._n_bins = int(problem.space.starts[-1])
        self._least_rows = max(LEAST_CELLS, CELLS_A_BIN * self._n_bins) / problem.binned.n_columns

    def beginning(self, pause: Callable[[], None]) -> BinnedRule:
        """The first tests that the grower would choose, for as long as they leave many rows."""
        tests: tuple[int, ...] = ()
        grower, head = self._grower, self._head
        while len(tests) < grower.max_length and (kept := self._histograms(tests)):
            pause()
            rows, kept.n_removed = self._removed[kept.n_removed : self._n_removed], self._n_removed
            sums = kernels.shift_counts(
                kept.space, self._full, head, rows, kept.tests, -1, kept.sizes
            )
            test = kernels.best_test(kept.space, grower.growth, COUNTED, head, *sums)
            if test == NO_TEST:
                break
            tests += (test,)
        return BinnedRule(tests, head)

    def remove(self, rows: np.ndarray) -> None:
        rows = rows[self._w[rows] > 0]
        self._removed[self._n_removed : self._n_removed + len(rows)] = rows
        self._n_removed += len(rows)
        self._w[rows] = 0

    def _histograms(self, tests: tuple[int, ...]) -> Histograms | None:
        if (kept := self._kept.get(key := frozenset(tests))) is not None:
            return kept
        if self._n_bins > KEPT_BINS:
            return None
        rows = self._problem.covered(tests)
        if len(rows) < self._least_rows or np.count_nonzero(self._w[rows]) < self._least_rows:
            return None
        if (len(self._kept) + 1) * self._n_bins > KEPT_BINS:
            self._kept.clear()
        space = self._problem.space._replace(counts=np.zeros((3, self._n_bins)))
        listed, sizes = np.array(tests, np.int64), np.zeros((2, self._n_bins), dtype=np.int32)
        kernels.shift_counts(space, self._w, self._head, rows, listed[:0], 1, sizes)
        return self._kept.setdefault(key, Histograms(listed, space, sizes, self._n_removed))
