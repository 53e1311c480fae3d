import numpy as np
import pytest
from Orange.data import Domain, Table
from Orange.preprocess import Normalize

from orangecontrib.rules import CN2PlusLearner, RuleModel
from orangecontrib.rules.core import matcher
from orangecontrib.rules.core.conditions import Op, leaves
from orangecontrib.rules.core.decision import BY_SHARES, Decision
from orangecontrib.rules.core.explanation.cases import Cases, Check, Part
from orangecontrib.rules.core.explanation.explaining import COLUMNS, MOST_LISTED
from tests.interop.models import GRID, make_domain, random_model, random_rows
from tests.tables import COLOURS, concept_table, table

DOMAIN = make_domain()
NAN = np.nan
LIST = """
IF size > 6 THEN yes
IF colour = red AND 3 < dose <= 9 THEN yes
IF dose > 1 THEN no
ELSE no
"""
POINTS = """
DECIDE BY points
STARTING POINTS [no: 1, yes: 0]
IF size > 6 THEN yes (+3 points)
IF colour = red THEN yes (+0.5 points)
IF dose < 2 THEN no (+0.5 points)
IF dose > 8 THEN yes (+0.5 points)
ELSE no (+0 points)
"""


def rows(*values, colours=COLOURS):
    size, dose, colour = np.array(values, dtype=float).T
    return table({"size": size, "dose": dose, "colour": (colour, colours)}, [NAN] * len(size))


def typed(text):
    return RuleModel.from_text(text, rows((0, 0, 0)).domain)


def explained(model, *values):
    row = model.explain(rows(values))[0]
    return dict(zip(COLUMNS, (row[name].value for name in COLUMNS)))


def test_a_list_says_which_rule_wins_and_why():
    found = explained(typed(LIST), 7, 2, 0)
    assert (found["Prediction"], found["Deciding rules"], found["Opposing rules"]) == (
        "yes",
        "1",
        "3",
    )
    assert (
        found["Explanation"]
        == "Rule 1 decides. Rule 3 also matches and says “no”, but comes later."
    )


def test_an_unknown_that_holds_up_an_earlier_rule_is_admitted():
    found = explained(typed(LIST), 1, 5, NAN)
    assert found["Unknowns that matter"] == "colour"
    assert found["Explanation"] == "Rule 3 decides. Rule 2 would decide, but colour is unknown."


@pytest.mark.parametrize("values", [(7, NAN, NAN), (1, 2, NAN), (NAN, 5, 2)])
def test_unknowns_that_cannot_change_the_class_do_not_matter(values):
    assert explained(typed(LIST), *values)["Unknowns that matter"] == ""


@pytest.mark.parametrize("text", [LIST, POINTS])
def test_a_blank_row_has_not_enough_information(text):
    model = typed(text).counted_on(concept_table())
    found = explained(model, NAN, NAN, NAN)
    assert found["Explanation"].startswith("Not enough information")
    assert set(found["Unknowns that matter"].split(", ")) == {"size", "dose", "colour"}
    case = Cases(model, rows((NAN, NAN, NAN)))[0]
    assert case.blank and not case.steps


def test_points_add_up_and_only_unknowns_that_could_tip_them_matter():
    model = typed(POINTS)
    found = explained(model, 7, 1, 2)
    assert (found["Deciding rules"], found["Opposing rules"]) == ("1, 2", "3")
    assert found["Explanation"] == "“yes” has 3.5 points, against 1.5 for “no”."
    assert explained(model, 1, 1, NAN)["Unknowns that matter"] == ""
    assert explained(model, NAN, 1, 0)["Explanation"].endswith(
        "Rule 1 could change this, but size is unknown."
    )
    assert "a tie goes to the class listed first" in explained(model, 1, 9, 2)["Explanation"]


def test_the_nearest_rule_shows_what_it_misses():
    model = typed(
        """DECIDE BY nearest
        SCALES [size: 10, dose: 10]
        IF size > 6 AND dose > 1 THEN yes [no: 1, yes: 9]
        IF dose > 8 THEN no [no: 30]
        ELSE no"""
    )
    near, conflict = Cases(model, rows((5.5, 2, 0), (7, 9, 0)))
    assert near.reason == "No rule matches; rule 1 is the nearest, and decides."
    assert near.steps[0].checks == (Check("size > 6", "5.5", False), Check("dose > 1", "2", True))
    assert (
        "Rule 2 decides" in conflict.reason
        and "less precise (90.0% against 100.0%" in conflict.reason
    )


