"""Large rule sets, whose matching takes other turns than that of a few rules."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.rules import RuleModel
from orangecontrib.rules.core.conditions import AnyOf, Condition, Op
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.progress import Cancelled, Progress
from orangecontrib.rules.core.rules import Rule
from tests.core.test_deciding import CLASSES, COMPARISONS
from tests.tables import table

NAMES = tuple(f"v{code:02}" for code in range(40))
NUMBERS = [0.0, -0.0, 1.0, math.nextafter(1, 2), 5e-324, 1e308, *np.linspace(-3, 3, 41).tolist()]
DOMAIN = table(
    {"x": [0], "z": [0], "few": ([0], NAMES[:3]), "many": ([0], NAMES)}, [0], CLASSES
).domain


def random_rows(random, n_rows):
    numbers = random.choice([*NUMBERS, np.inf, -np.inf], (n_rows, 2))
    codes = random.integers(-1, [5, 42], (n_rows, 2))  # some are in no category
    X = np.hstack([numbers, codes])
    X[random.random(X.shape) < 0.15] = np.nan
    return X


def random_term(random):
    variable = DOMAIN.attributes[random.integers(4)]
    kind = random.random()
    if kind < 0.03:
        return AnyOf(tuple((random_term(random),) for _ in range(random.integers(3))))
    if kind < 0.1:
        return Condition(variable.name, (Op.MISSING, Op.KNOWN)[random.integers(2)])
    if variable.is_discrete:
        listed = tuple(name for name in (*variable.values, "other") if random.random() < 0.5)
        return Condition(variable.name, (Op.IN, Op.NOT_IN)[random.integers(2)], listed)
    thresholds = NUMBERS if variable.name == "x" else NUMBERS[:3]
    return Condition(
        variable.name, list(COMPARISONS)[random.integers(6)], float(random.choice(thresholds))
    )


def random_model(random, n_rules):
    rules = [
        Rule(
            tuple(random_term(random) for _ in range(random.integers(8))),
            "a",
            tuple(random.random(3)),
            random.random(),
        )
        for _ in range(n_rules)
    ]
    return RuleModel(DOMAIN, rules, Rule((), "b"), Decision.VOTE)


def meets(term, X):
    if isinstance(term, AnyOf):
        return np.any(
            [np.zeros(len(X)), *(meets(part, X) for (part,) in term.alternatives)], axis=0
        )
    values = X[:, DOMAIN.index(term.column)]
    if term.op in (Op.MISSING, Op.KNOWN):
        return np.isnan(values) == (term.op == Op.MISSING)
    if term.op in COMPARISONS:
        return COMPARISONS[term.op](values, term.value) & ~np.isnan(values)
    names = DOMAIN[term.column].values
    return np.isin(values, [names.index(name) for name in term.categories(names)])


# Every width of strip, alone and with an overlapping second, and several blocks.
@pytest.mark.parametrize(
    "n_rows", [1, 64, 65, 130, 256, 400, 512, 700, 1024, 1500, 2048, 2049, 40_000]
)
@pytest.mark.parametrize("layout", [np.array, sp.csr_matrix])
def test_matches_and_votes_equal_the_naive_ones_to_the_last_bit(n_rows, layout):
    random = np.random.default_rng(n_rows)
    model, X = random_model(random, 300), random_rows(random, n_rows)
    matcher = model.decider.matcher
    counted = ~np.isnan(X).all(axis=1) | (not matcher.sets_blanks_aside)
    expected = np.array(
        [np.all([counted, *(meets(t, X) for t in rule.conditions)], axis=0) for rule in model.rules]
    )
    np.testing.assert_array_equal(model.matches(layout(X)), expected.T)

    votes, totals = np.zeros((2, n_rows, 3))
    for rows, scores in zip(expected, model.decider.scores):
        votes[rows] += scores
    for block in matcher.blocks(layout(X), with_rules=False):
        found = matcher.add_scores(block, model.decider.scores, totals[block.rows])
        np.testing.assert_array_equal(block.unpack(found), expected[:, block.rows].any(axis=0))
    np.testing.assert_array_equal(totals, votes)


def test_a_large_model_can_be_cancelled_after_a_few_rows():
    random, shares = np.random.default_rng(0), []
    model = random_model(random, 100)
    model = model.replace(rules=model.rules.take(np.arange(50_000) % 100))

    def cancel(share, *_):
        shares.append(share)
        if share:
            raise Cancelled

    with pytest.raises(Cancelled):
        model.decide(random_rows(random, 100_000), Progress(cancel))
    assert shares[-1] < 0.05
