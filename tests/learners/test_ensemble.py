import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.data import Table
from Orange.preprocess import Normalize
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier

from orangecontrib.rules import AdaptiveRuleEnsembleLearner as Ensemble
from orangecontrib.rules import Knowledge, RuleModel
from orangecontrib.rules.core.conditions import Op, leaves
from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.progress import SILENT
from orangecontrib.rules.learners.ensemble import (
    discriminant,
    extra_trees,
    steps,
    subspaces,
    teacher,
)
from orangecontrib.rules.learners.ensemble import training as training_rows
from orangecontrib.rules.learners.ensemble.boosting import PoolSettings
from orangecontrib.rules.learners.ensemble.condensing import RIDGE, Condenser
from orangecontrib.rules.learners.ensemble.distillation import distillation_set
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions
from orangecontrib.rules.learners.ensemble.pool import grow_pool
from orangecontrib.rules.learners.ensemble.stage_totals import StageTotals
from orangecontrib.rules.learners.ensemble.training import TrainingRows
from orangecontrib.rules.search.binning import bin_table
from orangecontrib.rules.search.objective_kernels import derivatives
from tests.tables import concept, concept_table, table

both_sizes = pytest.mark.parametrize("condense", [True, False])


def told(learner, data, kind):
    heard = []
    learner(data, observer=heard.append)
    return [step for step in heard if isinstance(step, kind)]


class TestBoosting:
    def test_right_rows_are_multiplied_by_the_odds_of_the_error(self, heart):
        heard = told(Ensemble(n_trees=5), heart, steps.Sampled | steps.TreeJudged)
        for before, after, following in zip(heard[::2], heard[1::2], heard[2::2]):
            error = before.weights[after.wrong].sum()
            expected = before.weights * np.where(after.wrong, 1, error / (1 - error))
            assert after.error == pytest.approx(error)
            assert before.draws.sum() == pytest.approx(len(heart))
            np.testing.assert_allclose(after.weights, expected / expected.sum())
            assert following.restarted or np.allclose(following.weights, after.weights)
        assert not heard[2].restarted

    def test_samples_follow_the_weights(self, heart):
        rounds = told(Ensemble(n_trees=40, condense=False), heart, steps.Sampled)
        weights, draws = (np.concatenate(x) for x in zip(*((r.weights, r.draws) for r in rounds)))
        heavy = weights > 2 / len(heart)
        assert draws[heavy].sum() == pytest.approx(len(heart) * weights[heavy].sum(), rel=0.08)

    def test_each_tree_keeps_to_its_own_subspace(self, heart):
        heard = told(Ensemble(n_trees=6, subspace=0.3), heart, steps.Sampled | steps.TreeJudged)
        assert len({step.columns for step in heard[::2]}) > 1
        for sampled, judged in zip(heard[::2], heard[1::2]):
            assert len(sampled.columns) == 4
            assert {name for rule in judged.rules for name in rule.columns} <= set(sampled.columns)

    def test_subspaces_of_a_very_wide_table_come_from_its_best_columns(self, monkeypatch):
        monkeypatch.setattr(subspaces, "MAX_DRAWN_COLUMNS", 60)
        y, X = np.arange(40) % 2, np.random.default_rng(0).normal(size=(600, 40))
        X[-5:] += 1.5 * y
        data = table({f"x{i}": x for i, x in enumerate(X)}, y)

        def drawn(**settings):
            heard = told(Ensemble(n_trees=20, **settings), data, steps.Sampled)
            return {name for step in heard for name in step.columns}

        assert len(drawn()) == 60
        assert drawn() >= {f"x{i}" for i in range(595, 600)}
        assert len(drawn(subspace=0.1)) > 400

    def test_a_rejected_tree_gives_no_rules_and_restarts_the_weights(self, heart):
        strict = Ensemble(n_trees=4, cutoff=0.01, condense=False)
        assert not any(step.accepted for step in told(strict, heart, steps.TreeJudged))
        assert all(step.restarted for step in told(strict, heart, steps.Sampled))
        assert len(strict(heart).rules) == 0

    def test_a_flawless_tree_has_a_finite_say(self):
        model = Ensemble(condense=False)(table({"x": [0, 1] * 20}, [0, 1] * 20))
        assert len(model.rules) == 2
        assert np.isfinite(model.rules.weights).all()

    def test_many_classes_have_a_laxer_cutoff(self, zoo):
        assert told(Ensemble(n_trees=1), zoo, steps.TreeJudged)[0].cutoff == pytest.approx(6 / 7)

    def test_the_pool_as_rules_votes_as_its_trees_do(self, zoo):
        binned = bin_table(zoo)
        pool = grow_pool(binned, PoolSettings(), np.random.SeedSequence(0).spawn(1)[0])
        model = Ensemble(condense=False)(zoo).replace(smoothing=())
        by_trees = binned.widen(pool.probabilities(binned.codes))[binned.row_of]
        np.testing.assert_allclose(model(zoo, model.Probs), by_trees, atol=0.005)


