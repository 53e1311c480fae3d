"""What each stage of condensing says of given rows, such as held-out ones."""

from collections import defaultdict
from functools import cache
from operator import is_
from typing import NamedTuple

import numpy as np

from orangecontrib.rules.learners.ensemble.condensing import ScoredRules
from orangecontrib.rules.learners.ensemble.slopes import BinnedSlope
from orangecontrib.rules.learners.ensemble.training import HeldOut, TrainingRows
from orangecontrib.rules.search.condition_kernels import count_misses
from orangecontrib.rules.search.layout import COLUMN_SHIFT
from orangecontrib.rules.search.objective_kernels import assess

# A rule's class, its tests as bytes or the number of an expert's rule, and its slope.
type _Key = tuple[int, bytes | int, BinnedSlope | None]


class _Term(NamedTuple):
    rows: np.ndarray | slice  # those that it matches
    values: np.ndarray | float  # in those


class StageTotals:
    """`totals` (classes, rows) has the points under the stage that it last followed.

    It adds only what has changed since then, and reads only the columns that rules test.
    """

    def __init__(self, training: TrainingRows, rows: HeldOut) -> None:
        self._data, self._rows, n_rows = training.sample, rows, len(rows.y)
        self._covers = rows.covers & (training.kept_labels >= 0)[:, None]
        self._codes = cache(lambda column: rows.codes(np.array([column])))
        self.totals = np.zeros((self._data.n_classes, n_rows))
        start, points = np.zeros(self._data.n_classes), np.zeros(len(self._covers))
        self._stage = ScoredRules(start, training.kept_labels, points, [])
        self._terms: dict[tuple[bytes | int, BinnedSlope | None], _Term] = {}
        self._is_changed = np.ones(self._data.n_classes, dtype=bool)
        self._ceilings, self._rivals = np.full(n_rows, -np.inf), np.zeros(n_rows, dtype=np.int32)

    def follow(self, stage: ScoredRules) -> None:
        n_kept, before = len(self._covers), self._stage
        n_same = n_kept + _count_same_rules(before, stage, n_kept)
        changes: defaultdict[_Key, float] = defaultdict(float)
        steps = stage.points[:n_same] - before.points[:n_same]
        for rule in np.flatnonzero(steps).tolist():
            changes[_key(stage, rule, n_kept)] += steps.item(rule)
        for model, sign in (before, -1), (stage, 1):
            for rule in range(n_same, len(model.points)):
                changes[_key(model, rule, n_kept)] += sign * model.points.item(rule)
        for (label, tests, slope), change in changes.items():
            if (tests, slope) not in self._terms:
                self._terms[tests, slope] = self._term(tests, slope)
            rows, values = self._terms[tests, slope]
            self.totals[label][rows] += change * values
            self._is_changed[label] = True
        for label in np.flatnonzero(stage.start != before.start).tolist():
            self.totals[label] += stage.start[label] - before.start[label]
            self._is_changed[label] = True
        if n_same < len(before.points):  # forget the rows of rules that are gone
            present = {_key(stage, rule, n_kept)[1:] for rule in range(len(stage.points))}
            self._terms = {key: term for key, term in self._terms.items() if key in present}
        self._stage = stage

    def right(self) -> float:
        """The weight of the rows whose own class leads."""
        changed, self._is_changed[:] = np.flatnonzero(self._is_changed), False
        y, w = self._rows.y, self._rows.w
        return assess(self.totals, y, w, self._ceilings, self._rivals, changed)

    def _term(self, tests: bytes | int, slope: BinnedSlope | None) -> _Term:
        if isinstance(tests, int):
            return _Term(np.flatnonzero(self._covers[tests]), 1.0)
        misses = np.zeros(len(self._rows.y), dtype=np.int8)
        for test in np.frombuffer(tests, dtype=np.int64).tolist():
            column, on_first_column = divmod(test, 1 << COLUMN_SHIFT)
            count_misses(self._codes(column), on_first_column, 1, misses)
        if slope is None:
            return _Term(np.flatnonzero(misses == 0), 1.0)
        values = slope.values(self._data, self._codes(slope.column)[0])
        return _Term(slice(None), values * (misses == 0))


def _key(stage: ScoredRules, rule: int, n_kept: int) -> _Key:
    if (learned := rule - n_kept) < 0:
        return stage.labels.item(rule), rule, None
    slope = stage.slopes[learned] if stage.slopes else None
    return stage.labels.item(rule), stage.tests[learned].tobytes(), slope


def _count_same_rules(first: ScoredRules, second: ScoredRules, n_kept: int) -> int:
    """The learned ones with which both begin. With hundreds of rules, this is nearly all."""
    n = min(len(first.tests), len(second.tests))
    is_same = np.fromiter(map(is_, first.tests, second.tests), bool, n)
    is_same &= first.labels[n_kept:][:n] == second.labels[n_kept:][:n]
    if second.slopes:
        is_same &= np.fromiter(map(is_, first.slopes, second.slopes), bool, n)
    return n if is_same.all() else int(is_same.argmin())
