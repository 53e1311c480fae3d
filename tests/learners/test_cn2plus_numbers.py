"""CN2+ on a numeric target: subgroups with an unusual mean."""

import itertools

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table

from orangecontrib.rules import CN2PlusLearner, Knowledge, RuleModel
from orangecontrib.rules.core.conditions import Op
from orangecontrib.rules.core.progress import Cancelled
from orangecontrib.rules.learners.cn2plus import means, numbers
from orangecontrib.rules.learners.cn2plus.rank_test import RankTest
from tests.learners.test_cn2plus_search import all_tests, g_statistic
from tests.tables import concept, table

NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "long tail": lambda rng, n: rng.lognormal(0, 2, n),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.04) * rng.exponential(size=n),
}


def with_numbers(columns, y, weights=None):
    data = table(columns, np.zeros(len(y)), weights=weights)
    domain = Domain(data.domain.attributes, ContinuousVariable("y"))
    return Table.from_numpy(domain, data.X, np.array(y, dtype=float), W=data.W)


def planted(n=600, seed=0, missing=0.0):
    """The mean is 10, but 16 for large red things and 6 for a low dose."""
    columns, _ = concept(n, seed, missing=missing)
    high = (columns["size"] > 5) & (columns["colour"][0] == 2)
    y = np.where(high, 16, np.where(columns["dose"] < 2, 6, 10))
    return with_numbers(columns, y + np.random.default_rng(seed).normal(size=n))


def learned(learner, data):
    """Without the refits for the range."""
    return learner.learn(learner.prepare(data))


def test_planted_subgroups_are_found():
    model, test = CN2PlusLearner()(planted()), planted(2000, seed=1)
    high, low = model.rules
    assert (set(high.columns), low.columns) == ({"size", "colour"}, ("dose",))
    assert [high.weight, low.weight, model.default.weight] == pytest.approx([16, 6, 10], abs=0.3)
    assert np.sqrt(np.mean((model(test) - test.Y) ** 2)) < 1.2
    again = RuleModel.from_text(model.to_text(), test.domain)
    np.testing.assert_array_equal(again(test), model(test))


@pytest.mark.parametrize("measure", ["m-estimate", "wracc"])
def test_every_combination_gives_the_means_of_its_rows(measure):
    data = planted(missing=0.05)
    for ordered, weighted, prune in itertools.product([True, False], repeat=3):
        choices = {"ordered": ordered, "weighted": weighted, "prune": prune, "min_coverage": 15}
        model = learned(CN2PlusLearner(measure=measure, max_length=2, **choices), data)
        in_play = np.ones(len(data), dtype=bool)
        assert len(model.rules) > 1 and model.rules.lengths.max() <= 2
        for rule, met in zip(model.rules, model.matches(data).T):
            assert rule.counts[0] == (met & in_play).sum() >= 15
            assert rule.weight == pytest.approx(data.Y[met & in_play].mean(), abs=0.01)
            in_play &= ~(met & ordered)


def test_the_first_subgroup_is_as_unusual_as_that_with_the_best_wracc():
    data = planted(200, missing=0.05)
    for target, sign in ("higher", 1), ("lower", -1):
        learner = CN2PlusLearner.preset("Subgroups", target=target, max_length=1)
        model, excess = learned(learner, data), sign * (data.Y - data.Y.mean())
        assert (sign * (model.rules.weights - data.Y.mean()) > 0).all()
        best, found = max(all_tests(data), key=excess.__rmatmul__), model.matches(data)[:, 0]
        # The search on ranks may propose another rule, which wins only if its mean stands out more.
        assert (found @ excess) ** 2 / found.sum() >= (best @ excess) ** 2 / best.sum() - 1e-9


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("preset", ["Concise", "Subgroups"])
def test_noise_seldom_gives_a_rule(noise, preset):
    n_with_rules = 0
    for seed in range(30):
        rng, n = np.random.default_rng(seed), (60, 300, 1000)[seed % 3]
        columns = {f"x{i}": x for i, x in enumerate(rng.normal(size=(10, n)))}
        data = with_numbers(columns, NOISES[noise](rng, n))
        n_with_rules += bool(learned(CN2PlusLearner.preset(preset), data).rules)
    assert n_with_rules <= 2