class TestCondensing:
    @settings(max_examples=10)
    @given(st.integers(0, 1000))
    def test_kernels_keep_the_state_of_the_naive_model(self, seed):
        data = concept_table(150, seed, noise=0.15, missing=0.1)
        training = TrainingRows.of(Dataset(data), EnsembleOptions.of(Ensemble().params))
        binned = training.sample
        pool = grow_pool(binned, PoolSettings(n_trees=10), seed)
        held = training.held_out(data, np.ones(150))
        rng = np.random.default_rng(seed)
        rows = distillation_set(pool, None, rng, SILENT)
        condenser = Condenser(pool, training, rows, 6, None, rng)
        stage, tested = (
            [stage for stage in condenser.stages() if stage][-1],
            StageTotals(training, held),
        )
        tested.follow(stage)
        totals = np.tile(stage.start, (binned.n_rows, 1))
        for tests, label, points in zip(stage.tests, stage.labels, stage.points):
            totals[binned.cover(tests), label] += points
        naive = np.exp(totals) / np.exp(totals).sum(axis=1, keepdims=True)
        fitted = (condenser.loss.odds / condenser.loss.mass).T[: binned.n_rows]
        np.testing.assert_allclose(fitted, naive[rows.origins[: binned.n_rows]], 1e-6)
        np.testing.assert_allclose(tested.totals.T, totals[binned.row_of])
        losses = -np.log(naive[np.arange(binned.n_rows), binned.y])
        assert condenser.mean_loss() == pytest.approx(np.average(losses, weights=binned.w))
        assert tested.right() == binned.w @ (naive.argmax(axis=1) == binned.y)

        rules = np.arange(condenser.n_fixed + len(stage.tests))
        condenser._refit(np.tile(rules, 200))
        for rule in rules[condenser.n_fixed :]:  # at the optimum, the ridge holds the pull
            where = condenser.bits[rule], condenser.labels[rule]
            pull, curvature = derivatives(*where, condenser.loss)
            excess = (pull - RIDGE * condenser.points[rule]) / (curvature + RIDGE)
            assert abs(excess) <= 0.011 or condenser.points[rule] == 0

    def test_the_size_follows_the_concept(self):
        x = np.random.default_rng(0).uniform(size=(2, 600))
        simple = Ensemble()(table({"a": x[0], "b": x[1]}, x[0] > 0.5))
        diagonal = Ensemble()(table({"a": x[0], "b": x[1]}, x[0] > x[1]))
        assert len(simple.rules) == 1
        assert 5 < len(diagonal.rules) <= 30

    @both_sizes
    def test_a_few_telling_columns_are_found_among_thousands(self, condense):
        def haystack(seed):
            X = np.random.default_rng(seed).normal(size=(3000, 300))
            return table({f"x{i}": x for i, x in enumerate(X)}, (X[7] > -0.5) & (X[2500] > -0.5))

        test = haystack(1)
        assert (Ensemble(condense=condense)(haystack(0))(test) == test.Y).mean() > 0.95

    @pytest.mark.parametrize("cap", [1, 4])
    def test_any_cap_holds(self, cap, zoo):
        assert 0 < len(Ensemble(max_rules=cap)(zoo).rules) <= cap

    def test_points_are_tenths(self, iris):
        model = Ensemble()(iris)
        assert all(round(x, 1) == x for x in (*model.rules.weights, *model.start))

    def test_a_study_gives_each_size_as_the_learner_would(self, heart):
        study = Ensemble().study(heart)
        assert study.model().to_text() == Ensemble()(heart).to_text()
        for size in 0, 3, 17:
            assert len(study.model(size).rules) == size
            assert study.model(size).to_text() == Ensemble(n_rules=size)(heart).to_text()

    def test_the_unseen_curve_stays_at_chance_on_noise(self):
        rng = np.random.default_rng(0)
        data = table({f"x{i}": rng.normal(size=400) for i in range(30)}, rng.integers(2, size=400))
        curve = Ensemble().study(data).curve
        assert curve.training[-1] > 0.75
        assert max(curve.unseen[-1], curve.pool_unseen) < 0.57

    def test_wide_tables_get_rules_for_a_weak_signal_and_hardly_ever_for_none(self):
        def has_rules(seed, shift):
            y, X = np.arange(60) % 2, np.random.default_rng(seed).normal(size=(300, 60))
            X[:20] += shift * y
            return len(Ensemble()(table({f"x{i}": x for i, x in enumerate(X)}, y)).rules) > 0

        assert sum(has_rules(seed, 0) for seed in range(12)) <= 1
        assert sum(has_rules(seed, 0.9) for seed in range(12)) >= 11

    def test_the_teachers_discriminant_is_fishers(self, iris, monkeypatch):
        monkeypatch.setattr(discriminant, "MOST_SHRINKAGE", 0)
        binned = bin_table(iris)
        shares = discriminant.discriminate(binned, np.arange(4), binned.codes)
        expected = LinearDiscriminantAnalysis().fit(iris.X, iris.Y).predict_proba(iris.X)
        np.testing.assert_allclose(shares[binned.row_of], expected, atol=0.1)

    def test_randomised_trees_know_their_rows_and_predict_as_scikit_learns(self):
        data = concept_table(600, noise=0.1)
        binned, rng = bin_table(data), np.random.default_rng(0)
        is_seen = np.arange(binned.n_rows) < 400
        seen = binned.weighted(binned.w * is_seen)
        votes = extra_trees.extra_tree_votes(seen, np.arange(4), binned.codes, 200, rng, SILENT)
        np.testing.assert_allclose(votes[is_seen], np.eye(2)[seen.y], atol=1e-9)
        peer = ExtraTreesClassifier(200, max_features=None, random_state=0)
        expected = peer.fit(seen.codes.T, seen.y).predict_proba(binned.codes.T[~is_seen])
        assert np.abs(votes[~is_seen] - expected).mean() < 0.06

    def test_the_stack_gives_weight_to_the_part_that_knows_and_none_to_noise(self):
        rng, w, shares = np.random.default_rng(0), np.ones(3000), np.array([0.5, 0.5])
        lifts = rng.normal(size=(3, 3000, 2))
        y = (rng.random(3000) < softmax(lifts[2], axis=1)[:, 1]).astype(int)
        weights, _, evidence = teacher._stack(lifts, y, w, shares)
        np.testing.assert_allclose(weights, [0, 0, 1], atol=0.12)
        assert evidence > 100
        assert teacher._stack(lifts, rng.permutation(y), w, shares)[2] < teacher.LEAST_EVIDENCE

    def test_many_weak_columns_are_better_used_with_the_teacher(self, monkeypatch):
        y, X = np.arange(1060) % 2, np.random.default_rng(0).normal(size=(200, 1060))
        X[:40] += 0.7 * y
        data = table({f"x{i}": x for i, x in enumerate(X)}, y)

        def accuracy():
            models = (Ensemble(n_rules=30, random_state=seed)(data[:60]) for seed in range(5))
            return np.mean([model(data[60:]) == y[60:] for model in models])

        taught = accuracy()
        monkeypatch.setattr(teacher, "MANY_CASES", 0)
        assert taught > accuracy() + 0.01

    def test_other_seeds_give_models_of_a_like_size_that_predict_alike(self, heart):
        models = [Ensemble(random_state=seed)(heart[:240]) for seed in range(4)]
        sizes = [model.n_conditions for model in models]
        assert max(sizes) <= 2 * min(sizes)
        assert all((model(heart[240:]) != models[0](heart[240:])).mean() < 0.1 for model in models)

    def test_large_data_is_sampled_with_its_rare_class(self, monkeypatch):
        monkeypatch.setattr(training_rows, "MAX_CONDENSED_ROWS", 1000)
        recalls = []
        for columns, y in (concept(8000, seed) for seed in range(3)):
            data = table(columns, np.where(columns["spare"] > 9.85, 2, y), ("no", "yes", "rare"))
            model = Ensemble()(data)
            recalls.append((model(data) == data.Y)[data.Y == 2].mean())
            assert sum(model.prior) == 8000
        assert np.mean(recalls) > 0.8

    def test_the_last_step_is_the_model(self, iris):
        assert told(Ensemble(), iris, steps.Condensed)[-1].model.rules == Ensemble()(iris).rules


