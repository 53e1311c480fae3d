"""Telling an observer what the search does, in terms of rules and the table's rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from orangecontrib.rules.core.conditions import simplify
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.learners.cn2plus import kernels, steps
from orangecontrib.rules.learners.cn2plus.beam import Beam
from orangecontrib.rules.learners.cn2plus.layout import ANY, BinnedRule
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.learners.cn2plus.refinements import Shortlist, list_refinements
from orangecontrib.rules.learners.cn2plus.rejections import rejection
from orangecontrib.rules.learners.cn2plus.scores import Baseline, score
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import COLUMN_SHIFT

MAX_LISTED_BINS = 50_000  # of all columns; listing all refinements takes far longer than searching


def to_rule(binned: Binned, draft: BinnedRule) -> Rule:
    return to_rules(binned, [draft])[0]


def to_rules(binned: Binned, drafts: Iterable[BinnedRule]) -> list[Rule]:
    condition = cache(binned.condition)  # thousands of rules share a few hundred tests
    return [
        Rule(simplify(map(condition, tests), binned.domain), binned.class_name(head))
        for tests, head in drafts
    ]


class CoveringReporter:
    """`weights` are those of the table's rows when the search starts."""

    def __init__(
        self,
        observer: Callable[[Any], None],
        problem: Problem,
        kept: Sequence[Rule],
        weights: np.ndarray,
    ) -> None:
        self._tell, self._problem, self._binned = observer, problem, problem.binned
        self._weights = weights
        self._rules, self._n_kept = list(kept), len(kept)
        self._best: BinnedRule | None = None
        self._shares = np.empty(0)  # of the search that was told last, as `Covering` has them

    @property
    def listens(self) -> bool:
        """False if the observer wants no more detail, which takes time to gather."""
        return not getattr(self._tell, "full", False)

    def level(self, beam: Beam, head: int, w: np.ndarray, shares: np.ndarray, length: int) -> None:
        best, drafts = (
            beam.draft(beam.best[0]),
            list(filter(None, map(beam.draft, beam.nodes[length]))),
        )
        self._best, self._shares = best, shares[0].copy()
        if not self.listens:
            return
        winner = None if best is None else self._scored(best, w)
        is_listed = bool(self._problem.space.starts[-1] <= MAX_LISTED_BINS)
        shortlist, rejected, n_rejected = (
            self._rivals(beam, head, w, shares, length, winner)
            if is_listed
            else (Shortlist([]), (), 0)
        )
        improved = best is not None and len(best.tests) == length
        if not (improved or drafts or rejected):
            return
        leader = (
            best if best and improved else (drafts or [shortlist.draft(shortlist.leaders[0])])[0]
        )
        self._tell(
            steps.BeamLevel(
                tuple(self._rules),
                self._name(head),
                length,
                self._widen(self._binned.class_weights(w)),
                self._problem.goal.m,
                tuple(self._scored(draft, w) for draft in drafts),
                winner,
                improved,
                shortlist.count,
                rejected,
                n_rejected,
                self._cloud(shortlist, leader.head),
                is_listed,
            )
        )

    def chosen(
        self, draft: BinnedRule, w: np.ndarray, added: bool, changed: np.ndarray, factor: float
    ) -> None:
        """Call it before `w` is lowered."""
        remark = ""
        if self._best is None or set(self._best.tests) != set(draft.tests):
            remark = "It comes from looking ahead, since the beam found nothing beyond luck."
            if any(self._binned.preferred[test >> COLUMN_SHIFT] for test in draft.tests):
                remark = "A preferred column does nearly as well as the beam's choice."
        self._take(draft, self._scored(draft, w), w, added, changed, factor, remark)

    def _take(
        self,
        draft: BinnedRule,
        chosen: steps.Candidate,
        w: np.ndarray,
        added: bool,
        changed: np.ndarray,
        factor: float,
        remark: str = "",
    ) -> None:
        after = w.copy()
        after[changed] *= factor
        if added:
            self._rules.append(to_rule(self._binned, draft))
        covered = self._problem.covered(draft.tests)
        self._tell(
            steps.RuleChosen(
                tuple(self._rules),
                chosen,
                added,
                self._table_rows(covered[w[covered] > 0]),
                self._table_rows(changed[w[changed] > 0]),
                factor,
                self._table_weights(after),
                remark,
            )
        )

    def stopped(self, head: int, reason: str) -> None:
        self._tell(steps.Stopped(tuple(self._rules), self._name(head), reason))

    def sorted(self, drafts: Sequence[BinnedRule]) -> None:
        self._rules[self._n_kept :] = to_rules(self._binned, drafts)
        self._tell(steps.Sorted(tuple(self._rules)))

    def revised(self, position: int, old: BinnedRule, new: BinnedRule | None, reason: str) -> None:
        """A negative `position` counts from the last rule."""
        position += self._n_kept if position >= 0 else len(self._rules)
        before, after = self._rules[position], to_rule(self._binned, new) if new else None
        rows = self._problem.covered(old.tests)
        if new:
            rows = np.setxor1d(rows, self._problem.covered(new.tests))
        self._rules[position : position + 1] = [after] if after else []
        if after != before:
            rules, rows = tuple(self._rules), self._table_rows(rows)
            self._tell(steps.Revised(rules, position, before, after, reason, rows))

    def added(self, draft: BinnedRule, reason: str) -> None:
        self._rules.append(rule := to_rule(self._binned, draft))
        rows = self._table_rows(self._problem.covered(draft.tests))
        self._tell(steps.Added(tuple(self._rules), rule, reason, rows))

    def _rivals(
        self,
        beam: Beam,
        head: int,
        w: np.ndarray,
        shares: np.ndarray,
        length: int,
        winner: steps.Candidate | None,
    ) -> tuple[Shortlist, tuple[steps.Rejection, ...], int]:
        """This level's refinements; of those that would beat `winner`, some and their number."""
        problem, goal = self._problem, self._problem.goal_for(head)
        nodes = beam.nodes[length - 1][beam.nodes[length - 1]["score"] > -np.inf]
        parents = (
            list(filter(None, map(beam.draft, nodes))) if length > 1 else [BinnedRule((), head)]
        )
        any_head = bool(goal.free_head) or parents[0].head == ANY
        shortlist, n_rejected = Shortlist(parents), 0
        for block in list_refinements(problem, parents, w, any_head, self._counts_all_classes):
            block["cost"] += nodes["cost"][block["parent"]]
            figures = (block[name] for name in ("head", "hits", "total", "cost", "purity"))
            block["raw_score"], block["score"] = self._scores(*figures)
            n_rejected += int(_beats(block, winner).sum())
            shortlist.add(block)
        rejected = {}
        for leader in shortlist.leaders[_beats(shortlist.leaders, winner)]:
            draft = shortlist.draft(leader)
            candidate = self._scored(draft, w)
            before = problem.counts(draft.tests[:-1], w)
            rejected[frozenset(candidate.rule.conditions), draft.head] = rejection(
                candidate,
                goal,
                leader["cost"],
                shares[1, draft.head],
                before[draft.head] / before.sum(),
                nodes["score"][leader["parent"]] if length > 1 else None,
                problem.options.seeks_subgroups,
            )
        return shortlist, tuple(filter(None, rejected.values())), n_rejected

    @property
    def _counts_all_classes(self) -> bool:
        return bool(self._problem.goal.free_head) and self._problem.options.measure == "entropy"

    def _scores(self, head: Any, hits: Any, total: Any, cost: Any, purity: Any) -> tuple[Any, Any]:
        """The measure's own value, and that value less the penalty."""
        goal, shares = self._problem.goal, self._shares
        n_classes = len(shares) - 1 if goal.free_head else 2
        baseline = Baseline(shares[head] * shares[-1], shares[-1], goal.m, n_classes)
        raw = score(self._problem.options.measure, hits, total, baseline)
        raw = purity if self._counts_all_classes else raw
        _, _, slope, offset = kernels.score_terms(goal, shares, 0)
        return raw, raw - goal.penalty * cost / (slope * total + offset)

    def _scored(self, draft: BinnedRule, w: np.ndarray) -> steps.Candidate:
        candidate = self._counted(draft, w)
        parts = np.array(candidate.rule.counts) / candidate.total
        costs, purity = self._problem.space.costs, parts[parts > 0] @ np.log2(parts[parts > 0])
        cost = self._problem.cost(draft.tests, costs)
        raw, net = self._scores(draft.head, candidate.hits, candidate.total, cost, purity)
        return replace(candidate, raw_score=float(raw), score=float(net))

    def _counted(self, draft: BinnedRule, w: np.ndarray, value: float = 0.0) -> steps.Candidate:
        counts = self._problem.counts(draft.tests, w)
        rule = replace(to_rule(self._binned, draft), counts=self._widen(counts))
        before = to_rule(self._binned, draft._replace(tests=draft.tests[:-1]))
        tightens = 0 < len(rule.conditions) <= len(before.conditions)
        hits, total = float(counts[draft.head]), float(counts.sum())
        return steps.Candidate(rule, hits, total, value, value, tightens)

    def _cloud(self, shortlist: Shortlist, head: int) -> steps.Cloud:
        binned, (positives, negatives, draft_of) = self._binned, shortlist.points(head)
        name = binned.class_name(head)
        return steps.Cloud(name, positives, negatives, lambda at: to_rule(binned, draft_of(at)))

    def _table_weights(self, w: np.ndarray) -> np.ndarray:
        return self._weights * np.append(w / self._binned.w, 0)[self._binned.row_of]

    def _name(self, head: int) -> str | None:
        return None if head == ANY else self._binned.class_name(head)

    def _widen(self, counts: np.ndarray) -> tuple[float, ...]:
        return tuple(self._binned.widen(counts).tolist())

    def _table_rows(self, rows: np.ndarray) -> np.ndarray:
        chosen = np.zeros(self._binned.n_rows + 1, dtype=bool)
        chosen[rows] = True
        return np.flatnonzero(chosen[self._binned.row_of] & (self._weights > 0))


def _beats(refinements: np.ndarray, winner: steps.Candidate | None) -> np.ndarray:
    """As `kernels.beats`."""
    if winner is None:
        return refinements["score"] > -np.inf
    margin, is_wider = (
        refinements["score"] - winner.score,
        refinements["total"] > winner.total + 1e-9,
    )
    return (margin > 1e-9) | ((margin >= -kernels.TINY) & is_wider)
