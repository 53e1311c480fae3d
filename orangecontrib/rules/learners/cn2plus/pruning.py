"""What happens to the rules after covering: pruning, the cap on their number, and tidying."""

from collections import Counter

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.cn2plus import kernels
from orangecontrib.rules.learners.cn2plus.layout import BinnedRule
from orangecontrib.rules.learners.cn2plus.narration import CoveringReporter
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.learners.cn2plus.revising import FORBIDDEN, Reviser
from orangecontrib.rules.learners.risk_list import leave_one_out
from orangecontrib.rules.search.binned import make_test
from orangecontrib.rules.search.layout import COLUMN_SHIFT, UNKNOWN


class Pruning:
    """Holds the rules in `drafts`, and changes them through `_change` alone."""

    def __init__(
        self,
        problem: Problem,
        drafts: list[BinnedRule],
        reporter: CoveringReporter | None,
        progress: Progress,
    ) -> None:
        self.problem, self.drafts, self.reporter = problem, drafts, reporter
        self.options, self.y, self.w = problem.options, problem.binned.y, problem.binned.w
        self._progress = progress
        self._n_changes = 0

    def run(self) -> list[BinnedRule]:
        options = self.options
        if options.ordered and options.weighted:
            self._sort_by_precision()
        if (
            options.prune
            and self.problem.least
            and not any(map(self.problem.convinces, self.drafts))
        ):
            for position in reversed(range(len(self.drafts))):
                self._change(
                    position, None, "No rule is better than the best one expected on random labels."
                )
        if options.prune:
            reviser = Reviser(self.problem)
            prune = self._prune_list if options.ordered else self._prune_set
            prune(reviser)
            if self.problem.least:
                self._drop_lucky_columns()
            if self._n_changes:
                prune(reviser)
        elif options.seeks_subgroups and options.default_alpha < 1 and self.problem.least:
            self._drop_lucky_columns()
        self._tidy()
        if len(self.drafts) > len(self.capped()):
            self._tidy()
        self._speak_for_unknowns()
        return self.drafts

    def capped(self) -> list[BinnedRule]:
        """The rules, without the least useful ones if there are more than `max_rules`."""
        if (limit := self.options.max_rules) is not None and len(self.drafts) > limit:
            (self._cap_list if self.options.ordered else self._cap_set)(limit)
        return self.drafts

    def _change(self, position: int, draft: BinnedRule | None, reason: str) -> None:
        self._progress(0)
        if draft != self.drafts[position]:
            self._n_changes += 1
            if self.reporter:
                self.reporter.revised(position, self.drafts[position], draft, reason)
            self.drafts[position : position + 1] = [draft] if draft else []

    def _covered(self, draft: BinnedRule) -> np.ndarray:
        self._progress(0)
        return self.problem.covered(draft.tests)

    def _sort_by_precision(self) -> None:
        def laplace(draft: BinnedRule) -> float:
            self._progress(0)
            counts = self.problem.counts(draft.tests, self.w)
            return (counts[draft.head] + 1) / (counts.sum() + 2)

        self.drafts.sort(key=laplace, reverse=True)
        if self.reporter:
            self.reporter.sorted(self.drafts)

    def _owners(self) -> tuple[np.ndarray, list[int]]:
        """Each row's first matching rule, and the rules' classes; the default last."""
        first = np.empty(len(self.y), dtype=np.int32)
        first.fill(len(self.drafts))
        for position in reversed(range(len(self.drafts))):
            first[self._covered(self.drafts[position])] = position
        rest = self.problem.binned.class_weights(self.w * (first == len(self.drafts)))
        default = int((rest if np.count_nonzero(rest) else self.problem.class_weights).argmax())
        return first, [*(draft.head for draft in self.drafts), default]

    def _prune_list(self, reviser: Reviser) -> None:
        """From the last rule up, so that each is judged against the final rules below it."""
        owners, heads = self._owners()
        right, head = self.w * (self.y == heads[-1]), heads[-1]
        own = right.copy()
        for position in reversed(range(len(self.drafts))):
            if heads[position] != head:
                head = heads[position]
                own = self.w * (self.y == head)
            stakes = (own - right) * (owners >= position)
            draft, rows = reviser.revise(self.drafts[position], stakes)
            right[rows] = own[rows]
            self._take_revision(position, draft)

    def _prune_set(self, reviser: Reviser) -> None:
        """A rule wins the rows of its class that no other covers, and loses those of others."""
        support = np.zeros(len(self.y), dtype=np.int64)
        for draft in self.drafts:
            rows = self._covered(draft)
            support[rows] += self.y[rows] == draft.head
        for position in reversed(range(len(self.drafts))):
            old = self.drafts[position]
            own, rows = self.y == old.head, self._covered(old)
            support[rows] -= own[rows]
            stakes = np.where(own, self.problem.w * (support == 0), -self.w)
            new, rows = reviser.revise(old, stakes)
            support[rows] += own[rows]
            self._take_revision(position, new)

    def _drop_lucky_columns(self) -> None:
        """Take out the numeric columns that are nowhere significant, allowing for all the
        thresholds and columns tried."""
        problem, in_play = self.problem, self.w.copy()
        binned = problem.binned
        used = {test >> COLUMN_SHIFT for draft in self.drafts for test in draft.tests}
        doubted = {c for c in used if not (binned.categorical[c] or binned.preferred[c])}
        for draft in self.drafts:
            for column in doubted.intersection(test >> COLUMN_SHIFT for test in draft.tests):
                if problem.is_significant(draft, column, in_play):
                    doubted.remove(column)
            if self.options.ordered and doubted:
                in_play[self._covered(draft)] = 0
        lucky = {column for column in doubted if not problem.is_significant_alone(column)}
        if not lucky:
            return
        problem.space.costs[list(lucky)] = FORBIDDEN
        for position in reversed(range(len(self.drafts))):
            draft = self.drafts[position]
            tests = tuple(test for test in draft.tests if test >> COLUMN_SHIFT not in lucky)
            reason = "It is not significant, given the number of thresholds tried."
            self._change(position, draft._replace(tests=tests) if tests else None, reason)

    def _take_revision(self, position: int, draft: BinnedRule | None) -> None:
        if draft is None:
            self._change(position, None, "Its gain in correct rows is less than its penalty.")
        else:
            self._change(position, draft, "This gets more rows right, after the penalty.")

    def _cap_list(self, limit: int) -> None:
        """Remove the rules without which the fewest rows go wrong."""
        while (excess := len(self.drafts) - limit) > 0:
            first, classes = self._owners()
            second, heads = np.full(len(first), len(self.drafts)), np.array(classes)
            for position in reversed(range(len(self.drafts))):
                rows = self._covered(self.drafts[position])
                second[rows[first[rows] != position]] = position
            stakes = self.w * ((heads[first] == self.y).astype(float) - (heads[second] == self.y))
            worth = np.bincount(first, stakes, len(heads))[:-1].round(6)
            for position in sorted(worth.argsort(kind="stable")[: max(excess // 8, 1)])[::-1]:
                self._change(int(position), None, _OVER_THE_LIMIT)

    def _cap_set(self, limit: int) -> None:
        """Keep each class's first rule, then each's second, and so on; common classes first."""
        turns: Counter[int] = Counter()
        ranks = []
        for position, draft in enumerate(self.drafts):
            turns[draft.head] += 1
            ranks.append((turns[draft.head], -self.problem.class_weights[draft.head], position))
        for position in sorted((rank[-1] for rank in sorted(ranks)[limit:]), reverse=True):
            self._change(position, None, _OVER_THE_LIMIT)

    def _tidy(self) -> None:
        """Make each rule true to its own rows, which may have changed since it was found."""
        problem, ordered = self.problem, self.options.ordered
        seen: list[tuple[set[int], int]] = []
        in_play, sizes = self.w.copy(), problem.class_weights.copy()
        position, is_subgroup = 0, self.options.seeks_subgroups
        while position < len(self.drafts):
            draft, counts = self._without_idle_tests(self.drafts[position], in_play)
            reason = "A condition is redundant, given the others."
            commonest = int(counts.argmax())
            if counts[draft.head] < counts[commonest] - kernels.TINY and not is_subgroup:
                draft = draft._replace(head=commonest)
                reason = "Another class has the most of its rows."
            is_repeated = (set(draft.tests), draft.head) in seen
            seen.append((set(draft.tests), draft.head))
            if fault := _REPEATED if is_repeated else self._fault(draft, counts, sizes):
                self._change(position, None, fault)
                continue
            self._change(position, draft, reason)
            position += 1
            if ordered:
                in_play[problem.covered(draft.tests)] = 0
                sizes -= counts
        while ordered and self.options.prune and self.drafts:
            if sizes[self.drafts[-1].head] < sizes.max():
                break
            self._change(len(self.drafts) - 1, None, "The default rule says the same.")

    def _speak_for_unknowns(self) -> None:
        """A model gives rows with none of its columns known the class shares, not the default
        rule. So if it has one column, and being unknown in it tells the class, a rule says so."""
        problem, tests = self.problem, {test for draft in self.drafts for test in draft.tests}
        columns = {test >> COLUMN_SHIFT for test in tests}
        if len(columns) != 1 or len(self.drafts) == self.options.max_rules:
            return
        unknown = make_test(columns.pop(), UNKNOWN)
        counts, sizes = problem.counts((unknown,), self.w), problem.class_weights
        draft = BinnedRule((unknown,), int(counts.argmax()))
        gain = counts.max() - counts[sizes == sizes.max()].min()
        pays = gain > problem.penalty * problem.cost(draft.tests)
        if pays and unknown not in tests and not self._fault(draft, counts, sizes):
            self.drafts.append(draft)
            if self.reporter:
                self.reporter.added(draft, "Rows with this value unknown are mostly of one class.")

    def _without_idle_tests(
        self, draft: BinnedRule, in_play: np.ndarray
    ) -> tuple[BinnedRule, np.ndarray]:
        """The rule with only the tests that exclude a row in play, and its class weights there."""
        tests = draft.tests
        while True:
            counts, _ = leave_one_out(self.problem.binned, tests, draft.head, in_play)
            *without, inside = counts.tolist()
            if inside not in without:
                return BinnedRule(tests, draft.head), counts[-1]
            idle = len(tests) - 1 - without[::-1].index(inside)
            tests = tests[:idle] + tests[idle + 1 :]

    def _fault(self, draft: BinnedRule, counts: np.ndarray, sizes: np.ndarray) -> str | None:
        goal, total = self.problem.goal, sum(counts.tolist())
        if not draft.tests:
            return "It covers all the remaining rows, as the default rule does."
        if total < goal.min_coverage - kernels.TINY:
            return "It is left with too few rows."
        is_checked = self.options.prune or self.options.seeks_subgroups
        if is_checked and counts[draft.head] < self.problem.least - kernels.TINY:
            return "It covers too few rows of its class."
        least_share = self.problem.goal_for(draft.head).min_precision
        if self.options.seeks_subgroups and counts[draft.head] <= total * least_share:
            return "It does not raise the share of its class enough."
        if not self.problem.allows(*draft):
            return "Its majority class would violate a HIGHER ... FAVOURS constraint."
        if goal.default_evidence > 0:
            chance = sizes[draft.head] / sizes.sum()
            if kernels.evidence(counts[draft.head], total, chance) < goal.default_evidence - 1e-9:
                return "On the rows left to it, it is not significantly better than chance."
        return None


_REPEATED = "An earlier rule says the same."
_OVER_THE_LIMIT = "There are more rules than allowed, and others matter more."
