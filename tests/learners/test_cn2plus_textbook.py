"""1R, PRISM and RIPPER against their textbook results, and against naive versions."""

import math
from pathlib import Path

import numpy as np
import pytest
from Orange.data import Domain, Table

from orangecontrib.rules import CN2PlusLearner, Knowledge, tutorials
from orangecontrib.rules.core.conditions import Condition, Op
from orangecontrib.rules.core.notes import RulesWarning
from orangecontrib.rules.core.progress import Cancelled
from orangecontrib.rules.learners.cn2plus import growing, histograms, steps
from orangecontrib.rules.learners.cn2plus.description_length import error_bits, rule_bits
from tests.learners.test_cn2plus import accuracy, listen, of_type, three_classes
from tests.tables import concept, concept_table, noise_table, table

TEXTBOOK = "1R", "PRISM", "RIPPER"
each_preset = pytest.mark.parametrize("preset", TEXTBOOK)
# The temperatures of Quinlan's weather data, as in Witten and Frank's example of 1R.
TEMPERATURES = [64, 65, 68, 69, 70, 71, 72, 72, 75, 75, 80, 81, 83, 85]
PLAYED = 1, 0, 1, 1, 1, 0, 0, 1, 1, 1, 0, 1, 1, 0


def lenses():
    return Table(str(Path(tutorials.__file__).with_name("lenses.tab")))


def values_of(rule):
    return {(condition.column, *condition.value) for condition in rule.conditions}


def met_by(model, rule, data):
    return model.replace(rules=[rule]).matches(data)[:, 0]


def single_tests(data, with_unknowns):
    for variable, x in zip(data.domain.attributes, data.X.T):
        yield from (np.isnan(x), ~np.isnan(x)) * with_unknowns
        for value in np.unique(x[~np.isnan(x)]):
            yield from [x == value] if variable.is_discrete else (x <= value, x > value)


class TestOneR:
    def test_contact_lenses(self):
        model = CN2PlusLearner.preset("1R")(data := lenses())
        assert (model(data) == data.Y).sum() == 17
        assert model.rules.columns == ("tear rate",)
        assert model.name == "1R"

    def test_intervals_need_enough_rows_of_one_class(self):
        data = table({"temperature": [*TEMPERATURES, 86]}, [*PLAYED, 0])  # one more, against a tie
        cool, hot = CN2PlusLearner.preset("1R", min_coverage=3)(data).rules
        assert (cool.target, cool.counts, hot.counts) == ("yes", (3, 7), (3, 2))

    @pytest.mark.parametrize("seed", range(4))
    def test_no_categorical_column_does_better(self, seed):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(4, size=(6, 80)).astype(float), rng.integers(3, size=80)
        X[rng.random(X.shape) < 0.1] = np.nan
        data = table({f"c{i}": (x, tuple("abcd")) for i, x in enumerate(X)}, y, tuple("xyz"))
        best = max(
            sum(np.bincount(y[x == value]).max() for value in np.unique(x))
            for x in np.nan_to_num(X, nan=9)
        )
        model = CN2PlusLearner.preset("1R")(data)
        assert (model(data) == y).sum() == best
        assert model.rules[-1].conditions[0].op == Op.MISSING

    def test_iris_is_cut_into_three(self, iris):
        model = CN2PlusLearner.preset("1R")(iris)
        assert (model.rules.columns, len(model.rules)) == (("petal width",), 3)
        assert (model(iris) == iris.Y).sum() == 144


class TestPrism:
    def test_contact_lenses(self):
        model = CN2PlusLearner.preset("PRISM")(data := lenses())
        assert (accuracy(model, data), len(model.rules), model.n_conditions) == (1, 9, 25)
        both = {("astigmatic", "yes"), ("tear rate", "normal")}
        assert [values_of(rule) - both for rule in model.rules if rule.target == "hard"] == [
            {("prescription", "myope")},
            {("age", "young")},
        ]

    def test_it_learns_noise_and_parity_by_heart(self):
        a, b, c = np.indices((2, 2, 2)).reshape(3, -1)
        for data in table({"a": a, "b": b, "c": c}, a ^ b ^ c), three_classes(0, missing=0):
            assert accuracy(CN2PlusLearner.preset("PRISM")(data), data) == 1

    def test_equal_rows_of_two_classes_end_it(self):
        data = table({"x": [0, 0, 0, 0, 1, 1]}, [0, 0, 0, 1, 1, 1])
        assert CN2PlusLearner.preset("PRISM")(data)(data).tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("preset", ["PRISM", "RIPPER"])
