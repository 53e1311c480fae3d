"""The beam search for one rule."""

from collections.abc import Callable

import numpy as np

from orangecontrib.rules.learners.cn2plus import kernels
from orangecontrib.rules.learners.cn2plus.layout import (
    NODE,
    BinnedRule,
    SearchCriteria,
    SearchSpace,
)

CELLS_PER_CALL = 1 << 26  # a kernel returns after about this many, so that a fit can be cancelled


def class_shares(sizes: np.ndarray) -> list[float]:
    """A row of a search's `shares`: those of the classes, and then their whole weight."""
    total = sum(listed := sizes.tolist())
    return [size / total for size in listed] + [total]


class Beam:
    """Searches for one rule after another. `nodes[n]` has the candidates with n tests."""

    def __init__(self, space: SearchSpace, width: int, max_length: int) -> None:
        self.space = space
        memory = np.zeros((max_length + 1) * width + 2, dtype=NODE)
        memory["score"][1:] = -np.inf  # the first is the empty rule
        self._bytes = memory.view(np.uint8)  # much faster to reset than records
        self._blank = self._bytes.copy()
        self.nodes, self.best = memory[:-2].reshape(-1, width), memory[-2:]
        self._scores, self._heads = self.nodes["score"], self.nodes["head"]
        self._covers = np.zeros((2, width, -(-len(space.y) // 64)), dtype=np.uint64)
        self._step = max(CELLS_PER_CALL // max(space.codes.size, 1), 1)

    def search(
        self,
        goal: SearchCriteria,
        w: np.ndarray,
        head: int,
        shares: np.ndarray,
        pause: Callable[[], None],
        on_level: Callable[[int], None] | None = None,
    ) -> BinnedRule | None:
        """The best rule for `head` (or ANY) on the rows that have weight, if one passes."""
        self._bytes[:] = self._blank
        self._heads[0, 0] = head
        arrays = self.space, goal, w, shares, self.nodes, self._covers, self.best
        width, first = self.nodes.shape[1], 0
        while first < self.nodes.size - width and self._scores[first // width, 0] > -np.inf:
            pause()
            limit = first - first % width + width if on_level else self.nodes.size - width
            stop = min(first + self._step, limit)
            kernels.expand(*arrays, first, stop)
            first = stop
            if on_level is not None and first % width == 0:
                on_level(first // width)
        return self.draft(self.best[0])

    def draft(self, node: np.void) -> BinnedRule | None:
        """The rule that a candidate stands for; None for an empty slot."""
        score, _, _, _, head, test, parent, length, _ = node.item()
        if score == -np.inf:
            return None
        tests = [test]
        for level in range(length - 1, 0, -1):
            test, parent = self.nodes.item(level, parent)[5:7]
            tests.append(test)
        return BinnedRule(tuple(reversed(tests)), head)