@both_sizes
def test_balancing_finds_more_of_a_rare_class(condense):
    def uneven(seed):
        y = np.arange(1500) % 15 == 0
        noise = np.random.default_rng(seed).normal(size=(3, 1500))
        return table({f"x{i}": x + y for i, x in enumerate(noise)}, y)

    rare = uneven(1)[uneven(1).Y == 1]
    plain, even = (
        Ensemble(condense=condense, balance=b)(uneven(0))(rare).mean() for b in (False, True)
    )
    assert even > plain + 0.1


class TestLeftovers:
    def test_neighbours_propose_the_true_class_and_no_label_changes(self):
        columns, y = concept(600)
        data = table(columns, y ^ (np.arange(600) % 25 == 0))
        before = data.Y.copy()
        leftovers = Ensemble().study(data).leftovers()
        rows = np.searchsorted(data.ids, leftovers.ids)
        assert (rows % 25 == 0).sum() >= 12
        assert (leftovers.get_column("Proposed y") == y[rows]).mean() > 0.8
        np.testing.assert_array_equal(leftovers.Y, before[rows])
        np.testing.assert_array_equal(data.Y, before)

    @pytest.mark.parametrize(
        ("n_trees", "kept"), [(8, ""), (1, ""), (8, "IF age > 60 THEN 0\nIF age < 45 THEN 1")]
    )
    def test_they_are_the_pools_mistakes_and_not_their_own_neighbours(self, heart, n_trees, kept):
        knowledge = Knowledge.from_text(kept, heart.domain)
        learner = Ensemble(condense=False, n_trees=n_trees, knowledge=knowledge)
        (found,) = told(learner, heart, steps.LeftoversFound)
        assert found.rows.tolist() == np.flatnonzero(learner(heart)(heart) != heart.Y).tolist()
        assert not (found.neighbours == found.rows[:, None]).any()
        assert sum(found.column_weights.values()) == pytest.approx(1)

    def test_a_column_nearer_the_root_weighs_more(self):
        binned = bin_table(concept_table(2000))
        pool = grow_pool(binned, PoolSettings(n_trees=1, subspace=1.0))
        weights = pool.depth_weights()[binned.sources.argsort()]
        np.testing.assert_allclose(weights, [1, 3**-0.5, 0, 2**-0.5])

    @both_sizes
    def test_the_vote_settles_only_close_contradictions(self, condense, heart):
        plain, settled = (
            Ensemble(condense=condense, settle_conflicts=s)(heart[::2]) for s in (False, True)
        )
        before, after = (model(heart, model.Probs) for model in (plain, settled))
        changed = (before != after).any(axis=1)
        assert changed.any()
        assert (np.abs(before[changed, 0] - 0.5) < 0.125).all()
        assert all(len(set(plain.rules.targets[met])) == 2 for met in plain.matches(heart)[changed])
        np.testing.assert_allclose(pickle.loads(pickle.dumps(settled))(heart, 1), after)


