"""The first half of simplification: from antibodies to candidate rules with few conditions."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.rulesis.simplification_kernels import best_bound
from orangecontrib.rules.search.binned import (
    COLUMN_SHIFT,
    MISSING,
    UNKNOWN,
    Binned,
    lookup_tables,
    make_test,
)
from orangecontrib.rules.search.ranking import is_wide, rank_costs

MAX_CONDITIONS = 10
FADING = 0.4  # what is left of a row's claim to a rule each time that it gets one
FADED = 0.02
M_ESTIMATES = (4.0, 16.0)  # in turn, for narrower and for broader candidates
KEPT_COVERS = 512
WIDE_COLUMNS = 100  # of a wide table: those that follow the class most closely

Tests = tuple[int, ...]
Candidate = tuple[int, Tests]  # a class and its tests
Candidates = dict[Candidate, np.ndarray]  # with the weight of each class that they match


@cache
def _passing_codes(test: int) -> np.ndarray:
    """For a test of column 0. There are about a thousand, and every fit asks for many."""
    return lookup_tables([test])[0]


class Generaliser:
    """Loosens the antibodies of one class, those first whose antigens have the fewest rules yet."""

    def __init__(self, data: Binned, founders: np.ndarray, label: int, idle: Progress) -> None:
        """`founders` names the antibody of each of the rows of `data`; `idle` allows a cancel."""
        self.data, self.label, self.founders, self.idle = data, label, founders, idle
        self.foreign = (data.y != label).view(np.uint8)
        self._cover = lru_cache(KEPT_COVERS)(self._find_cover)
        self._columns: np.ndarray | slice = slice(None)
        if is_wide(data):
            self._columns = rank_costs(data, data.w, label).argsort(kind="stable")[:WIDE_COLUMNS]

    def candidates(self, n_turns: int) -> Iterator[tuple[int, Candidates]]:
        """For each antibody in turn: its founder, and its rules with their class counts."""
        data, own = self.data, np.flatnonzero(self.foreign == 0)
        # Number antibodies in the binned order, so that ties do not depend on the table's.
        _, first, groups = np.unique(self.founders[own], return_index=True, return_inverse=True)
        antibodies, claims = first[groups], np.ones(data.n_rows)
        refinements: dict[Tests, Tests] = {}
        checked = cache(self._checked)
        for turn in range(n_turns):
            if claims[own].max() < FADED:
                return
            w = data.w * claims
            members = own[antibodies == np.bincount(antibodies, w[own]).round(9).argmax()]
            box = self._box(members, core=turn % 2 == 1)
            grown = self._grow(box, w)
            repeated = grown in refinements
            if not repeated:
                refinements[grown] = self._refine(box, grown, M_ESTIMATES[turn % len(M_ESTIMATES)])
            refined = refinements[grown]
            found = dict.fromkeys([*(grown[: n + 1] for n in range(len(grown))), refined])
            yield int(self.founders[members[0]]), dict(filter(None, map(checked, found)))
            # The rule need not cover the whole antibody, which must fade too. A rule that is
            # mostly wrong is no candidate, and serves no other row.
            served = np.append(self._rows(refined), members) if checked(refined) else members
            claims[served[self.foreign[served] == 0]] *= FADING**4 if repeated else FADING

    def _box(self, members: np.ndarray, core: bool) -> np.ndarray:
        """The antibody's least and greatest codes or, for its `core`, their quartiles.

        One stray antigen is enough to hide a good bound, and a large antibody has many.
        """
        codes = np.sort(self.data.codes[self._columns].take(members, axis=1), kind="stable")
        skipped = len(members) // 4 * core
        box = np.repeat([[0], [MISSING]], self.data.n_columns, axis=1).astype(np.int64)  # wildcards
        box[:, self._columns] = codes[:, skipped], codes[:, -1 - skipped]
        return box

    def _grow(self, box: np.ndarray, w: np.ndarray) -> Tests:
        """Take over the antibody's bounds one at a time, each as wide as is best."""
        tests: Tests = ()
        while len(tests) < MAX_CONDITIONS:
            rows = self._rows(tests)
            errors = w[rows] @ self.foreign[rows] / w[rows].sum()
            best = self._best(box, rows, w, max(1 - errors, 1e-12), 0.0) if errors else ()
            if not best and errors >= 0.5 - 1e-9:  # as in XOR, a bound may pay only with the next
                best = self._best(box, rows, w, 1.0, 1.0)
            if not best:
                break
            tests += best
        return tests

    def _refine(self, box: np.ndarray, tests: Tests, m: float) -> Tests:
        """Drop or exchange each condition, the last first, in the light of the others."""
        w = self.data.w
        share = 1 - w @ self.foreign / w.sum()
        for position in reversed(range(len(tests))):
            before, after = tests[:position], tests[position + 1 :]
            tests = before + self._best(box, self._rows(before + after), w, share, m) + after
        return tests

    def _best(
        self, box: np.ndarray, rows: np.ndarray, w: np.ndarray, base: float, m: float
    ) -> Tests:
        data = self.data
        self.idle(0)
        column, kind, code = best_bound(
            data.codes, data.n_bins, data.categorical, box, rows, self.foreign, w, float(base), m
        )
        return () if column < 0 else (make_test(column, kind, *[code] * (kind < UNKNOWN)),)

    def _checked(self, tests: Tests) -> tuple[Candidate, np.ndarray] | None:
        """Without conditions that exclude no row; None unless the class is the commonest."""
        rows = self._rows(tests)
        counts = np.bincount(self.data.y[rows], self.data.w[rows], self.data.n_classes)
        if not tests or counts[self.label] < counts.max():
            return None
        for test in tests:
            others = tuple(other for other in tests if other != test)
            if others and np.count_nonzero(self._cover(others)) == len(rows):
                tests = others
        return (self.label, tuple(sorted(set(tests)))), counts

    def _rows(self, tests: Tests) -> np.ndarray:
        return self._cover(tests).nonzero()[0]

    def _find_cover(self, tests: Tests) -> np.ndarray:
        if not tests:
            return np.ones(self.data.n_rows, dtype=bool)
        if len(tests) == 1:
            column, test = divmod(tests[0], 1 << COLUMN_SHIFT)
            return _passing_codes(test).take(self.data.codes[column])
        return self._cover(tests[:-1]) & self._cover(tests[-1:])
