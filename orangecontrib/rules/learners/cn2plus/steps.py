"""What CN2+ tells an observer, in the order in which it happens.

    Started, then for each rule: BeamLevel (one for each length), RuleChosen;
    Stopped when a covering ends; then Sorted (only for ordered rules from weighted covering),
    Revised for each change to the rules found, rarely Added, and Finished.

    1R:     Started, ColumnTried for each column, ColumnChosen, Finished.
    PRISM:  Started; for each rule Specialised (one for each condition) and RuleChosen;
            Stopped after each class; Finished.
    RIPPER: as PRISM, with Split before a rule's conditions, and Pruned and Measured after them.
            After Stopped come Revised for each rule deleted, and Optimised for each rule in each
            pass, which ends by covering and deleting again.

Row numbers are those of the training table (after preprocessing). Counts are in the order of the
target's values. Every step has `rules`, the rules so far with the expert's first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from orangecontrib.rules.core.conditions import Condition
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.rules import Rule

SURPLUS_BITS = 64  # RIPPER stops when the description is this much longer than its shortest


@dataclass(frozen=True)
class Candidate:
    """A rule under consideration. Its counts are the current weights of the rows searched.

    `score` is `raw_score`, the measure's textbook value, less the penalty for the conditions.
    Higher is better, so entropy is negated.
    """

    rule: Rule  # conditions in the order in which they were added
    hits: float  # weight of the covered rows of the rule's class
    total: float  # weight of all covered rows
    raw_score: float
    score: float
    tightens: bool = False  # its last condition narrows an earlier one, and has taken its place


class Test(StrEnum):
    """What a candidate must pass to become a rule, in the order in which it is asked."""

    COVERAGE = "minimum coverage"  # the rows that it covers
    CLIMBING = "improvement"  # its score, which must exceed its parent's
    PARENT = "relative significance"  # the likelihood-ratio statistic G against its parent
    MAJORITY = "majority"  # its precision, which must exceed a half
    LIFT = "least lift"  # or, in a subgroup, the share that was asked for
    CHANCE = "better than chance"  # or at least its class's share
    SIGNIFICANCE = "significance"  # G against chance
    STOPPING = "stopping"  # G against chance, which must pay for naming the conditions


@dataclass(frozen=True)
class Rejection:
    """A candidate, and the first test that it fails."""

    candidate: Candidate
    test: Test
    value: float
    needed: float
    expected: float  # the share of its class against which G is computed


@dataclass(frozen=True, eq=False)
class Cloud:
    """Candidates for one class, as points in coverage space.

    Of many it has a sample, and all that no other beats in both counts.
    """

    target: str
    positives: np.ndarray
    negatives: np.ndarray
    rule: Callable[[int], Rule]  # of a point


@dataclass(frozen=True, eq=False)
class Step:
    rules: tuple[Rule, ...]


@dataclass(frozen=True, eq=False)
class Started(Step):
    decision: Decision
    measure: str  # one of `options.MEASURES`
    weights: np.ndarray  # of each row; 0 without a target, or if the expert's rules settle it
    cases: np.ndarray  # by class, what a row counts for in the search; 1 but for groups and costs


@dataclass(frozen=True, eq=False)
class BeamLevel(Step):
    """The beam's rules have each been refined by one more condition, for the `length`-th time.

    `candidates` stay in the beam, best first. A rule that is pure, or cannot lead to a better
    one than `best`, is refined no further and so is not among them.
    """

    target: str | None  # the class that a rule is sought for; None for any
    length: int
    searched: tuple[float, ...]  # weight of each class among the rows searched
    m: float  # of the m-estimate
    candidates: tuple[Candidate, ...]
    best: Candidate | None  # of any length so far, among those that pass the tests
    improved: bool  # whether `best` was found at this length
    n_candidates: int
    rejected: tuple[Rejection, ...]  # the first of those that would beat `best`, but fail a test
    n_rejected: int
    cloud: Cloud
    is_listed: bool = True  # else the table is too wide to go through all, and those four are empty


@dataclass(frozen=True, eq=False)
class RuleChosen(Step):
    """The search's best rule takes its rows away, or under weighted covering fades them."""

    chosen: Candidate
    added: bool  # False if it covers nothing new; then it only fades its rows again
    covered: np.ndarray  # the rows still in play that it matches
    changed: np.ndarray  # those of them that leave or fade
    factor: float  # what their weights are multiplied by; 0 if they leave
    weights: np.ndarray  # of each row afterwards
    remark: str = ""  # a sentence, if it is not simply the best that the search found


