"""One fit of CN2+: its rows, its goal, and ways to count a rule's rows."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from statistics import NormalDist

import numpy as np

from orangecontrib.rules.learners.cn2plus import kernels
from orangecontrib.rules.learners.cn2plus.layout import (
    BLOCK_BINS,
    MAX_OPTIONS,
    BinnedRule,
    SearchCriteria,
    SearchSpace,
)
from orangecontrib.rules.learners.cn2plus.options import MEASURES, Options
from orangecontrib.rules.learners.risk_kernels import split_gain
from orangecontrib.rules.learners.risk_list import Tests, counts_by_bin, split_gains
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.costs import column_costs
from orangecontrib.rules.search.layout import COLUMN_SHIFT, KIND_SHIFT, MAX_SET

KEPT_ROWS = 1 << 22  # at most, in the sets of covered rows that are kept for reuse
M_SCALE = 6.5  # the automatic m is this times the root of the rows, over the number of classes
M_ROWS = 20_000  # more rows should give finer rules, not larger ones
# Rows that a condition must be worth for each nat of its cost, if there are two classes.
PENALTY = 0.15
DESCRIBING = 0.3  # of the penalty, where rules need only describe the rows
GROWING_SHARE = 0.8  # of the penalty; rules that stop short cost accuracy on many classes
EVIDENCE_PER_COST = 0.5  # lenient, since pruning judges each rule again
# Among many rules some pass a lenient test by luck, so one must pass this, for each nat of cost.
CONVINCING = 0.85
SIGNIFICANT = 0.85  # likewise, for one test of each numeric column that is used


class Problem:
    """`w` is what the expert's rules leave of `binned.w`, and `least` the cases that a rule needs.

    With a `least` of 0, the table is too small to prove anything, and is only described.
    `groups` has a number for each of the table's rows, if some belong together.
    """

    def __init__(
        self,
        binned: Binned,
        w: np.ndarray,
        options: Options,
        least: float = 1.0,
        costs: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.groups = groups
        self.binned, self.w, self.options, self.least = binned, w, options, least
        self.costs = column_costs(binned) if costs is None else costs
        self.space = _make_space(binned, self.costs.copy())
        self.class_weights = binned.class_weights()
        self._sizes: list[float] = self.class_weights.tolist()
        self.directed = bool(np.count_nonzero(binned.rises_for >= 0))
        # Covering and each pass of pruning ask for the same rules' rows.
        self.covered = lru_cache(KEPT_ROWS // max(binned.n_rows, 1))(partial(_covered, binned))
        self._n_classes = max(int(np.count_nonzero(self.class_weights)), 2)
        # Getting a row right says more when there are more classes to choose from.
        self.penalty = PENALTY * math.log2(self._n_classes) ** -0.5 * (1 if least else DESCRIBING)
        self.goal = self._make_goal()

    def seeks(self, head: int) -> bool:
        return self.options.target in (None, self.binned.class_name(head))

    def rarest_first(self) -> list[int]:
        """The classes that have rows."""
        return sorted(self.class_weights.nonzero()[0].tolist(), key=self._sizes.__getitem__)

    def goal_for(self, head: int) -> SearchCriteria:
        if not self.options.seeks_subgroups:
            return self.goal
        share = self.class_weights[head] / self.class_weights.sum()
        return self.goal._replace(min_precision=float(share * self.options.min_lift))

    def _make_goal(self) -> SearchCriteria:
        options, total = self.options, float(self.class_weights.sum())
        automatic_m = M_SCALE * math.sqrt(min(total, M_ROWS)) / self._n_classes
        automatic_m = automatic_m if self.least else 2.0
        # Directions tie a rule's tests to its class, which then must not change.
        relabelling = options.any_class and not self.directed
        goal = SearchCriteria(
            measure=MEASURES.index(options.measure),
            m=round(automatic_m, 1) if options.m is None else options.m,
            penalty=self.penalty * GROWING_SHARE * options.prune,
            min_coverage=options.min_coverage,
            min_precision=0 if relabelling or options.seeks_subgroups else 0.5,
            default_evidence=needed_evidence(options.default_alpha),
            parent_evidence=needed_evidence(options.parent_alpha),
            evidence_per_cost=EVIDENCE_PER_COST * options.prune * bool(self.least),
            max_set=0 if options.equality_only else MAX_SET if options.value_sets else 1,
            free_head=relabelling and options.measure in ("entropy", "laplace"),
            climbing=options.prune,
        )
        return SearchCriteria(*map(float, goal))

    def counts(self, tests: Tests, w: np.ndarray) -> np.ndarray:
        """The class weights of the rows that pass all `tests`."""
        rows = self.covered(tests)
        return np.bincount(self.binned.y.take(rows), w.take(rows), self.binned.n_classes)

    def cost(self, tests: Sequence[int], costs: np.ndarray | None = None) -> float:
        costs = self.costs if costs is None else costs
        return sum(costs.item(t >> COLUMN_SHIFT) * kernels.cost_share(t) for t in tests)

    def convinces(self, draft: BinnedRule) -> bool:
        """Whether the rule, or its beginning, tells more about the class than it costs."""
        own, whole = self._sizes[draft.head], sum(self._sizes)
        for length in range(1, len(draft.tests) + 1):
            hits, total = self._hits(draft.tests[:length], draft.head, self.binned.w)
            inside = kernels.evidence(hits, total, own / whole)
            outside = kernels.evidence(whole - total - own + hits, whole - total, 1 - own / whole)
            if inside + outside >= CONVINCING * self.cost(draft.tests[:length]):
                return True
        return False

    def _hits(self, tests: Tests, head: int, w: np.ndarray) -> tuple[float, float]:
        """Of the rows that pass all `tests`, the weight of one class and of all."""
        counts = self.counts(tests, w).tolist()
        return float(counts[head]), float(sum(counts))

    def is_significant(self, draft: BinnedRule, column: int, w: np.ndarray) -> bool:
        """Whether a rule's tests of one column tell its class among the rows that pass the rest."""
        own = [test for test in draft.tests if test >> COLUMN_SHIFT == column]
        others = tuple([test for test in draft.tests if test not in own])
        parts = [self._hits(tests, draft.head, w) for tests in (draft.tests, others)]
        inside, whole = [np.array([hits, total - hits]) for hits, total in parts]
        return bool(split_gain(inside, whole) >= SIGNIFICANT * self.cost(own))

    def is_significant_alone(self, column: int) -> bool:
        """Whether some threshold of a numeric column tells some class among all rows."""
        below, needed = (
            counts_by_bin(self.binned, column).cumsum(axis=0),
            SIGNIFICANT * self.costs[column],
        )
        pairs = (_against_rest(below, head) for head in range(self.binned.n_classes))
        return any(split_gains(pair, pair[-1]).max() >= needed for pair in pairs)

    def allows(self, tests: Sequence[int], head: int) -> bool:
        """Whether the expert's directions let these tests speak for this class."""
        for test in tests if self.directed else ():
            kind, rises_for = test >> KIND_SHIFT & 0xFF, self.binned.rises_for[test >> COLUMN_SHIFT]
            if kernels.goes_against(int(rises_for), kind, head):
                return False
        return True


