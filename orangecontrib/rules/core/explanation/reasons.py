"""Why rows got their classes, in numbers: the rules for, against, and held up by unknowns."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from orangecontrib.rules.core.bits import pack_rows, unpack_rows
from orangecontrib.rules.core.conditions import (
    AnyOf,
    Condition,
    Op,
    Term,
    any_of,
    substitute,
)
from orangecontrib.rules.core.decision import BY_SHARES, TIE, Decision, Verdict
from orangecontrib.rules.core.explanation import reason_kernels
from orangecontrib.rules.core.matcher import BLOCK_CELLS, Block, Matcher
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rule_set import RuleSet
from orangecontrib.rules.core.rules import Rule, RuleTable
from orangecontrib.rules.core.tables import by_rows


class Reasons(NamedTuple):
    """A block of rows. Sets of rows are packed, with one set for each rule."""

    block: Block
    verdict: Verdict
    by_rules: np.ndarray  # the class by the rules alone, which an arbiter may have overruled
    totals: np.ndarray  # (rows, classes): points or votes; without columns where one rule decides
    supporting: np.ndarray  # rules that match and speak for the rules' class
    opposing: np.ndarray  # rules that match and speak against it
    held_up: np.ndarray  # rules that only unknown values keep from matching, or being nearest
    doubts: np.ndarray  # those of them that could change the class
    unknown: np.ndarray  # one set for each of the rules' columns


class Reasoner:
    def __init__(self, model: RuleSet) -> None:
        self.model, self.decider = model, model.decider
        rules = model.rules
        self.sums = model.decision.sums
        strengths = np.abs(self.decider.scores[np.arange(len(rules)), rules.targets])
        self._reaches = np.ones(len(rules))
        for index, term in rules.slopes.items():
            self._reaches[index] = np.abs(term.value.factors(np.array([-np.inf, np.inf]))).max()
        strengths = strengths * self._reaches
        # Strongest first; where one rule decides, the order in which they claim rows.
        self.order = np.argsort(-strengths, kind="stable") if self.sums else self.decider.order
        self.usage = rules.usage

        slots = rules.slots
        self._slots = np.array([slots.get(getattr(t, "column", ""), 0) for t in rules.terms], int)
        self._choices = [i for i, term in enumerate(rules.terms) if isinstance(term, AnyOf)]
        hopeful = [
            Rule(substitute([rules.terms[i]], _or_unknown), model.default.target)
            for i in self._choices
        ]
        self._hopeful = Matcher(RuleTable.of(hopeful, rules.classes), model.domain)
        self._hopeful.sets_blanks_aside = False

    def blocks(self, X: Any, progress: Progress = SILENT) -> Iterator[Reasons]:
        X = by_rows(X)
        for block in self.decider.matcher.blocks(X):
            progress(block.rows.start / X.shape[0])
            yield self._reason(block, X[block.rows])

    def _reason(self, block: Block, X: Any) -> Reasons:
        model, rules = self.model, self.model.rules
        plain = self.decider.decide(X)
        verdict = plain if model.arbiter is None else model.arbiter(model, X, plain)
        agreeing = self._agreeing(block, plain)
        totals = np.zeros((len(plain.values), len(rules.classes) if self.sums else 0))
        if self.sums:
            self.decider.add_up(block, totals)
            totals[plain.rule == BY_SHARES] = self.decider.start
        unknown = pack_rows(np.isnan(block.values[:, block.positions]).T)
        held_up, doubts = np.zeros((2, *block.rules.shape), dtype=np.uint64)
        if unknown.any():
            hoped = self._hoped_for(block, X, unknown)
            held_up = hoped.rules & ~block.rules
            if self.sums and model.is_numeric:
                doubts = held_up
            elif self.sums:
                doubts = self._could_tip(held_up, plain, totals)
            else:
                if model.decision == Decision.NEAREST:
                    held_up |= self._could_be_nearest(block, hoped, plain)
                doubts = held_up & ~agreeing
                doubts[self.order] &= ~np.bitwise_or.accumulate(block.rules[self.order])
        sides = block.rules & agreeing, block.rules & ~agreeing
        return Reasons(block, verdict, plain.values, totals, *sides, held_up, doubts, unknown)

    def _agreeing(self, block: Block, verdict: Verdict) -> np.ndarray:
        """For each rule, the rows in which it speaks for their class, or raises their number."""
        model, rules = self.model, self.model.rules
        if model.is_numeric and not self.sums:
            return pack_rows(verdict.values == rules.weights[:, None])
        if model.is_numeric:
            agreeing = np.full_like(block.rules, ~np.uint64(0))
        else:
            named = rules.targets if self.sums else model.outcomes.actions[:-1]
            agreeing = pack_rows(verdict.values == np.arange(len(rules.classes))[:, None])[named]
        if model.decision == Decision.POINTS:
            agreeing[rules.weights < 0] ^= ~np.uint64(0)
            for rule, factors in self.decider.matcher.factors(block):
                agreeing[rule] ^= pack_rows(factors < 0)
        return agreeing

    def _hoped_for(self, block: Block, X: Any, unknown: np.ndarray) -> Block:
        """The block as it would be if unknown values met every condition."""
        rules, terms = self.model.rules, block.terms | unknown[self._slots]
        if self._choices:
            terms[self._choices] = np.hstack([part.rules for part in self._hopeful.blocks(X)])
        hoped = block._replace(terms=terms)
        return hoped._replace(rules=self.decider.matcher.conjoin(hoped, 0, len(rules)))

    def _could_tip(self, held_up: np.ndarray, verdict: Verdict, totals: np.ndarray) -> np.ndarray:
        """The held-up rules that favour the best-placed rival, where together they suffice."""
        scores, winners, rows = self.decider.scores, verdict.values, np.arange(len(totals))
        gains, start = np.zeros_like(totals), self.decider.start
        totals = np.where(verdict.matched[:, None], totals, start)
        if slopes := list(self.model.rules.slopes):  # each may go either way, as far as it reaches
            scores = scores * np.append(self._reaches, 1)[:, None]
            gains[:] = (
                unpack_rows(held_up[slopes], len(rows)).T @ np.abs(scores[slopes]).sum(axis=1)
            )[:, None]
            gains[rows, winners], scores[slopes] = 0, 0
        if (policy := self.model.policy) is not None:  # exact for two classes
            stakes = np.maximum(policy.cost_matrix(self.model.rules.classes).max(axis=1), TIE)
            if self.model.decision == Decision.POINTS:
                totals, start = totals + np.log(stakes), start + np.log(stakes)
            else:
                totals, scores = totals * stakes, scores * stakes
        reason_kernels.add_gains(held_up, scores, winners, gains)
        reach = np.where(gains > 0, totals + gains, -np.inf)
        rivals = reach.argmax(axis=1)
        doubts = held_up & pack_rows(reach[rows, rivals] >= totals[rows, winners] - TIE)
        either_way = doubts[slopes]
        reason_kernels.keep_greater(doubts, scores, rivals, winners)
        doubts[slopes] = either_way
        # Any match puts the default aside, and the class may rest on the default.
        alone = scores[:-1] + start
        outcomes = (alone >= alone.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
        by_default = ~verdict.matched & (winners != np.arange(scores.shape[1])[:, None])
        return doubts | (held_up & pack_rows(by_default)[outcomes])

    def _could_be_nearest(self, block: Block, hoped: Block, verdict: Verdict) -> np.ndarray:
        """In rows that no rule matches, the rules that unknowns keep from being the nearest."""
        found = np.zeros_like(block.rules)
        wishful = block.unpack(np.bitwise_or.reduce(hoped.terms ^ block.terms))
        strays = np.flatnonzero(wishful & ~verdict.matched & (verdict.rule >= 0))
        step = max(BLOCK_CELLS // max(len(block.rules), len(block.terms)), 1)
        for start in range(0, len(strays), step):
            rows = strays[start : start + step]
            now, best = (self.decider.distances(case, rows) for case in (block, hoped))
            rules, places = np.nonzero((best < now) & (best <= now.min(axis=0) + TIE))
            words, offsets = np.divmod(rows[places].astype(np.uint64), np.uint64(64))
            np.bitwise_or.at(found, (rules, words), np.uint64(1) << offsets)
        return found

    def unknowns_of(self, doubts: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """For each column, the rows in which it is unknown and holds up one of `doubts`."""
        found, starts = np.zeros_like(unknown), self.usage.indptr
        if doubts.any():
            for slot in np.flatnonzero(unknown.any(axis=1)):
                users = self.usage.indices[starts[slot] : starts[slot + 1]]
                found[slot] = np.bitwise_or.reduce(doubts[users]) & unknown[slot]
        return found


def list_members(bits: np.ndarray, order: np.ndarray, n_rows: int, most: int) -> np.ndarray:
    """Int64 (rows, at most 1 + `most`): how many sets hold a row, then the first ones."""
    lists = np.zeros((n_rows, 1 + most), dtype=np.int64)
    reason_kernels.list_members(np.ascontiguousarray(bits), order.astype(np.int64), lists)
    return lists[:, : 1 + lists[:, 0].max(initial=0)]


def _or_unknown(condition: Condition) -> tuple[Term, ...]:
    return any_of([(condition,), (Condition(condition.column, Op.MISSING),)])