@pytest.mark.parametrize("seed", range(2))
def test_each_condition_is_the_best_of_all(preset, seed):
    data = three_classes(seed)[:90]
    model, heard = listen(CN2PlusLearner.preset(preset, groups=None), data)
    tests, w = np.array(list(single_tests(data, preset == "PRISM"))), heard[0].weights
    assert len(of_type(heard, steps.Specialised)) > 8
    for step in heard:
        if isinstance(step, steps.Split):
            w = step.growing
        elif isinstance(step, steps.RuleChosen | steps.Stopped):
            w = getattr(step, "weights", heard[0].weights)
        elif isinstance(step, steps.Specialised):
            parent, chosen = step.parent.rule, step.candidates[0]
            inside = w * met_by(model, parent, data) if parent.conditions else w
            own = inside * (data.domain.class_var.values.index(parent.target) == data.Y)
            hits, totals = tests @ own, tests @ inside
            hits, totals = (x[(hits > 0) & (totals < inside.sum())] for x in (hits, totals))
            scores = hits / totals
            if preset == "RIPPER":
                scores = hits * np.log2(scores * inside.sum() / own.sum())
            assert chosen.score == pytest.approx(scores.max())
            assert chosen.hits == hits[scores > scores.max() - 1e-9].max()


class TestRipper:
    def test_it_recovers_a_concept_from_wrong_labels(self):
        model = CN2PlusLearner.preset("RIPPER")(concept_table(2000, noise=0.1))
        assert model.n_conditions < 12
        assert accuracy(model, concept_table(2000, seed=1)) > 0.97

    def test_noise_gives_next_to_nothing(self):
        sizes = [
            len(CN2PlusLearner.preset("RIPPER")(noise_table(300, 10, s)).rules) for s in range(8)
        ]
        assert np.mean(sizes) < 1.5

    def test_bits_by_hand(self):
        assert rule_bits(1, 9) == pytest.approx((math.log2(9) + 8 * math.log2(9 / 8)) / 2)
        assert rule_bits(2, 9) == pytest.approx((1 + 2 * math.log2(4.5) + 7 * math.log2(9 / 7)) / 2)
        # Of 24 rows 6 are covered, 2 of them wrongly; one error is expected among the other 18.
        by_hand = math.log2(25) + 18 * math.log2(18 / 17) + 2 * math.log2(3) + 4 * math.log2(1.5)
        assert error_bits(6, 18, 2, 0) == pytest.approx(by_hand)

    def test_its_stages_keep_to_the_paper(self):
        data = concept_table(600, noise=0.2)
        model, heard = listen(CN2PlusLearner.preset("RIPPER", groups=None), data)
        for step, following in zip(heard, heard[1:]):
            if isinstance(step, steps.Split):
                split, own = step, data.domain.class_var.values.index(step.target) == data.Y
                for rows in own, ~own:
                    left = (step.growing + step.pruning) @ rows
                    assert step.pruning @ rows == pytest.approx(left // 3)
            elif isinstance(step, steps.Pruned):
                values = []
                for prefix in step.prefixes:
                    met = split.pruning * met_by(model, prefix.rule, data)
                    values.append((met @ own - met @ ~own) / met.sum() if met.any() else -1)
                assert step.length == 1 + np.argmax(values)
            elif isinstance(step, steps.Measured):
                wrong = (
                    model.replace(rules=[*step.rules, step.rule]).matches(data).any(axis=1) != own
                )
                errors = step.false_positives, step.false_negatives
                assert errors == ((wrong & ~own).sum(), (wrong & own).sum())
                is_over = step.rule_bits + step.error_bits > step.shortest + 64
                assert isinstance(following, steps.Stopped if is_over else steps.RuleChosen)
            elif isinstance(step, steps.Optimised):
                kept = step.variants[step.kept]
                assert kept.score == min(variant.score for variant in step.variants)
                assert step.rules[step.position].conditions == kept.rule.conditions
        assert {step.number for step in of_type(heard, steps.Optimised)} == {1, 2}
        assert any(step.kept for step in of_type(heard, steps.Optimised))
        assert any("64 bits" in step.reason for step in of_type(heard, steps.Stopped))

    def test_optimising_helps(self):
        test, scores = concept_table(3000, seed=99), np.zeros(2)
        for seed in range(10):
            data = concept_table(400, seed, noise=0.15)
            for place, passes in enumerate((0, 2)):
                model = CN2PlusLearner.preset("RIPPER", optimisations=passes)(data)
                scores[place] += accuracy(model, test)
        assert scores[1] > scores[0]

    def test_the_seed_matters(self, heart):
        texts = {
            CN2PlusLearner.preset("RIPPER", random_state=s)(heart).to_text() for s in (0, 0, 1)
        }
        assert len(texts) == 2

    def test_copies_of_a_row_stay_in_one_set(self):
        data = concept_table(60, noise=0.1)[np.repeat(np.arange(60), 4)]
        _, heard = listen(CN2PlusLearner.preset("RIPPER"), data)
        for step in of_type(heard, steps.Split):
            assert not (step.growing * step.pruning).any()
        assert of_type(heard, steps.Split)[0].pruning.sum() == pytest.approx(80, abs=8)

    def test_a_table_of_few_distinct_rows_is_split_by_case(self):
        data = Table("titanic")
        model, heard = listen(CN2PlusLearner.preset("RIPPER"), data)
        assert of_type(heard, steps.Split)[0].pruning.sum() == pytest.approx(len(data) / 3, abs=2)
        assert accuracy(model, data) > 0.775


@each_preset
def test_the_order_of_rows_and_columns_and_an_observer_change_nothing(preset, heart, monkeypatch):
    learner, domain = CN2PlusLearner.preset(preset), heart.domain
    shuffled = heart[np.random.default_rng(0).permutation(len(heart))]
    shuffled = shuffled.transform(Domain(domain.attributes[::-1], domain.class_var))
    rules = learner(heart).rules
    assert learner(shuffled).rules == rules == listen(learner, heart)[0].rules
    monkeypatch.setattr(growing, "CELLS_PER_CALL", 1)
    assert learner(heart).rules == rules


@pytest.mark.parametrize("room", [2_000, 1 << 21])
@pytest.mark.parametrize("max_length", [2, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_prism_finds_the_same_rules_in_kept_histograms(weighted, max_length, room, monkeypatch):
    weights = np.random.default_rng(0).exponential(size=400) if weighted else None
    data = table(*concept(400, noise=0.2, missing=0.1), weights=weights)
    learner = CN2PlusLearner.preset("PRISM", max_length=max_length)
    monkeypatch.setattr(histograms, "LEAST_CELLS", math.inf)
    counted_anew = learner(data).rules
    for name, value in {"LEAST_CELLS": 40, "CELLS_A_BIN": 0, "KEPT_BINS": room}.items():
        monkeypatch.setattr(histograms, name, value)
    assert learner(data).rules == counted_anew


@each_preset
def test_limits(preset, zoo):
    assert len(CN2PlusLearner.preset(preset, max_rules=2)(zoo).rules) == 2
    assert len(CN2PlusLearner.preset(preset, max_columns=2)(zoo).rules.columns) <= 2
    if preset != "1R":
        assert CN2PlusLearner.preset(preset, max_length=1)(zoo).rules.lengths.max() == 1


@each_preset
def test_knowledge(preset):
    data = table(*concept(noise=0.05))
    text = "IF dose > 9 THEN y = yes\nNEVER USE size"
    model = CN2PlusLearner.preset(preset, knowledge=Knowledge.from_text(text, data.domain))(data)
    assert model.rules[0].conditions == (Condition("dose", Op.GT, 9.0),)
    assert len(model.rules) > 1 and "size" not in model.rules.columns
    preferring = Knowledge.from_text("PREFER dose", data.domain)
    with pytest.warns(RulesWarning, match="PREFER has no effect"):
        CN2PlusLearner.preset(preset, knowledge=preferring)(data)


@each_preset
def test_an_argument_of_another_algorithm_is_refused(preset, iris):
    with pytest.raises(ValueError, match=f"{preset} does not take the argument beam_width"):
        CN2PlusLearner.preset(preset, beam_width=7)(iris)


@each_preset
def test_it_can_be_cancelled(preset, heart):
    def cancel(fraction, *_):
        if 0.3 < fraction < 0.9:
            raise Cancelled

    with pytest.raises(Cancelled):
        CN2PlusLearner.preset(preset)(heart, cancel)


@pytest.mark.parametrize("preset", ["1R", "PRISM"])
def test_those_that_learn_noise_say_so(preset):
    model = CN2PlusLearner.preset(preset)(noise_table(200, 5))
    assert model.rules and any("even in noise" in note.text for note in model.notes)