def _covered(binned: Binned, tests: Tests) -> np.ndarray:
    """The numbers of the rows that pass all `tests`."""
    return binned.cover(tests).nonzero()[0]


def _against_rest(counts: np.ndarray, head: int) -> np.ndarray:
    """Class weights (parts, classes) as (parts, 2): of one class, and of all others."""
    pairs = np.empty((len(counts), 2))
    pairs[:, 0], pairs[:, 1] = counts[:, head], counts.sum(axis=1) - counts[:, head]
    return pairs


def needed_evidence(alpha: float) -> float:
    """Half of the chi-squared value, with one degree of freedom, that is significant at `alpha`."""
    if alpha == 1:
        return 0.0
    return NormalDist().inv_cdf(alpha / 2) ** 2 / 2 if alpha > 1e-300 else math.inf


def _make_space(binned: Binned, costs: np.ndarray) -> SearchSpace:
    n_rows, starts = binned.n_rows, np.zeros(binned.n_columns + 1, dtype=np.int64)
    np.add.accumulate(binned.n_bins + 1, dtype=np.int64, out=starts[1:])
    by_row = binned.codes.T.astype(np.uint16, order="C")
    np.minimum(by_row, binned.n_bins.astype(np.uint16), out=by_row)
    by_row += starts[:-1].astype(np.uint16)
    return SearchSpace(
        binned.codes,
        by_row,
        binned.y,
        starts,
        binned.categorical,
        costs,
        binned.rises_for,
        np.empty(n_rows, dtype=np.uint32),
        np.empty(n_rows, dtype=np.uint32),
        np.empty(n_rows),
        np.empty(n_rows, dtype=np.uint32),
        np.empty(MAX_OPTIONS, dtype=np.int64),
        np.empty((2, MAX_OPTIONS)),
        np.empty(max(binned.n_classes, 2)),
        np.empty((max(binned.n_classes, 2) + 1, BLOCK_BINS)),
    )
