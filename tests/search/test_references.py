"""The kernels that match binned rows, and that scan for a best test, against one reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.rules.core.bits import unpack_rows
from orangecontrib.rules.learners.cn2plus.kernels import list_tests
from orangecontrib.rules.learners.ensemble.points_kernels import best_test
from orangecontrib.rules.learners.rulesis.layout import BoundRows, BoundSpace
from orangecontrib.rules.learners.rulesis.simplification_kernels import best_bound, narrow
from orangecontrib.rules.search import condition_kernels, tree_kernels
from orangecontrib.rules.search.binned import make_test, split_test
from orangecontrib.rules.search.layout import (
    ABOVE,
    AMONG,
    AT_MOST,
    KNOWN,
    MISSING,
    NO_TEST,
    NOT_AMONG,
    UNKNOWN,
)
from orangecontrib.rules.search.objective_kernels import newton_gain

N_BINS = 9


def reference(test, codes):
    _, kind, bins = split_test(test)
    known, listed, first = codes != MISSING, np.isin(codes, bins), (*bins, 0)[0]
    return {
        AT_MOST: known & (codes <= first),
        ABOVE: known & (codes > first),
        AMONG: known & listed,
        NOT_AMONG: known & ~listed,
        UNKNOWN: ~known,
        KNOWN: known,
    }[kind]


def column(seed):
    """Codes, a class of two, and the rows that pass each test of a numeric column."""
    rng = np.random.default_rng(seed)
    codes = np.where(rng.random(128) < 0.1, MISSING, rng.integers(N_BINS, size=128)).astype(
        np.uint8
    )
    tests = [make_test(0, kind, code) for kind in (AT_MOST, ABOVE) for code in range(N_BINS - 1)]
    tests += [make_test(0, UNKNOWN), make_test(0, KNOWN)]
    y = rng.random(128) < 0.2 + codes % 7 / 10
    return codes, y, {test: reference(test, codes) for test in tests}


@given(st.integers(0, 5), st.lists(st.integers(0, 253), min_size=1, max_size=4, unique=True))
def test_matching(kind, bins):
    test = make_test(0, kind, *(bins if kind in (AMONG, NOT_AMONG) else bins[: kind < AMONG]))
    codes = np.arange(256, dtype=np.uint8)[None].copy()
    expected = reference(test, codes[0])
    assert [condition_kernels.passes(test, code) for code in range(256)] == expected.tolist()
    misses, bits = np.zeros(256, dtype=np.int8), np.empty(4, dtype=np.uint64)
    condition_kernels.count_misses(codes, test, 1, misses)
    assert ((misses == 0) == expected).all()
    condition_kernels.cover(codes, np.array([test]), 1, (misses, misses.view(np.uint64)), bits)
    assert (unpack_rows(bits, 256) == expected).all()
    table = BoundRows(codes, misses, np.empty(256, dtype=np.uint32))
    rows = table.rows[: narrow(np.array([test, NO_TEST]), table)]
    assert rows.tolist() == np.flatnonzero(expected).tolist()


@pytest.mark.parametrize("seed", range(5))
class TestScans:
    def test_cn2_lists_every_test_with_its_counts(self, seed):
        codes, y, covers = column(seed)
        hits, totals = (np.bincount(np.minimum(codes, N_BINS), w) for w in (1.0 * y, np.ones(128)))
        tests, sums = np.empty(600, dtype=np.int64), np.empty((2, 600))
        n = list_tests(hits, totals, 0, N_BINS, -1, tests, sums)
        found = dict(zip(tests[:n].tolist(), sums.T.tolist()))
        assert found == {test: [y[rows].sum(), rows.sum()] for test, rows in covers.items()}

    def test_the_trees_threshold_has_the_least_entropy(self, seed):
        codes, y, covers = column(seed)
        xlogx = np.arange(256) * np.log2(np.maximum(np.arange(256), 1))
        histogram = np.zeros((256, 2), dtype=np.int32)
        np.add.at(histogram, (codes, y.astype(int)), 1)
        sides = np.tile(histogram[:N_BINS].sum(axis=0), (2, 1))
        found = tree_kernels.best_threshold(histogram, np.arange(256), N_BINS, sides, 2, 1, xlogx)
        entropy = [
            xlogx[r.sum()] - xlogx[y[r].sum()] - xlogx[(~y[r]).sum()] for r in covers.values()
        ]
        both = np.add(entropy[: N_BINS - 1], entropy[N_BINS - 1 : -2])
        assert (found[0], found[2]) == (pytest.approx(both.min()), both.argmin())

    def test_the_ensembles_test_has_the_best_gain(self, seed):
        codes, y, covers = column(seed)
        terms, sums = (
            np.column_stack([y - 0.4, np.full(128, 0.24), np.ones((128, 2))]),
            np.zeros((256, 4)),
        )
        np.add.at(sums, codes, terms)
        rest = *terms.sum(axis=0)[:2], 0.3
        gains = {t: newton_gain(*terms[rows].sum(axis=0)[:2], *rest) for t, rows in covers.items()}
        gain, test = best_test(sums, N_BINS, False, 3, (*rest, 0.0), (*terms.sum(axis=0),), 0.0)
        assert gain == pytest.approx(gains[test]) and gain == pytest.approx(max(gains.values()))

    def test_an_antibodys_bound_has_the_best_m_estimate(self, seed):
        codes, y, covers = column(seed)
        table = BoundRows(codes[None].copy(), np.empty(128, np.int8), np.empty(128, np.uint32))
        facts = np.array([N_BINS], np.int32), np.array([False]), (~y).view(np.uint8)
        space, box = BoundSpace.of(*facts), np.array([[5], [6]])
        bound, _ = best_bound(
            narrow(np.array([NO_TEST]), table), table, space, box, np.ones(128), 0.5, 4.0
        )
        allowed = (test for test in covers if reference(test, box.ravel()).all())
        scores = {test: (y[covers[test]].sum() + 2) / (covers[test].sum() + 4) for test in allowed}
        assert scores[bound] == pytest.approx(max(scores.values()))
