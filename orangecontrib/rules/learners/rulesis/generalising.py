"""The first half of simplification: from antibodies to candidate rules with few conditions."""

from collections.abc import Iterator

import numpy as np

from orangecontrib.rules.learners.rulesis.network import Network
from orangecontrib.rules.learners.rulesis.simplification_kernels import best_bound
from orangecontrib.rules.search.binned import UNKNOWN, Binned, make_test

P = dict(
    seeds=32,
    fade=0.4,
    m=(4.0, 16.0),
    grow=0,
    price=0.5,
    null=0.7,
    scale=1.0,
    part=1,
    rest=0.02,
    maxlen=10,
    drop=0.0,
    order=0,
)
Tests = tuple[int, ...]


class Generaliser:
    """Loosens the antibodies of one class, those first whose antigens have the fewest rules yet."""

    def __init__(self, network: Network, binned: Binned, sample: Binned, label: int) -> None:
        self.sample, self.codes = sample, binned.codes
        state = network.state
        rows = np.flatnonzero((state["weight"] > 0) & (sample.row_of >= 0))
        rows = rows[sample.y[sample.row_of[rows]] == label]
        rows = rows[np.lexsort((state["rank"][rows], sample.row_of[rows]))]
        self.places, self.founders = sample.row_of[rows], state["founder"][rows]
        self.ranks, self.weights = state["rank"][rows], state["weight"][rows]
        # Antibodies are numbered in the binned order, which does not depend on the table's.
        _, first, bodies = np.unique(self.founders, return_index=True, return_inverse=True)
        self.bodies = first[bodies]
        self.foreign = (sample.y != label).view(np.uint8)
        self.share = float(sample.w[sample.y == label].sum() / sample.w.sum())
        self.covers: dict[int, np.ndarray] = {}

    def candidates(self, n_seeds: int) -> Iterator[tuple[int, list[Tests]]]:
        """For each antibody in turn, its founder and the rules that it gives."""
        novelty, own = np.ones(self.sample.n_rows), self.foreign == 0
        for turn in range(n_seeds):
            need = self.weights * novelty[self.places]
            if novelty[own].max() < P["rest"]:
                return
            members = np.flatnonzero(
                self.bodies == np.bincount(self.bodies, need).round(9).argmax()
            )
            if P["part"]:
                fresh = novelty[self.places[members]]
                members = members[fresh >= fresh.max() * 0.9]
            if P["part"] == 2 and turn % 2:
                members = members[self.ranks[members].argsort()[: (len(members) + 1) // 2]]
            codes = self.sample.codes[:, self.places[members]]
            box = codes.min(axis=1), codes.max(axis=1)
            m = P["m"][turn % len(P["m"])]
            grown = self._grow(box, self.sample.w * np.where(own, novelty, 1), m)
            refined = self._refine(box, grown, m)
            found = [grown[:length] for length in range(1, len(grown) + 1)] + [refined]
            yield int(self.founders[members[0]]), [tests for tests in found if tests]
            novelty[self._rows(refined) if refined else self.places[members]] *= P["fade"]

    def _grow(self, box: tuple[np.ndarray, ...], w: np.ndarray, m) -> Tests:
        """Take over the antibody's bounds one at a time, each as wide as is best."""
        tests: Tests = ()
        while len(tests) < P["maxlen"]:
            rows = self._rows(tests)
            other, total = w[rows] @ self.foreign[rows], w[rows].sum()
            if not other:
                break
            test, _ = self._best(box, rows, w, max(1 - other / total, 1e-12), 0.0)
            if test is None:
                break
            tests += (test,)
        return tests

    def _refine(self, box: tuple[np.ndarray, ...], tests: Tests, m: float) -> Tests:
        """Drop or exchange each condition, the last first, in the light of the others."""
        w = self.sample.w
        for position in reversed(range(len(tests))):
            others = tests[:position] + tests[position + 1 :]
            test, _ = self._best(box, self._rows(others), w, self.share, m)
            tests = others if test is None else (*tests[:position], test, *tests[position + 1 :])
        return tests

    def _best(
        self, box: tuple[np.ndarray, ...], rows: np.ndarray, w: np.ndarray, base: float, m: float
    ) -> tuple[int | None, float]:
        data = self.sample
        column, kind, code, score = best_bound(
            data.codes, data.n_bins, data.categorical, *box, rows, self.foreign, w, base, m
        )
        if column < 0:
            return None, score
        return make_test(column, kind, *([] if kind == UNKNOWN else [code])), score

    def _rows(self, tests: Tests) -> np.ndarray:
        covered = np.ones(self.sample.n_rows, dtype=bool)
        for test in tests:
            if test not in self.covers:
                self.covers[test] = self.sample.cover([test])
            covered &= self.covers[test]
        return np.flatnonzero(covered)

    def tidy(self, tests: Tests) -> Tests | None:
        """Without conditions that exclude no row; None unless most of its rows are of the class."""
        rows = self._rows(tests)
        counts = np.bincount(self.sample.y[rows], self.sample.w[rows])
        if self.sample.w[rows] @ (1 - self.foreign[rows]) <= counts.max() * (1 - 1e-9):
            return None
        for test in tests:
            others = tuple(other for other in tests if other != test)
            if others and len(self._rows(others)) == len(rows):
                tests = others
        return tuple(sorted(set(tests)))
