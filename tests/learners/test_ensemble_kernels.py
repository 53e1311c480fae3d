"""The ensemble's shortcuts against naive versions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orangecontrib.rules import AdaptiveRuleEnsembleLearner as Ensemble
from orangecontrib.rules import Knowledge
from orangecontrib.rules.core.bits import pack_rows
from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.progress import SILENT
from orangecontrib.rules.learners.ensemble import histogram_kernels, sizing
from orangecontrib.rules.learners.ensemble.boosting import PoolSettings
from orangecontrib.rules.learners.ensemble.condensing import Condenser
from orangecontrib.rules.learners.ensemble.distillation import distillation_set
from orangecontrib.rules.learners.ensemble.joint_condensing import JointCondenser
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions
from orangecontrib.rules.learners.ensemble.points_kernels import backed_gain, best_test
from orangecontrib.rules.learners.ensemble.pool import grow_pool
from orangecontrib.rules.learners.ensemble.slopes import Trends
from orangecontrib.rules.learners.ensemble.stage_totals import StageTotals
from orangecontrib.rules.learners.ensemble.training import TrainingRows
from orangecontrib.rules.search.binned import make_test
from orangecontrib.rules.search.binning import bin_table
from orangecontrib.rules.search.condition_kernels import passes
from orangecontrib.rules.search.layout import (
    ABOVE,
    AT_MOST,
    CHILD,
    COLUMN_SHIFT,
    KNOWN,
    MISSING,
    TEST,
    UNKNOWN,
)
from orangecontrib.rules.search.objective_kernels import assess
from orangecontrib.rules.search.trees import path
from tests.tables import concept_table, table

seeds = given(st.integers(0, 10**6))


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, histogram_kernels.AT_ONCE))
def test_rows_with_weight_are_summed_by_bin(seed, n_columns):
    rng = np.random.default_rng(seed)
    codes, terms = rng.integers(256, size=(6, 128), dtype=np.uint8), rng.normal(size=(128, 4))
    inside, w = rng.random(128) < 0.6, rng.integers(3, size=128).astype(float)
    rows, columns = np.empty(128, np.uint32), rng.permutation(6)[:n_columns]
    rows = rows[: histogram_kernels.list_rows(pack_rows(inside[None])[0], w, rows)]
    np.testing.assert_array_equal(rows, np.flatnonzero(inside & (w > 0)))
    sums, expected = np.zeros((2, 4, 256, 4))
    histogram_kernels.sum_by_bin(codes, columns, rows, terms, sums)
    for own, column in zip(expected, columns):
        np.add.at(own, codes[column, rows], terms[rows])
    np.testing.assert_array_equal(sums, expected)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 3))
def test_the_best_threshold_allows_for_gaps_unknowns_and_directions(seed, allowed):
    rng = np.random.default_rng(seed)
    codes, hits = rng.choice([2, 3, 7, 8, 15, 17, MISSING], 60), rng.random(60) < 0.4
    terms, sums = (
        np.column_stack([hits - 0.4, np.full(60, 0.24), hits - 0.41, hits]),
        np.zeros((256, 4)),
    )
    np.add.at(sums, codes, terms)
    whole = tuple(terms.sum(axis=0))
    rest = *whole[:2], 0.3, 2.0

    def gain_of(test):
        return backed_gain(*terms[[passes(test, code) for code in codes]].sum(axis=0), rest)

    kinds = [kind for kind in (AT_MOST, ABOVE) if allowed >> kind & 1]
    known = codes[codes != MISSING]
    tests = [make_test(0, kind, code) for kind in kinds for code in range(known.min(), known.max())]
    best = max(map(gain_of, [*tests, make_test(0, UNKNOWN), make_test(0, KNOWN)]))
    gain, test = best_test(sums, 20, False, allowed, rest, whole, 1e-12)
    assert gain == pytest.approx(best, abs=1e-9)
    assert gain_of(test) == pytest.approx(best) if best > 1e-9 else test == -1
    assert best_test(sums, 20, False, allowed, rest, whole, best + 1e-6)[1] == -1


@settings(max_examples=30)
@seeds
def test_accuracy_is_kept_up_while_some_classes_rise_and_fall(seed):
    rng = np.random.default_rng(seed)
    y, w = rng.integers(7, size=50, dtype=np.int32), rng.random(50)
    totals, changed = np.zeros((7, 50)), np.arange(7)
    ceilings, rivals = np.full(50, -np.inf), np.zeros(50, np.int32)
    for _ in range(25):
        leads = totals == totals.max(axis=0)
        expected = w @ (leads[y, np.arange(50)] / leads.sum(axis=0))
        assert assess(totals, y, w, ceilings, rivals, changed) == pytest.approx(expected)
        changed = rng.choice(7, 2, replace=False)
        totals[changed] += rng.integers(-2, 3, size=(2, 50))


@pytest.mark.parametrize("kind", [Condenser, JointCondenser])
def test_totals_follow_every_stage(kind):
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(size=(3, 300))
    y = np.digitize(a - b + 0.2 * rng.normal(size=300), [-0.3, 0, 0.3])
    data = table({"a": a, "b": np.where(c < 0.1, np.nan, b), "c": c}, y, tuple("pqrs"))
    training = TrainingRows.of(Dataset(data), EnsembleOptions.of(Ensemble().params))
    pool = grow_pool(training.sample, PoolSettings(n_trees=10))
    rows = distillation_set(pool, None, rng, SILENT)
    condenser, n = kind(pool, training, rows, 20, None, rng), training.sample.n_rows
    followed, stage = StageTotals(training, training.as_held_out()), None
    for stage in filter(None, condenser.stages()):
        followed.follow(stage)
        odds = np.exp(followed.totals[:, rows.origins[:n]])
        fitted = (condenser.loss.odds / condenser.loss.mass)[:, :n]
        np.testing.assert_allclose(odds / odds.sum(axis=0), fitted, 1e-6)
    assert len(stage.tests) > 10 and any(stage.slopes) == (kind is JointCondenser)


@settings(max_examples=10)
@seeds
def test_trends_are_the_gains_of_least_squares(seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice([*range(0, 250, 25), MISSING], (20, 80)).astype(np.uint8)
    w, errors = rng.integers(3, size=80).astype(float), rng.normal(size=80)
    expected = []
    for column in codes:
        weights = w * (column != MISSING)
        x = column - np.average(column, weights=weights)
        expected.append((weights * errors @ x) ** 2 / (weights @ x**2))
    np.testing.assert_allclose(Trends(codes, w).gains(w * errors), expected, 1e-3, 1e-4)


def test_a_column_weighs_by_its_highest_test_in_each_tree():
    pool = grow_pool(bin_table(concept_table(300, noise=0.2)), PoolSettings(n_trees=8))
    expected = np.zeros((len(pool.members), pool.binned.n_columns))
    for own, (tree, *_) in zip(expected, pool.members):
        for node in np.flatnonzero(tree[:, CHILD]):
            column = tree[node, TEST] >> COLUMN_SHIFT
            own[column] = max(own[column], (len(path(tree, node)) + 1) ** -0.5)
    np.testing.assert_allclose(pool.depth_weights(), expected.sum(axis=0))


def test_a_fit_stops_once_its_size_is_settled_and_a_study_agrees(monkeypatch):
    data, sizes, stages = concept_table(400, noise=0.1), [], Condenser.stages

    def counted(condenser):
        for stage in stages(condenser):
            sizes.append(len(condenser.tests))
            yield stage

    monkeypatch.setattr(Condenser, "stages", counted)
    model = Ensemble()(data)
    assert sizing.last_tried(len(model.rules)) <= max(sizes) < 15
    study = Ensemble().study(data)
    assert len(study.curve.training) > 20 and str(study.model()) == str(model)


def test_totals_count_the_experts_rules_too(heart):
    knowledge = Knowledge.from_text("IF age > 60 THEN 1\nIF gender = female THEN 0", heart.domain)
    options = EnsembleOptions.of(Ensemble(knowledge=knowledge).params)
    training, rng = TrainingRows.of(Dataset(heart), options), np.random.default_rng(0)
    pool = grow_pool(training.sample, PoolSettings(n_trees=10))
    rows = distillation_set(pool, None, rng, SILENT)
    condenser = Condenser(pool, training, rows, 5, None, rng)
    followed = StageTotals(training, training.held_out(heart, np.ones(len(heart))))
    for stage in filter(None, condenser.stages()):
        followed.follow(stage)
    expected = np.tile(stage.start, (len(heart), 1))
    learned = [training.sample.cover(tests)[training.sample.row_of] for tests in stage.tests]
    for matches, label, points in zip([*training.kept.matches(heart).T, *learned], *stage[1:3]):
        expected[matches, label] += points
    assert len(stage.points) == 7 and stage.points[:2].any()
    np.testing.assert_allclose(followed.totals.T, expected)
