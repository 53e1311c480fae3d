"""Growing a rule by the one best test at a time, as PRISM and RIPPER do."""

from collections.abc import Callable

import numpy as np

from orangecontrib.rules.learners.cn2plus import textbook_kernels as kernels
from orangecontrib.rules.learners.cn2plus.beam import CELLS_PER_CALL
from orangecontrib.rules.learners.cn2plus.layout import BinnedRule, Growth
from orangecontrib.rules.learners.cn2plus.problem import Problem


class Grower:
    """By FOIL's information gain, or else by precision."""

    def __init__(self, problem: Problem, by_gain: bool) -> None:
        self.space, least = problem.space, problem.options.min_coverage
        # A row may weigh less than one case, and a limit of 1 is meant to allow any.
        self.growth = Growth(
            by_gain, not by_gain, int(problem.goal.max_set), least * float(least > 1)
        )
        self.max_length, self._covered = problem.options.max_length, problem.covered
        self._step = max(CELLS_PER_CALL // max(self.space.codes.size, 1), 1)

    def grow(self, start: BinnedRule, w: np.ndarray, pause: Callable[[], None]) -> BinnedRule:
        """`start` with more tests, until it covers only its class among the rows with weight."""
        tests = start.tests
        while room := min(self._step, self.max_length - len(tests)):
            pause()
            rows, added = self._covered(tests), np.empty(room, dtype=np.int64)
            n_added = kernels.grow(self.space, self.growth, rows, w, start.head, added)
            tests += tuple(added[:n_added].tolist())
            if n_added < room:
                break
        return BinnedRule(tests, start.head)

    def prefixes(self, draft: BinnedRule, w: np.ndarray) -> list[list[float]]:
        """The hits and the total of the rule's first test, its first two, and so on."""
        sums = np.empty((len(draft.tests), 2))
        tests = np.array(draft.tests, np.int64)
        kernels.count_prefixes(self.space, self._covered(()), w, draft.head, tests, sums)
        return sums.tolist()
