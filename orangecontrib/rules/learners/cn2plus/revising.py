"""Improving one rule: dropping, replacing and adding tests, by the rows that it wins and loses."""

import numpy as np

from orangecontrib.rules.learners.cn2plus import kernels
from orangecontrib.rules.learners.cn2plus.layout import GAIN, NODE, BinnedRule, SearchSpace
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.search.layout import COLUMN_SHIFT, NO_TEST

PREFERENCE = 0.03  # the share of a rule's gain that a preferred column may lose, and still win
FORBIDDEN = 1e200  # a cost


class Reviser:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._goal = problem.goal._replace(
            measure=float(GAIN),
            penalty=problem.penalty / 2,  # on hits, and a hit less is a miss more
            min_coverage=0.0,
            min_precision=-1.0,
            parent_evidence=0.0,
            free_head=0.0,
            climbing=0.0,
        )
        nodes = np.zeros(4, dtype=NODE)
        nodes["score"][1], nodes["total"] = np.inf, np.inf  # a beam that nothing enters
        self._nodes, self._heads = nodes, nodes["head"]
        self._shares = np.zeros((2, problem.binned.n_classes + 1))

    def revise(self, draft: BinnedRule, stakes: np.ndarray) -> tuple[BinnedRule | None, np.ndarray]:
        """The improved rule, or None if it does not pay; and the rows that it covers.

        `stakes` has for each row the weight that the rule wins, or loses, by covering it.
        """
        problem, tests = self.problem, draft.tests
        fixed = problem.binned.preferred
        if problem.goal.parent_evidence > 0:  # a new test would escape the test against its parent
            fixed = np.ones_like(fixed)
        elif len(tests) < problem.options.max_length and not self._is_preferred(tests):
            tests = (NO_TEST, *tests)  # the kernel goes from the last to the first
        tests, gain, cost = self._run(problem.space, tests, draft.head, fixed, 0.0, stakes)
        if gain <= problem.penalty * cost + kernels.TINY:
            return None, np.empty(0, dtype=np.int64)
        if not tests:  # only the default rule may have none
            return draft, problem.covered(draft.tests)
        return BinnedRule(tests, draft.head), problem.covered(tests)

    def favour(self, draft: BinnedRule, w: np.ndarray) -> BinnedRule:
        """The rule with tests of preferred columns in the place of others that are as good."""
        preferred, y = self.problem.binned.preferred, self.problem.binned.y
        space = self.problem.space._replace(costs=np.where(preferred, 0.0, FORBIDDEN))
        stakes = np.where(y == draft.head, w, -w)
        return BinnedRule(self._run(space, *draft, preferred, PREFERENCE, stakes)[0], draft.head)

    def _is_preferred(self, tests: tuple[int, ...]) -> bool:
        """Whether a preferred column is among them, which an added test might push out."""
        return any(self.problem.binned.preferred.item(test >> COLUMN_SHIFT) for test in tests)

    def _run(
        self,
        space: SearchSpace,
        tests: tuple[int, ...],
        head: int,
        fixed: np.ndarray,
        slack: float,
        stakes: np.ndarray,
    ) -> tuple[tuple[int, ...], float, float]:
        self._heads[0] = head
        slots, misses = np.array(tests, dtype=np.int64), np.zeros(len(stakes), dtype=np.int8)
        gain, cost = kernels.revise(
            space, self._goal, slots, fixed, slack, stakes, misses, self._nodes, self._shares
        )
        revised = slots.tolist()
        if tests[0] == NO_TEST:
            revised.append(revised.pop(0))
        return tuple([test for test in revised if test != NO_TEST]), gain, cost