@dataclass(frozen=True, eq=False)
class Stopped(Step):
    """A covering has ended. The next class, if any, starts with the weights of `Started`."""

    target: str | None
    reason: str  # a sentence


@dataclass(frozen=True, eq=False)
class Sorted(Step):
    """Overlapping rules have been made a list, the most precise (by Laplace's estimate) first."""


@dataclass(frozen=True, eq=False)
class Revised(Step):
    """Pruning or tidying has changed a rule, or removed it (`after` is None)."""

    position: int  # of `before`, among the rules before this step
    before: Rule
    after: Rule | None
    reason: str  # a sentence
    rows: np.ndarray  # that one of the two matches and the other does not

    @property
    def dropped(self) -> tuple[Condition, ...]:
        return _only_in(self.before, self.after)

    @property
    def added(self) -> tuple[Condition, ...]:
        return _only_in(self.after, self.before)


@dataclass(frozen=True, eq=False)
class Added(Step):
    """A rule that no search found has been put last."""

    rule: Rule
    reason: str  # a sentence
    rows: np.ndarray  # that it matches


@dataclass(frozen=True, eq=False)
class ColumnTried(Step):
    """1R has made a rule for each value or interval of a column."""

    column: str
    branches: tuple[Rule, ...]  # with their counts
    right: float
    whole: float


@dataclass(frozen=True, eq=False)
class ColumnChosen(Step):
    column: str
    right: float
    whole: float


@dataclass(frozen=True, eq=False)
class Specialised(Step):
    """A rule has got the best of all conditions. Its candidates are those of a few columns."""

    searched: tuple[float, ...]  # weight of each class among the rows searched
    measure: str  # "precision" or "foil gain"
    parent: Candidate  # the rule before
    candidates: tuple[Candidate, ...]  # the chosen one first
    added: tuple[Condition, ...]  # the last condition of each
    n_candidates: int
    cloud: Cloud


@dataclass(frozen=True, eq=False)
class Split(Step):
    """RIPPER has dealt the rows that are left into two sets."""

    target: str
    growing: np.ndarray  # the weight of each row in the growing set
    pruning: np.ndarray


@dataclass(frozen=True, eq=False)
class Pruned(Step):
    """The grown rule's first condition, its first two and so on, scored on the pruning set."""

    searched: tuple[float, ...]  # weight of each class in the pruning set
    prefixes: tuple[Candidate, ...]
    length: int  # of the one that is kept


@dataclass(frozen=True, eq=False)
class Measured(Step):
    """The description length of the class's rules, were `rule` added."""

    rule: Rule
    rule_bits: float
    error_bits: float
    false_positives: float
    false_negatives: float
    shortest: float  # bits, of the class's rules at any time before


@dataclass(frozen=True, eq=False)
class Optimised(Step):
    """A rule, its replacement and its revision; the first with the fewest bits is kept."""

    number: int  # of the pass, from 1
    position: int
    variants: tuple[Candidate, ...]  # counted on the rows left to the rule; the scores are bits
    kept: int


@dataclass(frozen=True, eq=False)
class Finished(Step):
    model: RuleModel  # with the default rule and the final counts


def _only_in(rule: Rule | None, other: Rule | None) -> tuple[Condition, ...]:
    own, shared = (r.conditions if r else () for r in (rule, other))
    return tuple(c for c in own if isinstance(c, Condition) and c not in shared)
