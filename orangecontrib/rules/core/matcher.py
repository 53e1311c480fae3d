"""The one matcher behind predictions, counts, selections and explanations."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Domain

from orangecontrib.rules.core import match_kernels as kernels
from orangecontrib.rules.core.bits import pack_rows, unpack_rows
from orangecontrib.rules.core.conditions import AnyOf, Condition, Op, Term, leaves
from orangecontrib.rules.core.cuts import Cuts
from orangecontrib.rules.core.rules import RuleTable
from orangecontrib.rules.core.strip_kernels import STRIP_WORDS, strip_width
from orangecontrib.rules.core.tables import by_rows, dense

BLOCK_CELLS = 1 << 21  # words or values held at a time
MAX_BLOCK_ROWS = 1 << 15
PART_WORDS = 1 << 15  # of the rules that are matched together in `parts`; they fit the cache


class Block(NamedTuple):
    """The matches of a run of rows. Sets of rows are packed; see `unpack`."""

    rows: slice
    values: np.ndarray  # float64 (rows, at least the used columns)
    positions: np.ndarray  # where each of `RuleTable.columns` is in `values`
    terms: np.ndarray  # uint64 (terms, words)
    rules: np.ndarray  # uint64 (rules, words); no rule matches a blank row
    blank: np.ndarray  # uint64 (words,): rows with none of the rules' columns known
    others: np.ndarray  # uint64 (words,): the other rows

    def unpack(self, bits: np.ndarray) -> np.ndarray:
        """Packed sets of this block's rows as bool (..., rows)."""
        return unpack_rows(bits, len(self.values))


