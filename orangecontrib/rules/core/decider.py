"""From matches to predictions and counts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import Domain

from orangecontrib.rules.core import match_kernels as kernels
from orangecontrib.rules.core.bits import first_claims
from orangecontrib.rules.core.conditions import AnyOf, Op, Term
from orangecontrib.rules.core.decision import (
    BY_DEFAULT,
    BY_SEVERAL,
    BY_SHARES,
    TIE,
    Decision,
    Verdict,
)
from orangecontrib.rules.core.matcher import BLOCK_CELLS, Block, Matcher
from orangecontrib.rules.core.outcomes import NumberOutcomes, Outcomes
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rules import RuleTable


class Decider:
    """Applies a model's rules; exports and explanations read its numbers here too."""

    def __init__(
        self,
        domain: Domain,
        rules: RuleTable,
        decision: Decision,
        outcomes: Outcomes,
        scales: Mapping[str, float],
    ) -> None:
        self.decision, self.matcher, self._scales = decision, Matcher(rules, domain), scales
        self.outcomes = outcomes
        self.targets, self.start, self.scores = outcomes.targets, outcomes.start, outcomes.scores
        self._step_scores = self.scores
        if decision == Decision.POINTS and rules.slopes:
            self._step_scores = self.scores.copy()
            self._step_scores[list(rules.slopes)] = 0
        # If these are all unknown, a row gets `blank_shares`. Empty if no row does.
        self.blank_columns = rules.columns if self.matcher.sets_blanks_aside else ()

        # The order in which rules claim rows, where a single rule decides.
        self.order = np.arange(len(rules))
        if self.decision == Decision.NEAREST:
            precision = self.scores[self.order, self.targets[:-1]]
            self.order = np.argsort(-precision, kind="stable")
        self.order.setflags(write=False)

    def decide(self, X: Any, progress: Progress = SILENT) -> Verdict:
        n_rows, is_numeric = X.shape[0], self.outcomes.numbers is not None
        verdict = Verdict(
            np.empty(n_rows, dtype=float if is_numeric else np.int64),
            np.empty((n_rows, 0 if is_numeric else len(self.start))),
            np.full(n_rows, BY_DEFAULT, dtype=np.int64),
            np.empty(n_rows, dtype=bool),
        )
        for block in self.matcher.blocks(X, with_rules=not self.decision.sums):
            progress(block.rows.start / n_rows)
            self._decide_block(block, Verdict(*(array[block.rows] for array in verdict)))
        return verdict

    def count(
        self, X: Any, y: np.ndarray, w: np.ndarray, progress: Progress = SILENT
    ) -> np.ndarray:
        """Class weights (rules + 1, classes) as `Rule.counts` has them; the default is last.

        A slope counts its `Matcher.slope_rows`.
        """
        counts = np.zeros(self.scores.shape)
        for block in self.matcher.blocks(X, with_rules=False):
            progress(block.rows.start / X.shape[0])
            labels, weights = y[block.rows].astype(np.int64), w[block.rows].astype(float)
            taken = block.blank.copy()
            raised = self.matcher.slope_rows(block)
            for rules, bits in self.matcher.parts(block):
                if self.decision == Decision.FIRST_MATCH:
                    bits = first_claims(bits) & ~taken
                taken |= np.bitwise_or.reduce(bits)
                for rule in raised.keys() & range(rules.start, rules.stop) if raised else ():
                    bits[rule - rules.start] = raised[rule]
                kernels.count_classes(bits, labels, weights, counts[rules])
            counts[-1] += np.bincount(labels, weights * ~block.unpack(taken), len(self.start))
        return counts

    def add_up(self, block: Block, totals: np.ndarray) -> np.ndarray:
        """Fill `totals` (rows, classes) with points or votes; give the rows that match a rule."""
        totals[:] = self.start
        found = self.matcher.add_scores(block, self._step_scores, totals)
        for rule, factors in self.matcher.factors(block):
            totals[:, self.targets[rule]] += factors * self.scores[rule, self.targets[rule]]
        matched = block.unpack(found)
        totals[~matched] = self.start + self.scores[-1]
        return matched

    def _decide_block(self, block: Block, out: Verdict) -> None:
        if self.outcomes.numbers is not None:
            self._give_numbers(block, out, self.outcomes.numbers)
            return
        if self.decision.sums:
            self._sum_rules(block, out)
        else:
            self._pick_rule(block, out)
        if block.blank.any():
            blank = block.unpack(block.blank)
            out.values[blank] = self.outcomes.blank_target
            out.probabilities[blank] = self.outcomes.blank_shares
            out.rule[blank] = BY_SHARES

    def _give_numbers(self, block: Block, out: Verdict, numbers: NumberOutcomes) -> None:
        totals = np.empty((len(out.values), 1))
        if self.decision.sums:
            out.matched[:] = self.add_up(block, totals)
            out.rule[out.matched] = BY_SEVERAL
        else:
            self._claim_rows(block, out)
            totals[:] = self.scores[out.rule]
        if self.decision == Decision.VOTE:
            n_matches = np.zeros_like(totals)
            self.matcher.add_scores(block, np.ones_like(self.scores), n_matches)
            totals /= np.maximum(n_matches, 1)
        out.values[:] = np.maximum(totals[:, 0], numbers.floor)
        blank = block.unpack(block.blank)
        out.values[blank], out.rule[blank] = numbers.blank, BY_SHARES

    def _sum_rules(self, block: Block, out: Verdict) -> None:
        totals = out.probabilities
        out.matched[:] = self.add_up(block, totals)
        kernels.settle(totals, self.decision == Decision.POINTS, TIE, out.values)
        out.rule[out.matched] = BY_SEVERAL
        if self.outcomes.policy is not None:
            out.values[:] = self.outcomes.choose(totals)
        if self.decision == Decision.VOTE:
            out.values[~out.matched] = self.outcomes.actions[-1]

    def _claim_rows(self, block: Block, out: Verdict) -> None:
        out.matched[:] = block.unpack(np.bitwise_or.reduce(block.rules))
        kernels.claim_rows(block.rules, self.order, np.zeros_like(block.blank), out.rule)

    def _pick_rule(self, block: Block, out: Verdict) -> None:
        self._claim_rows(block, out)
        guessing = self.decision == Decision.NEAREST and len(self.order) > 0
        if guessing:
            strays = np.flatnonzero(~out.matched)
            step = max(BLOCK_CELLS // max(len(self.order), len(self.matcher.rules.terms)), 1)
            for start in range(0, len(strays), step):
                rows = strays[start : start + step]
                distances = self.distances(block, rows)[self.order]
                nearest = (distances <= distances.min(axis=0) + TIE).argmax(axis=0)
                out.rule[rows] = self.order[nearest]
        # BY_DEFAULT is -1, which wraps to the default rule's row.
        self.outcomes.actions.take(out.rule, out=out.values, mode="wrap")
        self.scores.take(out.rule, axis=0, out=out.probabilities, mode="wrap")
        if guessing:
            out.values[strays] = self.outcomes.stray_actions[out.rule[strays]]
            out.probabilities[strays] = self.outcomes.stray_probabilities[out.rule[strays]]

    def distances(self, block: Block, rows: np.ndarray) -> np.ndarray:
        """Distances (rules, rows): the sum over a rule's conditions of how far each is missed.

        A missed bound counts its gap as a share of the column's scale, at most 1. Any other
        missed condition counts 1, as does a bound on an unknown value.
        """
        numbers, slots, bounds, scales = self._bounds
        octets = block.terms.view(np.uint8).take(rows // 8, axis=1)
        gaps = (octets & (1 << rows % 8).astype(np.uint8) == 0).astype(float)
        missed = np.ascontiguousarray(block.values[np.ix_(rows, block.positions)].T)[slots]
        with np.errstate(invalid="ignore", over="ignore"):
            missed -= bounds[:, None]
            missed /= scales[:, None]
        gaps[numbers] *= np.fmin(np.abs(missed, out=missed), 1.0, out=missed)
        return self.matcher.rules.incidence @ gaps

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, ...]:
        slots = self.matcher.rules.slots
        found = [
            (number, slots[term.column], term.value, scale)
            for number, term in enumerate(self.matcher.rules.terms)
            if not isinstance(term, AnyOf) and (scale := self.scale_of(term)) is not None
        ]
        numbers, positions, bounds, scales = np.array(found, dtype=float).reshape(-1, 4).T
        return numbers.astype(np.int64), positions.astype(np.int64), bounds, scales

    def scale_of(self, term: Term) -> float | None:
        """What a term's gap is divided by; None if missing it always counts 1."""
        if isinstance(term, AnyOf) or term.op not in (Op.LE, Op.LT, Op.GT, Op.GE, Op.EQ):
            return None
        return self._scales.get(term.column)