@both_sizes
class TestGuidance:
    @settings(max_examples=8)
    @given(st.integers(0, 1000), st.sampled_from(["no", "yes"]))
    def test_rules_obey(self, condense, seed, favoured):
        data = concept_table(200, seed, noise=0.15, missing=0.05)
        text = f"""NEVER USE dose
            CUTS size: 2, 5.5, 8
            HIGHER spare FAVOURS {favoured}
            HIGHER size FAVOURS yes
            IF colour = red AND dose > 3 THEN yes"""
        knowledge = Knowledge.from_text(text, data.domain)
        model = Ensemble(condense=condense, n_trees=20, knowledge=knowledge)(data)
        assert model.rules[0].conditions == knowledge.rules[0].conditions
        assert model.rules.expert.tolist() == [True] + [False] * (len(model.rules) - 1)
        assert len(model.rules) > 1
        for rule in model.rules[1:]:
            for condition in leaves(rule.conditions):
                assert condition.column != "dose"
                if condition.op in (Op.GT, Op.LE):
                    assert condition.column != "size" or condition.value in (2, 5.5, 8)
                    rising = knowledge.directions[condition.column]
                    assert (condition.op == Op.GT) == (rule.target == rising)
        again = RuleModel.from_text(model.to_text(), data.domain)
        np.testing.assert_array_equal(again(data, 1), model(data, 1))

    @pytest.mark.parametrize("liked", ["size", "twin"])
    def test_a_preferred_column_wins_over_its_twin(self, condense, liked):
        columns, y = concept()
        data = table(columns | {"twin": columns["size"]}, y)
        model = Ensemble(condense=condense, knowledge=Knowledge(prefer=(liked,)))(data)
        assert {"size", "twin"} & set(model.rules.columns) == {liked}

    def test_only_the_rest_is_learned_in_the_experts_units(self, condense):
        data, test = concept_table(), concept_table(seed=1)
        knowledge = Knowledge.from_text("IF size > 6 THEN yes", data.domain)
        model = Ensemble(condense=condense, knowledge=knowledge, preprocessors=[Normalize()])(data)
        assert model.rules[0].conditions == knowledge.rules[0].conditions
        assert model.rules[1].conditions != model.rules[0].conditions
        assert (model(test) == test.Y).mean() > 0.95


@pytest.mark.parametrize(
    "wrong", [{"n_trees": 0}, {"subspace": 2}, {"max_rules": 1.5}, {"n_rules": 9, "max_rules": 3}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Ensemble(**wrong)(Table("iris"))


def test_paths_traced_in_batches_give_the_same_rules(monkeypatch, heart):
    learner = Ensemble(condense=False, n_trees=20, n_jobs=3)
    at_once = learner(heart).rules
    assert len(at_once) > 200
    monkeypatch.setattr("orangecontrib.rules.learners.ensemble.pool.TRACED_AT_ONCE", 37)
    assert learner(heart).rules == at_once


@pytest.mark.parametrize("seed", range(3))
def test_many_noisy_labels_get_no_rules_beyond_their_concept(seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([rng.integers(2, size=(2, 5000)), rng.random((6, 5000))])
    truth = X[0] != X[1]
    data = table({f"x{i}": x for i, x in enumerate(X)}, truth ^ (rng.random(5000) < 0.04))
    model = Ensemble()(data)
    assert len(model.rules) <= 6 and (model(data) == truth).all()
