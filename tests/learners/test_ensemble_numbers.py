"""The ensemble with numeric targets and with slopes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.data import Table
from scipy.special import log_softmax

from orangecontrib.rules import AdaptiveRuleEnsembleLearner as Ensemble
from orangecontrib.rules import Knowledge, RuleModel, cross_validate
from orangecontrib.rules.core.conditions import Op
from orangecontrib.rules.learners.ensemble import slope_kernels
from orangecontrib.rules.learners.ensemble.layout import SlopeScratch
from orangecontrib.rules.search import objective
from orangecontrib.rules.search.layout import Loss
from tests.tables import amounts, amounts_table, number_table, table


def test_it_finds_the_slope_and_the_step_that_made_the_data():
    model = Ensemble()(amounts_table(2000, noise=0.5))
    slope, *_, step = model.rules
    assert slope.weight == pytest.approx(2, abs=0.1) and step.weight == pytest.approx(6, abs=0.1)
    assert slope.conditions[0].value[:2] == pytest.approx((3, 8), abs=0.45)
    assert step.columns == ("colour",) and model.n_conditions <= 3


def test_an_exact_step_gets_its_exact_amount():
    x = np.arange(200) % 20
    model = Ensemble()(number_table({"x": x, "z": np.arange(200) % 7}, 3 + 10 * (x >= 15)))
    assert (model.start, model.rules.weights.tolist()) == ((3,), [10])


def test_slopes_are_on_for_numbers_and_off_for_classes():
    numbers, classes = amounts_table(), Table("heart_disease")
    assert Ensemble()(numbers).rules.slopes and not Ensemble(slopes=False)(numbers).rules.slopes
    assert Ensemble(slopes=True)(classes).rules.slopes and not Ensemble()(classes).rules.slopes


@pytest.mark.parametrize("n_classes", [2, 3])
def test_slopes_fit_a_diagonal_border_in_fewer_conditions(n_classes):
    def diagonal(seed):
        a, b = np.random.default_rng(seed).uniform(size=(2, 500))
        y = np.digitize(a - b, [0] if n_classes == 2 else [-0.2, 0.2])
        return table({"a": a, "b": b}, y, tuple("pqr"[:n_classes]))

    later, sizes = diagonal(3), []
    for seed in range(3):
        sloped, stepped = (Ensemble(slopes=slopes)(diagonal(seed)) for slopes in (True, False))
        assert (sloped(later) == later.Y).mean() > (stepped(later) == later.Y).mean()
        sizes.append(sloped.n_conditions / stepped.n_conditions)
    assert np.mean(sizes) < 0.7
    twin = RuleModel.from_text(str(sloped), later.domain)
    np.testing.assert_allclose(twin(later, twin.Probs), sloped(later, sloped.Probs))


def test_a_slope_that_differs_between_groups_is_found():
    columns, _ = amounts(600)
    y = columns["size"] * np.where(columns["colour"][0] == 2, 3, -1)
    data = number_table(columns, y + np.random.default_rng(1).normal(size=600))
    model = Ensemble()(data)
    assert (model(data) - y).std() < 0.5
    assert any(model.rules[index].columns == ("colour", "size") for index in model.rules.slopes)


def test_a_few_columns_are_found_among_thousands():
    X = np.random.default_rng(0).normal(size=(3000, 120))
    data = number_table({f"g{j}": x for j, x in enumerate(X)}, X[5] - X[2900] + 0.3 * X[1] * X[2])
    assert set(Ensemble(max_columns=2)(data).rules.columns) == {"g5", "g2900"}


def test_knowledge_is_heeded():
    data = amounts_table()

    def fitted(text):
        return Ensemble(knowledge=Knowledge.from_text(text, data.domain))(data)

    kept = fitted("START AT 0\nIF colour != red THEN +1").rules[0]
    assert kept.expert and kept.weight == pytest.approx(-6, abs=0.5)
    assert "size" not in fitted("NEVER USE size").rules.columns
    assert {t.value for t in fitted("CUTS size: 4, 6").rules.terms if t.column == "size"} == {4, 6}
    against = fitted("HIGHER size FAVOURS lower")
    grid = np.column_stack([np.linspace(0, 10, 50), np.full((50, 3), 2)])
    assert (np.diff(against(grid)) <= 1e-9).all()
    with pytest.raises(ValueError, match="cannot keep a slope"):
        fitted("START AT 0\nFOR EACH size (from 1 to 2) THEN +1")


@pytest.mark.parametrize(
    "option", [{"condense": False}, {"balance": True}, {"settle_conflicts": True}]
)
def test_options_for_classes_are_refused(option):
    with pytest.raises(ValueError, match="is for classes"):
        Ensemble(**option)(amounts_table(40))


def test_a_textbook_table_is_described():
    x = np.array([1, 2, 3, 4, 5, 6, 7, 8.0])
    model = Ensemble()(number_table({"x": x}, 10 + 2 * x))
    assert model.rules.terms[0].op == Op.SLOPE and "too small" in model.notes[-1].text


def test_the_study_gives_the_learners_model_and_unseen_scores():
    data, learner = amounts_table(noise=3), Ensemble(max_rules=12)
    study = learner.study(data)
    assert str(study.model()) == str(learner(data))
    assert str(study.model(3)) == str(Ensemble(max_rules=12, n_rules=3)(data))
    curve = study.curve
    assert curve.unseen[0] <= 0.01 and curve.unseen[-1] < curve.training[-1] - 0.02
    assert curve.accuracy == pytest.approx(
        cross_validate(learner, data, n_folds=5).accuracy, abs=0.03
    )


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_the_best_range_is_that_of_least_squares(seed):
    rng = np.random.default_rng(seed)
    levels, g, h = np.sort(rng.uniform(-5, 5, 12)), rng.normal(size=12), rng.uniform(9, 10, 12)
    sums, n_ends = np.zeros((256, 3)), len(slope_kernels.QUANTILES) + 2
    sums[:12] = np.column_stack([g, h, h])
    parts = np.empty(n_ends, np.int64), np.empty((256, 7))
    scratch = SlopeScratch(np.empty(1, np.uint32), np.empty((1, 4)), sums, *parts)
    gain, low, high, mean = slope_kernels.best_range(
        sums, np.column_stack([levels] * 2), 12, 1.0, scratch
    )

    def naive(low, high):
        x = levels.clip(low, high) - np.average(levels.clip(low, high), weights=h)
        return (g @ x) ** 2 / (h @ x**2)

    ends = scratch.ends[
        : slope_kernels.choose_ends(sums, np.column_stack([levels] * 2), 12, 1.0, scratch.ends)
    ]
    best = max(naive(levels[i], levels[j]) for i in ends for j in ends if j >= i + 2)
    assert abs(gain) == pytest.approx(naive(low, high), rel=1e-5) and abs(gain) > 0.9999 * best
    assert mean == pytest.approx(np.average(levels.clip(low, high), weights=h))


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_derivatives_are_those_of_the_loss(n_classes):
    rng = np.random.default_rng(0)
    values, labels, points = (
        rng.normal(size=(5, 30)),
        rng.integers(n_classes or 2, size=5),
        rng.random(5),
    )
    wanted = rng.uniform(0.1, 1, (n_classes or 1, 30))
    loss = Loss(np.empty_like(wanted), np.empty(30), wanted, wanted.sum(axis=0))
    loss = loss if n_classes else objective.squared_error(rng.normal(size=30), wanted[0])

    def at(points):
        objective.set_totals(loss, values, labels, points)
        totals = (points * (labels == np.arange(len(loss.odds))[:, None])) @ values
        if n_classes:
            total = -(wanted * log_softmax(totals, axis=0)).sum()
        else:
            total = loss.w @ (loss.wanted[1] / loss.w - totals[1] + totals[0]) ** 2 / 2
        mean = objective.mean_loss(loss, objective.wanted_cells(loss))
        assert mean == pytest.approx(total / loss.w.sum() * (1 if n_classes else 2))
        return total, objective.descents(loss, values, labels)

    losses, descents = zip(*(at(points + 1e-6 * step) for step in np.eye(5)))
    here, descent = at(points)
    np.testing.assert_allclose((here - np.array(losses)) / 1e-6, descent, 1e-3, 1e-3)
    curvature = objective.curvatures(loss, (values, labels), (values, labels))
    np.testing.assert_allclose((descent - np.array(descents)) / 1e-6, curvature, 1e-3, 1e-3)