def test_a_case_shows_its_own_values_and_names_a_category_never_seen():
    case = Cases(typed(LIST), rows((1, 5.25, 0), colours=("purple", "red")))[0]
    assert [(step.rule, step.part) for step in case.steps] == [(2, Part.DECIDES), (1, Part.HELD_UP)]
    assert case.steps[1].checks == (
        Check("colour = red", "purple (never seen)", None),
        Check("3 < dose ≤ 9", "5.25", True),
    )


def test_a_case_is_shown_in_original_units(iris):
    model = CN2PlusLearner()(Normalize()(iris))
    for row in (0, 60, 140):
        for check in (check for step in Cases(model, iris)[row].steps for check in step.checks):
            assert check.met and float(check.values) in iris.X[row]
    assert all(
        check.met for step in Cases(model, Normalize()(iris))[0].steps for check in step.checks
    )


def test_long_lists_of_rules_are_cut_and_counted():
    lines = [f"IF size > {-number} THEN yes (+{number} points)" for number in range(1, 41)]
    model = typed("\n".join(["DECIDE BY points", *lines, "ELSE no (+0 points)"]))
    cell = explained(model, 1, 1, 1)["Deciding rules"]
    assert cell.startswith("40, 39, ") and cell.endswith(f" and {40 - MOST_LISTED} more")
    case = Cases(model, rows((1, 1, 1)))[0]
    assert len(case.steps) + case.omitted[Part.SUPPORTS] == 40


def test_the_table_keeps_the_data_and_takes_any_number_of_rows(zoo):
    model = CN2PlusLearner()(zoo)
    found = model.explain(zoo)
    np.testing.assert_array_equal(found.transform(zoo.domain).metas, zoo.metas)
    np.testing.assert_array_equal(found.ids, zoo.ids)
    np.testing.assert_array_equal(model.explain(zoo.to_sparse()).metas, found.metas)
    assert "Prediction (1)" in model.explain(found).domain
    assert len(model.explain(zoo[:0])) == 0
    assert len(model.explain(zoo.transform(Domain(zoo.domain.attributes)))) == len(zoo)


@pytest.mark.parametrize("decision", Decision)
@pytest.mark.parametrize("seed", range(6))
def test_table_and_cases_agree_with_the_model(decision, seed, monkeypatch):
    monkeypatch.setattr(matcher, "MAX_BLOCK_ROWS", 64)
    model, data = (
        random_model(seed, decision, DOMAIN, n_rules=seed * 2),
        random_rows(seed, DOMAIN, 70),
    )
    found, verdict, met = model.explain(data), model.decide(data), model.matches(data)
    np.testing.assert_array_equal(found.get_column("Prediction"), verdict.values)
    for row, case in enumerate(Cases(model, data)):
        assert case.prediction == verdict.values[row]
        assert found.get_column("Explanation")[row] == f"{case.reason} {case.doubt}".strip()
        steps = [step for step in case.steps if step.rule < len(model.rules)]
        firing = [step.rule for step in steps if all(check.met for check in step.checks)]
        assert sorted(firing) == np.flatnonzero(met[row]).tolist()
        if decision == Decision.POINTS and not case.blank:
            totals = np.array(model.start)
            for step in (step for step in case.steps if step.part != Part.HELD_UP):
                totals[model.decider.targets[step.rule]] += step.amount
            np.testing.assert_allclose(totals, case.totals)


@pytest.mark.parametrize("decision", Decision)
def test_where_no_unknown_matters_no_value_changes_the_class(decision):
    rng, n_checked, n_doubted = np.random.default_rng(0), 0, 0
    for seed in range(80):
        model = random_model(seed, decision, DOMAIN, n_rules=4)
        if any(condition.op == Op.MISSING for condition in leaves(model.rules.terms)):
            continue
        data = model.data_to_model_domain(random_rows(seed, DOMAIN))
        verdict, settled = model.decide(data), model.explain(data).get_column(COLUMNS[4]) == ""
        n_doubted += (~settled & (verdict.rule != BY_SHARES)).sum()
        n_checked += (settled & np.isnan(data.X).any(axis=1)).sum()
        for _ in range(10):
            values = np.column_stack([rng.choice(GRID, (40, 3)), rng.integers(3, size=(40, 2))])
            filled = Table.from_numpy(DOMAIN, np.where(np.isnan(data.X), values, data.X), data.Y)
            changed = model.decide(filled).values != verdict.values
            assert not (changed & settled).any(), seed
    assert n_checked > 100 and n_doubted > 50