def test_with_two_values_the_rank_test_is_the_likelihood_ratio():
    y, inside = np.arange(200) < 40, (np.arange(200) >= 20) & (np.arange(200) < 50)
    test = RankTest(y.astype(float), np.ones(200))
    part, whole = test.histogram(inside * 1.0), test.histogram(np.ones(200))
    by_hand = g_statistic(20, 30, 0.2) + g_statistic(20, 170, 0.2)
    assert 2 * test.evidence(part, whole, 1) == pytest.approx(by_hand, rel=0.01)
    assert test.evidence(part, whole, 0) == 0


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, 1e15), (-1, 0)])
def test_the_unit_and_the_order_of_rows_change_no_condition(scale, shift):
    data = planted()
    moved = Table.from_numpy(data.domain, data.X[::-1], data.Y[::-1] * scale + shift)
    first, second = (
        [r.conditions for r in learned(CN2PlusLearner(), d).rules] for d in (data, moved)
    )
    assert first == second != []


def test_small_constant_and_featureless_tables():
    columns, _ = concept(50)
    for data in with_numbers(columns, np.full(50, 7)), with_numbers({}, [6, 8]), planted()[:1]:
        model = CN2PlusLearner()(data)
        assert not model.rules and model(data) == pytest.approx(data.Y.mean(), abs=0.01)
    described = CN2PlusLearner()(with_numbers({"x": [1, 2, 3, 4, 5, 6]}, [1, 1, 1, 5, 5, 5]))
    assert {described.rules[0].weight, described.default.weight} == {1, 5}


def test_limits_and_knowledge():
    data = planted()
    assert len(learned(CN2PlusLearner(max_rules=1), data).rules) == 1
    assert len(learned(CN2PlusLearner(max_columns=1), data).rules.columns) == 1
    text = "IF spare > 9 THEN y = 3\nNEVER USE colour\nHIGHER dose FAVOURS lower"
    model = learned(CN2PlusLearner(knowledge=Knowledge.from_text(text, data.domain)), data)
    kept, *others = model.rules
    assert kept.expert and kept.weight == pytest.approx(data.Y[data.X[:, 2] > 9].mean(), abs=0.01)
    assert others and "colour" not in model.rules.columns
    for rule in others:
        is_high = rule.weight > data.Y.mean()
        assert all((c.op == Op.LE) == is_high for c in rule.conditions if c.column == "dose")


def test_a_large_table_is_searched_by_sample_and_counted_whole(monkeypatch):
    monkeypatch.setattr(numbers, "SAMPLE_ROWS", 500)
    model = learned(CN2PlusLearner(), planted(3000))
    assert len(model.rules) == 2 and model.training_counts.sum() == 3000


@pytest.mark.parametrize(
    ("preset", "changes", "cause"),
    [
        ("RIPPER", {}, "RIPPER learns classes"),
        ("Classic CN2", {}, "entropy compares classes"),
        ("Subgroups", {"target": "yes"}, "'lower', 'higher'"),
        ("Subgroups", {"min_lift": 2}, "min_lift"),
    ],
)
def test_what_needs_classes_says_so(preset, changes, cause):
    with pytest.raises(ValueError, match=cause):
        CN2PlusLearner.preset(preset, **changes)(planted(50))


def test_it_can_be_cancelled():
    def cancel(fraction, *_):
        if 0 < fraction < 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        CN2PlusLearner()(planted(), cancel)


@pytest.mark.parametrize("shape", ["step", "middle", "category"])
def test_a_very_wide_table_is_searched_in_its_leading_columns(shape, monkeypatch):
    rng = np.random.default_rng(0)
    columns = {f"x{number}": rng.normal(size=200) for number in range(400)}
    x, kind = columns["x77"], rng.integers(3, size=200)
    inside = {"step": x > 0.5, "middle": abs(x) < 0.6, "category": kind == 1}[shape]
    columns["kind"] = kind, ("a", "b", "c")
    data = with_numbers(columns, 5 * inside + rng.normal(size=200))
    learner = CN2PlusLearner(max_rules=1)
    rules = learner(data).rules
    assert rules.columns == (("kind",) if shape == "category" else ("x77",))
    monkeypatch.setattr(means, "LEADING_COLUMNS", 5)
    assert learner(data).rules == rules