class Matcher:
    """Rules compiled against a domain. It reads matrices whose columns are its attributes."""

    def __init__(self, rules: RuleTable, domain: Domain) -> None:
        self.rules = rules
        self._width = len(domain.attributes)
        self._columns = np.array([domain.index(name) for name in rules.columns], dtype=np.int64)
        unknowns = [Condition(name, Op.MISSING) for name in rules.columns]
        self._choices = [(i, term) for i, term in enumerate(rules.terms) if isinstance(term, AnyOf)]
        # Terms are distinct already, and hashing a million takes seconds. Only those in an OR are.
        nested = list(dict.fromkeys(leaves(choice for _, choice in self._choices)))
        first = len(rules.terms) + len(unknowns)
        self._numbers = {leaf: first + number for number, leaf in enumerate(nested)}
        plain = [term if isinstance(term, Condition) else None for term in rules.terms]
        self._cuts = Cuts([*plain, *unknowns, *nested], rules.slots, domain)
        self.sets_blanks_aside = False
        self.sets_blanks_aside = bool(rules.columns) and not self._has_rule_for_blanks()

    def blocks(self, X: Any, with_rules: bool = True) -> Iterator[Block]:
        """Without rules, a block takes less memory; `parts` and `add_scores` match them."""
        if X.ndim != 2 or X.shape[1] != self._width:
            raise ValueError(f"The model takes {self._width} columns, not {X.shape[-1]}.")
        n_rules = len(self.rules) * with_rules
        step = 64 * self._block_words(n_rules)
        X = by_rows(X)
        for start in range(0, X.shape[0], step):
            rows = slice(start, min(start + step, X.shape[0]))
            block = self._match_terms(rows, *self._read(X[rows]))
            yield block._replace(rules=self.conjoin(block, 0, n_rules)) if n_rules else block

    def parts(self, block: Block) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of rules with their rows, as in `Block.rules`. This is far faster for a pool."""
        step = max(PART_WORDS // len(block.blank), 1)
        for start in range(0, len(self.rules), step):
            stop = min(start + step, len(self.rules))
            yield slice(start, stop), self.conjoin(block, start, stop)

    def conjoin(self, block: Block, start: int, stop: int) -> np.ndarray:
        """The rows of a run of rules, as in `Block.rules`, from the block's terms."""
        rules, rows = self.rules, block.others
        bits, width = np.empty((stop - start, len(rows)), dtype=np.uint64), strip_width(len(rows))
        kernels.conjoin(block.terms, rules.starts[start:], rules.members, rows, width, bits)
        return bits

    def add_scores(self, block: Block, scores: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Add each rule's `scores` to the `totals` of its rows. Give the rows that match any."""
        width, found = strip_width(len(block.others)), np.zeros_like(block.others)
        rules = block.terms, self.rules.starts, self.rules.members, block.others, width
        strips = np.empty((kernels.BATCH, width), dtype=np.uint64)
        hits = np.zeros((kernels.BATCH + kernels.AHEAD, 2), dtype=np.int64)
        kernels.add_scores(*rules, scores, totals, strips, hits, found)
        return found

    def matches(self, X: Any) -> np.ndarray:
        """Bool (rows, rules): which rules each row meets. Use `blocks` where that is too large."""
        met = np.zeros((X.shape[0], len(self.rules)), dtype=bool)
        for block in self.blocks(X):
            met[block.rows] = block.unpack(block.rules).T
        return met

    def factors(self, block: Block) -> Iterator[tuple[int, np.ndarray]]:
        """Each rule with a slope, and what its points are multiplied by in each row."""
        for rule, term in self.rules.slopes.items():
            values = block.values[:, block.positions[self.rules.slots[term.column]]]
            met = block.unpack(self.conjoin(block, rule, rule + 1)[0])
            yield rule, term.value.factors(values) * met

    def slope_rows(self, block: Block) -> dict[int, np.ndarray]:
        """For each rule with a slope, the packed rows that evidence and selections count as its:
        those above its zero, or those below if its range ends there."""
        slopes = {rule: term.value for rule, term in self.rules.slopes.items()}
        return {
            rule: pack_rows(factors > 0 if slopes[rule].zero < slopes[rule].high else factors < 0)
            for rule, factors in self.factors(block)
        }

    def _block_words(self, n_rules: int) -> int:
        """As many as memory allows; but a large model's terms stay in the cache for one strip."""
        held = max(n_rules, self._cuts.n_sets, 64 * len(self._columns), 1)
        cached = max(BLOCK_CELLS // max(len(self.rules.members), 1), STRIP_WORDS)
        n_words = max(min(BLOCK_CELLS // held, cached, MAX_BLOCK_ROWS // 64), 1)
        return n_words - n_words % strip_width(n_words)

    def _read(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(X, np.ndarray) and X.dtype == np.float64 and X.flags.carray:
            return X, self._columns
        used = dense(X[:, self._columns])
        return np.array(used, dtype=float, order="C"), np.arange(len(self._columns))

    def _match_terms(self, rows: slice, values: np.ndarray, positions: np.ndarray) -> Block:
        met = self._cuts.meet(values, positions)
        present = met[-1]
        terms, extra = met[: len(self.rules.terms)], met[len(self.rules.terms) :]
        for index, choice in self._choices:
            terms[index] = self._meet_term(choice, met)
        if self.sets_blanks_aside:
            blank = np.bitwise_and.reduce(extra[: len(self._columns)])
        else:
            blank = np.zeros_like(present)
        return Block(rows, values, positions, terms, terms[:0], blank, present & ~blank)

    def _meet_term(self, term: Term, met: np.ndarray) -> np.ndarray:
        if isinstance(term, Condition):
            return met[self._numbers[term]]
        either = np.zeros_like(met[-1])
        for alternative in term.alternatives:
            parts = [self._meet_term(part, met) for part in alternative]
            either |= np.bitwise_and.reduce([met[-1], *parts])
        return either

    def _has_rule_for_blanks(self) -> bool:
        """Whether some rule says in so many words what to do when all columns are missing."""
        if any(term.value.fill is not None for term in self.rules.slopes.values()):
            return True  # an imputed column is never unknown
        if all(condition.op != Op.MISSING for condition in leaves(self.rules.terms)):
            return False
        met = np.flatnonzero(self.matches(np.full((1, self._width), np.nan))[0]).tolist()
        return any(len(self.rules[index].columns) == len(self._columns) for index in met)
