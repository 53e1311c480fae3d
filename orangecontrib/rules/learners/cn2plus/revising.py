"""Improving one rule: dropping, replacing and adding tests, by the rows that it wins and loses."""

import numpy as np

from orangecontrib.rules.learners.cn2plus import kernels
from orangecontrib.rules.learners.cn2plus.layout import GAIN, NODE, Draft, Space
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.search.binned import COLUMN_SHIFT

NO_TEST = -1
PRUNING_CHARGE = 0.2  # rows that a test must win for each nat of its cost
PREFERENCE = 0.03  # the share of a rule's gain that a preferred column may lose, and still win
_FORBIDDEN = 1e200  # a cost


class Reviser:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._goal = problem.goal._replace(
            measure=float(GAIN),
            charge=PRUNING_CHARGE / 2,  # on hits, and a hit less is a miss more
            min_coverage=0.0,
            min_precision=-1.0,
            parent_evidence=0.0,
            free_head=0.0,
            climbing=0.0,
        )
        nodes = np.zeros(4, dtype=NODE)
        nodes["score"][1], nodes["total"] = np.inf, np.inf  # a beam that nothing enters
        self._parent, self._beam, self._best = nodes[0], nodes[1:2], nodes[2:]
        self._found = nodes[2]
        self._shares = np.zeros((2, problem.binned.n_classes + 1))

    def revise(
        self, draft: Draft, w: np.ndarray, reaching: np.ndarray, otherwise: np.ndarray
    ) -> tuple[Draft | None, np.ndarray]:
        """The improved rule, or None if it does not pay; and the rows that it covers.

        Only the rows `reaching` count. `otherwise` (int8) is 1 for those that are got right
        without the rule.
        """
        problem, head, space = self.problem, draft.head, self.problem.space
        # A new test would escape the test of significance against its parent.
        may_swap = problem.goal.parent_evidence <= 0
        misses, tests = problem.misses(draft.tests), list(draft.tests)
        for old in (*reversed(draft.tests), NO_TEST):
            stakes = kernels.gather_stakes(space, w, head, reaching, otherwise, misses, old)
            n_rows, without, gain = stakes
            new, bar = old, gain - PRUNING_CHARGE * problem.cost([old]) if old >= 0 else gain
            if without >= bar - kernels.TINY:
                new, bar, gain = NO_TEST, without, without
            settled = new >= 0 and problem.binned.preferred[new >> COLUMN_SHIFT]
            room = old >= 0 or len(tests) < problem.options.max_length
            if may_swap and room and not settled and self._find(space, head, n_rows, bar):
                new = int(self._found["test"])
                gain = 2 * self._found["hits"] - self._found["total"]
            self._swap(tests, misses, old, new)
        if not tests or gain <= PRUNING_CHARGE * problem.cost(tests):
            return None, reaching[:0]
        return Draft(tuple(tests), head), (misses == 0).nonzero()[0]

    def favour(self, draft: Draft, w: np.ndarray) -> Draft:
        """The rule with tests of preferred columns in the place of others that are as good."""
        problem, head, preferred = self.problem, draft.head, self.problem.binned.preferred
        space = problem.space._replace(costs=np.where(preferred, 0.0, _FORBIDDEN))
        rows, others = w.nonzero()[0], (problem.binned.y != head).view(np.int8)
        misses, tests = problem.misses(draft.tests), list(draft.tests)
        for old in draft.tests:
            if not preferred[old >> COLUMN_SHIFT]:
                stakes = kernels.gather_stakes(space, w, head, rows, others, misses, old)
                n_rows, without, gain = stakes
                bar = max(gain - max(PREFERENCE * gain, 1.5), (without + gain) / 2, 0.0)
                if self._find(space, head, n_rows, bar):
                    self._swap(tests, misses, old, int(self._found["test"]))
        return Draft(tuple(tests), head)

    def _find(self, space: Space, head: int, n_rows: int, bar: float) -> bool:
        """Whether some test of the gathered rows gains more than `bar`, after its charge."""
        self._parent["head"], self._found["score"], self._found["total"] = head, bar, np.inf
        kernels.refine(
            space, self._goal, n_rows, self._parent, 0, self._shares, self._beam, self._best
        )
        return self._found["total"] < np.inf

    def _swap(self, tests: list[int], misses: np.ndarray, old: int, new: int) -> None:
        if new != old:
            place = tests.index(old) if old >= 0 else len(tests)
            tests[place : place + 1] = [new] if new >= 0 else []
            for test, step in ((old, -1), (new, 1)):
                if test >= 0:
                    self.problem.count_misses(test, step, misses)
