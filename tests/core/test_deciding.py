"""The matcher and the four ways of deciding, against row-by-row versions."""

import math
import operator
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.rules import RuleModel
from orangecontrib.rules.core import matcher
from orangecontrib.rules.core.conditions import AnyOf, Condition, Op, simplify
from orangecontrib.rules.core.decision import BY_DEFAULT, BY_SHARES, Decision
from orangecontrib.rules.core.rules import Rule
from tests.tables import COLOURS, table

CLASSES = ("a", "b", "c")
COMPARISONS = {
    Op.LE: operator.le,
    Op.LT: operator.lt,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
}
_rng = np.random.default_rng(0)
_values = [np.nan, 0, 1, 2]
DATA = table(
    {
        "x": _rng.choice([*_values, 1.5, -3], 150),
        "z": _rng.choice(_values, 150),
        "colour": (_rng.choice(_values, 150), COLOURS),
    },
    _rng.integers(3, size=150),
    CLASSES,
)

numeric = st.builds(
    Condition,
    st.sampled_from("xz"),
    st.sampled_from(list(COMPARISONS)),
    st.sampled_from([0.0, 1.0, 1.7]),
)
subsets = st.sets(st.sampled_from(COLOURS), min_size=1).map(lambda names: tuple(sorted(names)))
categorical = st.builds(Condition, st.just("colour"), st.sampled_from([Op.IN, Op.NOT_IN]), subsets)
unknown = st.builds(
    Condition, st.sampled_from(["x", "colour"]), st.sampled_from([Op.MISSING, Op.KNOWN])
)
conditions = numeric | categorical | unknown


def tuples(elements, **sizes):
    return st.lists(elements, **sizes).map(tuple)


terms = conditions | st.builds(
    AnyOf, tuples(tuples(conditions, min_size=1, max_size=2), max_size=3)
)
counts = tuples(st.sampled_from([0.0, 1.0, 4.0]), min_size=3, max_size=3).filter(any)
rules = st.builds(
    Rule,
    tuples(terms, max_size=3),
    st.sampled_from(CLASSES),
    counts,
    st.sampled_from([0.1, 0.2, 0.3]),
)


def meets(term, row):
    if isinstance(term, AnyOf):
        return any(all(meets(part, row) for part in choice) for choice in term.alternatives)
    value = row[DATA.domain.index(term.column)]
    if math.isnan(value) or term.op in (Op.MISSING, Op.KNOWN):
        return math.isnan(value) == (term.op == Op.MISSING)
    if term.op in COMPARISONS:
        return COMPARISONS[term.op](value, term.value)
    return (COLOURS[int(value)] in term.value) == (term.op == Op.IN)


def distance(rule, row):
    def gap(term):
        if meets(term, row):
            return 0
        if (
            isinstance(term, AnyOf)
            or term.column != "x"
            or term.op not in COMPARISONS.keys() - {Op.NE}
        ):
            return 1
        return 1 if math.isnan(row[0]) else min(abs(row[0] - term.value) / 4, 1)

    return sum(map(gap, rule.conditions))


def naive_probabilities(model, row):
    def shares(rule):
        return (np.array(rule.counts) + 0.5) / (sum(rule.counts) + 1.5)

    def precision(rule):
        return shares(rule)[CLASSES.index(rule.target)]

    matching = [rule for rule in model.rules if all(meets(t, row) for t in rule.conditions)]
    used = set(model.rules.columns)
    blank = used and all(math.isnan(row[DATA.domain.index(name)]) for name in used)
    if blank and not any(set(rule.columns) == used for rule in matching):
        return np.array(model.prior) / sum(model.prior)
    if model.decision == Decision.NEAREST and model.rules and not matching:
        nearest = min(model.rules, key=lambda r: (round(distance(r, row), 9), -precision(r)))
        return (shares(nearest) + 1 / 3) / 2
    matching = matching or [model.default]
    if model.decision == Decision.VOTE:
        totals = sum(rule.weight * (np.array(rule.counts) + 0.5) for rule in matching)
    elif model.decision == Decision.POINTS:
        points = sum(rule.weight * (np.array(CLASSES) == rule.target) for rule in matching)
        totals = np.exp(points + model.start)
    else:
        totals = shares(
            matching[0] if model.decision != Decision.NEAREST else max(matching, key=precision)
        )
    return totals / totals.sum()


