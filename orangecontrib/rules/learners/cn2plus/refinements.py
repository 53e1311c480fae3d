"""All refinements of some rules, scored, for an observer. The search itself skips most of them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from orangecontrib.rules.learners.cn2plus import textbook_kernels as kernels
from orangecontrib.rules.learners.cn2plus.kernels import TINY
from orangecontrib.rules.learners.cn2plus.layout import ANY, BLOCK_BINS, BinnedRule
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.search.layout import AMONG, KIND_SHIFT

MAX_LEADERS, MAX_POINTS = 8, 250
TESTS_PER_BIN = 5  # at most, with sets of categories and tests for unknown values
# `parent` is a place among the rules refined, and `purity` minus the entropy of all classes.
REFINEMENT = np.dtype(
    [(name, np.int64) for name in ("test", "head", "parent")]
    + [(name, np.float64) for name in ("hits", "total", "cost", "purity", "raw_score", "score")]
)


def list_refinements(
    problem: Problem, parents: Sequence[BinnedRule], w: np.ndarray, any_head: bool, entropy: bool
) -> Iterator[np.ndarray]:
    """Blocks of REFINEMENT, as yet without scores, among the rows that have weight.

    Each covers a row of its class, and leaves out some row that its parent covers.
    """
    space, n_classes = problem.space, problem.binned.n_classes
    room = TESTS_PER_BIN * min(BLOCK_BINS, int(space.starts[-1])) * (n_classes if any_head else 1)
    names, figures = np.empty((2, room), dtype=np.int64), np.zeros((4, room))
    for place, parent in enumerate(parents):
        inside = w * problem.binned.cover(parent.tests)
        n_rows, head = (
            kernels.take_rows(space, problem.covered(()), inside, ANY),
            ANY if any_head else parent.head,
        )
        space.mass[:n_classes], first = problem.binned.class_weights(inside), 0
        whole = space.mass[:n_classes].sum()
        while first < len(space.costs):
            n, first = kernels.list_refinements(
                space, n_rows, head, int(problem.goal.max_set), entropy, first, names, figures
            )
            narrower = np.flatnonzero(figures[1, :n] < whole - TINY)
            block = np.zeros(len(narrower), dtype=REFINEMENT)
            block["test"], block["head"], block["parent"] = *names[:, narrower], place
            block["hits"], block["total"], block["cost"], block["purity"] = figures[:, narrower]
            yield block


class Shortlist:
    """Keeps the leaders among any number of scored refinements, and points to draw."""

    def __init__(self, parents: Sequence[BinnedRule]) -> None:
        self.count, self._parents = 0, parents
        self.leaders = self._points = np.empty(0, dtype=REFINEMENT)

    def add(self, block: np.ndarray) -> None:
        """A score of minus infinity is that of a point which is no candidate for its class."""
        scored = block[block["score"] > -np.inf]
        self.count += len(scored)
        if len(self.leaders) == MAX_LEADERS:
            scored = scored[scored["score"] >= self.leaders["score"][-1] - TINY]
        self.leaders = _leaders(np.concatenate([self.leaders, scored]))
        self._points = _thinned(np.concatenate([self._points, block]))

    def draft(self, refinement: np.void) -> BinnedRule:
        tests = *self._parents[refinement["parent"]].tests, int(refinement["test"])
        return BinnedRule(tests, int(refinement["head"]))

    def points(self, head: int) -> tuple[np.ndarray, np.ndarray, Callable[[int], BinnedRule]]:
        """The positives, the negatives and the rule of each."""
        self._points = own = self._points[self._points["head"] == head]
        negatives = (own["total"] - own["hits"]).clip(0)
        return own["hits"].copy(), negatives, lambda point: self.draft(own[point])


def _leaders(scored: np.ndarray) -> np.ndarray:
    """The best first, and of a parent's thresholds on one side of a column only the best."""
    scored = scored[np.lexsort([-scored["total"].round(9), -scored["score"].round(9)])]
    tests, is_threshold = scored["test"], scored["test"] >> KIND_SHIFT & 0xFF < AMONG
    keys = np.where(is_threshold, tests | 0xFF, tests), scored["parent"], scored["head"]
    order = np.lexsort(keys)
    opens = np.diff(np.column_stack(keys)[order], axis=0, prepend=-1).any(axis=1)
    return scored[np.sort(order[opens])[:MAX_LEADERS]]


def _thinned(points: np.ndarray) -> np.ndarray:
    """For each class, the distinct points that no other dominates, and a sample of the rest."""
    hits, misses = points["hits"].round(9), (points["total"] - points["hits"]).round(9)
    order = np.lexsort([-points["score"].round(9), -hits, misses, points["head"]])
    keys = np.column_stack([points["head"], hits, misses])[order]
    order = order[np.diff(keys, axis=0, prepend=-1).any(axis=1)]
    kept = []
    for own in np.split(order, np.flatnonzero(np.diff(points["head"][order])) + 1):
        is_kept = np.diff(np.maximum.accumulate(hits[own]), prepend=-1) > 0
        lots = np.sin(1e3 * hits[own] + 1e2 * misses[own]) * 1e4 % 1  # the same in every block
        is_kept[np.argsort(lots)[:MAX_POINTS]] = True
        kept.append(own[is_kept])
    return points[np.concatenate(kept)]
