"""What each stage of condensing says of given rows, such as held-out ones."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, repeat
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
        self._start = np.zeros(self._data.n_classes)
        self._points: dict[_Key, float] = {}
        self._terms: dict[_Key, _Term] = {}
        self._is_changed = np.ones(self._data.n_classes, dtype=bool)
        self._ceilings, self._rivals = np.full(n_rows, -np.inf), np.zeros(n_rows, dtype=np.int32)

    def follow(self, stage: ScoredRules) -> None:
        n_kept = len(self._covers)
        parts: Iterator[bytes | int] = chain(range(n_kept), map(np.ndarray.tobytes, stage.tests))
        slopes = chain(repeat(None, n_kept), stage.slopes, repeat(None))
        points: dict[_Key, float] = {}
        for key, amount in zip(zip(stage.labels.tolist(), parts, slopes), stage.points.tolist()):
            points[key] = points.get(key, 0.0) + amount
        for key, amount in (dict.fromkeys(self._points, 0.0) | points).items():
            if change := amount - self._points.get(key, 0.0):
                if key not in self._terms:
                    self._terms[key] = self._term(*key[1:])
                rows, values = self._terms[key] if key in points else self._terms.pop(key)
                self.totals[key[0]][rows] += change * values
                self._is_changed[key[0]] = True
        moved = np.flatnonzero(stage.start != self._start)
        self.totals[moved] += (stage.start - self._start)[moved, None]
        self._is_changed[moved], self._points, self._start = True, points, stage.start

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
