import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.rules import Knowledge, RuleModel
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.search import layout as kinds
from orangecontrib.rules.search import screening
from orangecontrib.rules.search.binned import make_test
from orangecontrib.rules.search.binning import bin_table
from tests.tables import concept, concept_table, table


@given(st.integers(0, 100), st.sampled_from([20, 700]))
def test_a_test_covers_the_rows_that_its_condition_matches(seed, n):
    data, rng = concept_table(n, seed, noise=0.2, missing=0.1), np.random.default_rng(seed)
    binned = bin_table(data)
    for column, n_bins in enumerate(binned.n_bins):
        pair = (kinds.AMONG, kinds.NOT_AMONG) if binned.categorical[column] else (0, 1)
        tests = [make_test(column, kind, rng.integers(n_bins - 1)) for kind in pair]
        for test in *tests, make_test(column, kinds.UNKNOWN), make_test(column, kinds.KNOWN):
            model = RuleModel(data.domain, [Rule(binned.conditions([test]), "no")], Rule((), "no"))
            assert (model.matches(data)[:, 0] == binned.cover([test])[binned.row_of]).all()


@pytest.mark.parametrize("n_close", [0, 4, 200])
@pytest.mark.parametrize("base", [1.0, -1e15, 0.0])
def test_each_distinct_value_has_its_bin_however_close_or_extreme(base, n_close):
    rng, largest = np.random.default_rng(0), np.finfo(float).max
    close = base + np.spacing(base) * np.arange(n_close)
    odd = [np.nan, np.inf, -np.inf, largest, -largest, 0.0, -0.0] * 2
    x = rng.permutation(np.r_[close, odd, rng.integers(-9, 9, 300)])
    data = table({"x": np.zeros(len(x))}, rng.integers(2, size=len(x)))
    with data.unlocked():
        data.X[:, 0] = x
    binned, distinct = bin_table(data), np.unique(x[~np.isnan(x)])
    expected = np.where(np.isnan(x), kinds.MISSING, distinct.searchsorted(x))
    np.testing.assert_array_equal(binned.codes[0, binned.row_of], expected)
    np.testing.assert_array_equal(binned.edges[0, : binned.n_bins[0]].T, [distinct] * 2)


def test_the_order_of_rows_does_not_matter():
    data = concept_table(600, noise=0.2, missing=0.1)
    first, second = bin_table(data), bin_table(data[::-1])
    np.testing.assert_array_equal(first.codes, second.codes)
    np.testing.assert_array_equal(first.y, second.y)


def test_a_clean_boundary_is_kept_exactly_among_many_values():
    x = np.arange(10_000)
    binned = bin_table(table({"x": x}, x >= 9_997))
    assert 9_996.5 in [binned.threshold(0, code) for code in range(binned.n_bins[0] - 1)]


def test_bins_do_not_follow_chance_runs_of_labels():
    rng, x = np.random.default_rng(0), np.arange(500)
    first, second = (bin_table(table({"x": x}, rng.integers(2, size=500))) for _ in range(2))
    np.testing.assert_array_equal(first.edges, second.edges)


def test_rare_categories_share_a_bin():
    codes = np.r_[np.arange(300).repeat(6), np.arange(254).repeat(2)]
    y = np.arange(len(codes)) % 2
    binned = bin_table(table({"c": (codes, tuple(f"v{i:03}" for i in range(300)))}, y))
    assert binned.n_bins[0] == 255
    assert binned.categories[0][-1] == tuple(f"v{i}" for i in range(254, 300))


def test_expert_cuts_are_the_only_thresholds():
    binned = bin_table(concept_table(), Knowledge(cuts={"size": (-5, 3, 7, 99)}, never=("dose",)))
    assert [binned.variable(c).name for c in range(binned.n_columns)] == ["size", "spare", "colour"]
    assert [binned.threshold(0, code) for code in range(binned.n_bins[0] - 1)] == [3, 7]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_table_too_large_keeps_its_most_telling_columns(sparse, monkeypatch):
    monkeypatch.setattr(screening, "MAX_CELLS", 600)
    monkeypatch.setattr(screening, "MIN_COLUMNS", 1)
    columns, y = concept()
    data = table({"flat": np.ones(300), **columns}, y)
    binned = bin_table(data.to_sparse() if sparse else data)
    assert [binned.variable(c).name for c in range(2)] == ["size", "colour"]
    assert "2 of 5 columns" in binned.notes[0].text
