"""Rules for a numeric target: subgroups whose mean is unusually high or low.

The beam search knows only classes. So each row is given to it twice, as "higher" with the weight z
and as "lower" with 1 − z, where z is its number scaled from 0 to 1. A rule's precision is then its
mean, its m-estimate a shrunken mean, and its WRAcc its coverage times its difference in means.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from orangecontrib.rules.core.guidance import SIDES
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.cn2plus.beam import Beam
from orangecontrib.rules.learners.cn2plus.covering import PATIENCE
from orangecontrib.rules.learners.cn2plus.layout import BinnedRule
from orangecontrib.rules.learners.cn2plus.options import Options
from orangecontrib.rules.learners.cn2plus.problem import PENALTY, Problem
from orangecontrib.rules.learners.cn2plus.rank_test import RankTest
from orangecontrib.rules.learners.cn2plus.risks import BREADTHS
from orangecontrib.rules.learners.risk_list import LENIENT, NOTABLE, SIGNIFICANT
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.costs import column_costs
from orangecontrib.rules.search.layout import COLUMN_SHIFT
from orangecontrib.rules.search.ranking import is_wide, leading_columns

CONVINCING = 1.15  # nats for each nat of cost that the first rule needs, so that noise gives none
LEADING_COLUMNS = 500  # of a very wide table: those that each rule is sought in, by each ranking
NEW_SHARE = 0.25  # of a subgroup's rows, that no earlier one of its side may have


class MeanCovering:
    """A rule's `head` is its side: 0 for a low mean and 1 for a high one.

    With a `least` of 0 cases, the table is too small to prove anything, and is only described.
    """

    def __init__(self, binned: Binned, options: Options, least: float) -> None:
        assert binned.values is not None
        self.binned, self.options, self._least = binned, options, least
        self._z = (binned.values - binned.values.min()) / (np.ptp(binned.values) or 1)
        self._test = RankTest(binned.values, binned.w)
        self._costs = column_costs(binned)
        self._is_screened = is_wide(binned) and binned.n_columns > 4 * LEADING_COLUMNS
        if not self._is_screened:
            self._search_in(np.arange(binned.n_columns))
        self._passing = lru_cache(256)(lambda test: binned.cover([test]))
        squares = binned.w @ (self._z - _mean(self._z, binned.w)) ** 2
        self._notable = max(NOTABLE * squares * options.prune, 1e-12)

    def run(self, progress: Progress) -> list[BinnedRule]:
        options, whole = self.options, self.binned.w
        sides = [side for side, name in enumerate(SIDES) if options.target in (None, name)]
        w = {side: whole.copy() for side in sides}
        uncovered = {side: whole.copy() for side in sides}
        drafts: list[BinnedRule] = []
        idle = 0
        while len(drafts) != options.max_rules and idle < PATIENCE:
            pause = partial(progress, len(drafts) / (len(drafts) + 5))
            # A list's rule must stand out among the rows left to it, and any other among all.
            usual = w[sides[0]] if options.removes_rows else whole
            if self._is_screened:
                left = sum(w.values(), np.zeros(len(whole)))
                self._search_in(
                    leading_columns(self.binned, left, self._test.ranks, LEADING_COLUMNS)
                )
            merits = {
                draft: self._merit(draft, w[side], usual, is_first=not drafts)
                for side in sides
                for draft in self._proposals(side, w[side], usual, pause)
            }
            best = max(merits, key=merits.__getitem__, default=None)
            if best is None or merits[best] < self._notable:
                break
            inside = self._cover(best.tests)
            is_new = uncovered[best.head] @ inside >= NEW_SHARE * (whole @ inside)
            if is_new or options.removes_rows:
                drafts.append(best)
                uncovered[best.head][inside] = 0
            idle = 0 if is_new or options.removes_rows else idle + 1
            for side in sides if options.removes_rows else [best.head]:
                w[side][inside] *= options.gamma * options.weighted
        if options.ordered and options.weighted:
            drafts.sort(key=lambda d: -abs(self._shift(whole * self._cover(d.tests), whole)))
        return drafts

    def _search_in(self, columns: np.ndarray) -> None:
        """A test costs as much as if all columns were searched."""
        binned, options = self.binned.only(columns), self.options
        twice = replace(
            binned,
            codes=np.tile(binned.codes, 2),
            y=np.repeat(np.arange(2, dtype=np.int32), binned.n_rows),
            w=np.tile(binned.w, 2),
        )
        self._problem = Problem(twice, twice.w, options, self._least, self._costs[columns])
        self._beam = Beam(self._problem.space, options.beam_width, options.max_length)
        self._columns = columns

    def _in_all_columns(self, draft: BinnedRule) -> BinnedRule:
        parts = (divmod(test, 1 << COLUMN_SHIFT) for test in draft.tests)
        tests = [self._columns.item(column) << COLUMN_SHIFT | rest for column, rest in parts]
        return BinnedRule(tuple(tests), draft.head)

    def _proposals(
        self, side: int, w: np.ndarray, usual: np.ndarray, pause: Callable[[], None]
    ) -> Iterator[BinnedRule]:
        """By the numbers, and by their ranks, which a few extreme rows cannot lead astray."""
        options, size = self.options, w.sum()
        breadths = [share * usual.sum() for share in BREADTHS] if options.m is None else [options.m]
        found = set()
        for z in (self._z, self._test.ranks) if size else ():
            mean = _mean(z, usual)
            spread = _mean((z - mean) ** 2, usual) ** 0.5
            shares = np.array([[1 - mean, mean, size]] * 2)
            twice = np.concatenate([w * (1 - z), w * z])
            for m in breadths[: 1 if options.measure == "wracc" else None] if spread > 1e-9 else ():
                goal = self._problem.goal._replace(
                    m=float(m),
                    penalty=float(2 * PENALTY * spread),  # two even classes have a spread of 1/2
                    min_coverage=float(max(options.min_coverage, self._least)),
                    min_precision=0.0,
                    free_head=0.0,
                    climbing=1.0,
                    default_evidence=0.0,  # the rank test judges what is proposed
                    parent_evidence=0.0,
                    evidence_per_cost=0.0,
                )
                draft = self._beam.search(goal, twice, side, shares, pause)
                if draft is not None and draft not in found:
                    found.add(draft)
                    yield self._pruned(self._in_all_columns(draft), w)

    def _pruned(self, draft: BinnedRule, w: np.ndarray) -> BinnedRule:
        """Without the tests that say too little among the rows that pass the others."""
        tests, test_of = draft.tests, self._test
        while len(tests) > 1:
            inside, margins = test_of.histogram(w * self._cover(tests)), []
            for place, test in enumerate(tests):
                before = test_of.histogram(w * self._cover(tests[:place] + tests[place + 1 :]))
                price = SIGNIFICANT * self._cost([test]) * (1 if self._least else LENIENT)
                needed = max(price, self._problem.goal.parent_evidence)
                margins.append(test_of.evidence(inside, before, draft.head) - needed)
            if min(margins) >= 0:
                break
            weakest = int(np.argmin(np.round(margins, 9)))
            tests = tests[:weakest] + tests[weakest + 1 :]
        return BinnedRule(tests, draft.head)

    def _merit(self, draft: BinnedRule, w: np.ndarray, usual: np.ndarray, is_first: bool) -> float:
        """Its rows times the square of their difference in means; 0 unless that is significant."""
        inside, test_of = w * self._cover(draft.tests), self._test
        shift = self._shift(inside, usual) * (2 * draft.head - 1)
        part, reference = test_of.histogram(inside), test_of.histogram(usual)
        price = (CONVINCING if is_first else SIGNIFICANT) * self._cost(draft.tests)
        needed = max(price * bool(self._least), self._problem.goal.default_evidence)
        if shift <= 0 or test_of.evidence(part, reference, draft.head) < needed:
            return 0.0
        return round(float(inside.sum() * shift**2), 12)

    def _cost(self, tests: Sequence[int]) -> float:
        return self._problem.cost(tests, self._costs)

    def _shift(self, inside: np.ndarray, usual: np.ndarray) -> float:
        return _mean(self._z, inside) - _mean(self._z, usual)

    def _cover(self, tests: tuple[int, ...]) -> np.ndarray:
        return np.logical_and.reduce([*map(self._passing, tests)])


def _mean(values: np.ndarray, w: np.ndarray) -> float:
    return float((values * w).sum() / w.sum())
