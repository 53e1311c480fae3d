"""How each rule of a model fares on a table, and what is amiss with it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from orangecontrib.rules.core.decision import BY_SHARES, Decision
from orangecontrib.rules.core.matcher import Matcher
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import row_weights

NAMED_RIVALS = 2_000  # past this many rules, marks no longer name the other rule


class Flaw(StrEnum):
    NEVER_FIRES = "never fires"  # no row meets it
    SHADOWED = "shadowed"  # rules above it decide every row that it meets
    CONTRADICTED = "contradicted"  # another class is commoner among its rows
    CONFLICT = "conflict"  # some of its rows also meet a rule of another class


class Mark(NamedTuple):
    flaw: Flaw
    rows: int = 0  # shadowed, or in conflict
    rival: int | None = None  # the index of one rule that shadows it or conflicts with it


class Changes(NamedTuple):
    """Indices of the rows that an edit made right, and made wrong."""

    fixed: np.ndarray
    broken: np.ndarray


@dataclass(frozen=True, eq=False)
class Checks:
    """Arrays by rule have the default rule last. They describe these rows, and estimate nothing.

    A rule covers the rows that it decides under first match, and otherwise all that it meets.
    """

    counts: np.ndarray  # (rules + 1, classes): the weight of the covered rows
    targets: np.ndarray  # (rules + 1,)
    met: np.ndarray  # (rules,): how many rows meet the rule
    reached: np.ndarray  # (rules,): how many of them it covers
    contested: np.ndarray  # (rules,): how many of them also meet a rule of another class
    shadowers: np.ndarray  # (rules,): a rule's index, or -1
    rivals: np.ndarray  # (rules,): a rule's index, or -1
    deciders: np.ndarray  # (rows,): as `Verdict.rule`
    unmatched: np.ndarray  # bool (rows,): whether the row is the default rule's
    right: np.ndarray  # bool (rows,): whether the model predicts the row's class
    weights: np.ndarray  # (rows,)

    @property
    def accuracy(self) -> float:
        return float(self.weights[self.right].sum() / self.weights.sum())

    def covered(self, index: int) -> float:
        return float(self.counts[index].sum())

    def coverage(self, index: int) -> float:
        return self.covered(index) / float(self.weights.sum())

    def precision(self, index: int) -> float:
        """The share of the covered rows that have the rule's class; NaN if there are none."""
        covered = self.covered(index)
        return float(self.counts[index, self.targets[index]]) / covered if covered else np.nan

    def marks(self, index: int) -> list[Mark]:
        """The gravest first."""
        counts, marks = self.counts[index], []
        if counts.max() > counts[self.targets[index]]:
            marks.append(Mark(Flaw.CONTRADICTED))
        if index == len(self.met):
            return marks
        if not self.met[index]:
            return [Mark(Flaw.NEVER_FIRES)]
        if not self.reached[index]:
            return [Mark(Flaw.SHADOWED, int(self.met[index]), _index(self.shadowers[index]))]
        if self.contested[index]:
            marks.append(
                Mark(Flaw.CONFLICT, int(self.contested[index]), _index(self.rivals[index]))
            )
        return marks

    def changes_since(self, earlier: "Checks") -> Changes:
        """Against the checks of another model on the same table."""
        differing = (self.right != earlier.right) & (self.weights > 0)
        return Changes(*(np.flatnonzero(differing & side) for side in (self.right, earlier.right)))


def _index(value: np.integer) -> int | None:
    return None if value < 0 else int(value)


def check_rules(model: RuleModel, data: Table, progress: Progress = SILENT) -> Checks:
    data = model.data_to_model_domain(data)
    targets = model.rules.targets
    met, reached, contested = np.zeros((3, len(targets)), dtype=np.int64)
    shadowers, rivals = np.full((2, len(targets)), -1)
    for block in model.decider.matcher.blocks(data.X):
        progress(0.4 * block.rows.start / len(data))
        bits = block.rules
        disputed = bits & _met_by_two_classes(bits, targets)
        met += _sizes(bits)
        contested += _sizes(disputed)
        for index in _unnamed(rivals, disputed):
            rivals[index] = (
                _meet_first_row(bits, disputed[index]) & (targets != targets[index])
            ).argmax()
        if model.decision == Decision.FIRST_MATCH:
            for index in _unnamed(shadowers, bits):
                shadowers[index] = _meet_first_row(bits, bits[index]).argmax()
            bits[1:] &= ~np.bitwise_or.accumulate(bits[:-1])
        reached += _sizes(bits)
    counts = model.count(data, progress.part(0.4, 0.7))
    verdict = model.decide(data, progress.part(0.7, 1))
    unmatched = ~verdict.matched & (verdict.rule != BY_SHARES)
    by_rule = counts, model.decider.targets, met, reached, contested, shadowers, rivals
    return Checks(*by_rule, verdict.rule, unmatched, verdict.values == data.Y, row_weights(data))


def covered_rows(model: RuleModel, data: Table, checks: Checks, chosen: list[int]) -> np.ndarray:
    """Indices of the rows that any of the `chosen` rules covers. `checks` are of the same data."""
    rules = [index for index in chosen if index < len(model.rules)]
    covered = checks.unmatched & (len(rules) < len(chosen))
    if model.decision == Decision.FIRST_MATCH:
        return np.flatnonzero(covered | np.isin(checks.deciders, rules))
    matcher = Matcher(model.rules.take(rules), model.domain)
    matcher.sets_blanks_aside = False  # which rows are blank depends on all rules
    for block in matcher.blocks(model.features(data)):
        covered[block.rows] |= block.unpack(np.bitwise_or.reduce(block.rules))
    return np.flatnonzero(covered & (checks.deciders != BY_SHARES))


def _met_by_two_classes(bits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    once, twice = np.zeros((2, bits.shape[1]), dtype=np.uint64)
    for target in np.unique(targets):
        rows = np.bitwise_or.reduce(bits[targets == target])
        twice |= once & rows
        once |= rows
    return twice


_BITS_IN_OCTET = np.array([octet.bit_count() for octet in range(256)], dtype=np.uint8)


def _sizes(bits: np.ndarray) -> np.ndarray:
    return _BITS_IN_OCTET[bits.view(np.uint8)].sum(axis=1, dtype=np.int64)


def _unnamed(names: np.ndarray, bits: np.ndarray) -> np.ndarray:
    return np.flatnonzero((names[:NAMED_RIVALS] < 0) & bits[:NAMED_RIVALS].any(axis=1))


def _meet_first_row(bits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Bool (rules,): which rules the first of a packed set of rows meets."""
    position = int((rows != 0).argmax())
    word = int(rows[position])
    return bits[:, position] & np.uint64(word & -word) != 0