def model_of(listed, decision):
    default = Rule((), "b", (1.0, 2.0, 0.0))
    settings = {"prior": (1, 2, 5), "smoothing": [0.5] * 3, "scales": {"x": 4.0}}
    start = (0, 0.3, 0.1) if decision == Decision.POINTS else ()
    return RuleModel(DATA.domain, listed, default, decision, start=start, **settings)


@pytest.mark.parametrize("decision", Decision)
@given(st.lists(rules, max_size=6))
def test_probabilities_equal_the_naive_ones(decision, listed):
    model = model_of(listed, decision)
    expected = [naive_probabilities(model, row) for row in DATA.X]
    np.testing.assert_allclose(model(DATA, model.Probs), expected)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model))(DATA, model.Probs), expected)


@given(st.lists(rules, max_size=6))
def test_first_match_counts_the_rows_that_each_rule_decides(listed):
    model = model_of(listed, Decision.FIRST_MATCH)
    deciding, expected = model.decide(DATA).rule, np.zeros((len(listed) + 1, 3))
    counted = deciding != BY_SHARES
    np.add.at(expected, (deciding[counted], DATA.Y[counted].astype(int)), 1)
    np.testing.assert_array_equal(model.count(DATA), expected)


@given(tuples(conditions, max_size=6))
def test_simplifying_keeps_the_meaning(conjunction):
    short = simplify(conjunction, DATA.domain)
    assert len(short) <= len(conjunction)
    for row in DATA.X:
        assert all(meets(t, row) for t in short) == all(meets(t, row) for t in conjunction)


@pytest.mark.parametrize("decision", Decision)
def test_blocks_and_layouts_change_nothing(decision, monkeypatch):
    listed = [Rule((Condition("x", Op.GT, t),), "a", (3.0, 1.0, t)) for t in (0.0, 1.0)]
    model = model_of(listed, decision)
    expected, counts = model(DATA, model.Probs), model.count(DATA)
    monkeypatch.setattr(matcher, "MAX_BLOCK_ROWS", 64)
    monkeypatch.setattr(matcher, "PART_WORDS", 1)
    np.testing.assert_array_equal(model.count(DATA), counts)
    for X in np.array(DATA.X), np.asfortranarray(DATA.X), DATA.X.astype("f"), sp.csc_matrix(DATA.X):
        np.testing.assert_array_equal(model(X, model.Probs), expected)


def test_points_tie_whatever_their_rounding():
    text = "DECIDE BY points\nIF TRUE THEN b (0.1 points)\nIF TRUE THEN b (0.2 points)\n"
    model = RuleModel.from_text(text + "IF TRUE THEN a (0.3 points)\nELSE c", DATA.domain)
    values, probabilities = model(DATA, model.ValueProbs)
    assert (values == 0).all()
    assert (probabilities.argmax(axis=1) == 0).all()


def test_a_rule_for_a_blank_row_is_obeyed():
    model = RuleModel.from_text("IF x is missing THEN a\nELSE b", DATA.domain)
    assert model.decide(np.array([[np.nan] * 3, [1, 1, 1]])).rule.tolist() == [0, BY_DEFAULT]


def test_an_array_of_another_width_is_refused():
    with pytest.raises(ValueError, match="3 columns, not 2"):
        model_of([], Decision.VOTE)(np.zeros((1, 2)))


def test_sparse_categories_match_by_name():
    model = RuleModel.from_text("IF colour = blue AND x > 0 THEN a\nELSE b", DATA.domain)
    columns = {"colour": (2 - DATA.X[:, 2], COLOURS[::-1]), "x": DATA.X[:, 0]}
    turned = table(columns, DATA.Y, CLASSES).to_sparse()
    np.testing.assert_array_equal(model(turned), model(DATA))


def test_a_newer_pickle_is_refused():
    state = model_of([], Decision.VOTE).__getstate__() | {"version": 99}
    with pytest.raises(ValueError, match="newer"):
        RuleModel.__new__(RuleModel).__setstate__(state)
