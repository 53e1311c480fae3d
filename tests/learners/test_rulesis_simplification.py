"""The kernels that simplify antibodies, against naive versions."""

import numpy as np
import pytest

from orangecontrib.rules import RuleModel, RulesISLearner
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.progress import SILENT
from orangecontrib.rules.core.rule_set import default_smoothing
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.learners.rulesis import generalising, selecting, simplification
from orangecontrib.rules.learners.rulesis.layout import (
    BoundRows,
    BoundSpace,
    Offers,
    ValidationRows,
)
from orangecontrib.rules.learners.rulesis.selection_kernels import exchange, improve
from orangecontrib.rules.learners.rulesis.simplification_kernels import (
    best_bound,
    enclose,
    narrow,
)
from orangecontrib.rules.search.binned import make_test, split_test
from orangecontrib.rules.search.binning import bin_table
from orangecontrib.rules.search.layout import ABOVE, AT_MOST, KNOWN, MISSING, NO_TEST
from tests.search.test_references import reference
from tests.tables import COLOURS, table

pytestmark = pytest.mark.parametrize("seed", range(8))


def mixed_table(seed, n=120):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=n), rng.normal(size=n), rng.integers(3, size=n).astype(float)
    y = np.where(rng.random(n) < 0.15, rng.integers(3, size=n), (a > 0) * 1 + (b > c - 1))
    for column in (a, c):
        column[rng.random(n) < 0.1] = np.nan
    return table({"a": a, "b": b, "c": (c, COLOURS)}, y, ("p", "q", "r"))


def candidates_of(data):
    network = RulesISLearner().train(data)[1]
    binned = bin_table(network.dataset)
    return network, binned, simplification._candidates(network, binned, SILENT, None)


@pytest.mark.parametrize("m", [0.0, 4.0])
def test_the_best_threshold_is_the_best_of_all_that_hold_the_antibody(seed, m):
    rng = np.random.default_rng(seed)
    codes, w = rng.integers(40, size=(7, 60)).astype(np.uint8), rng.random(60) + 0.1
    own = (abs(codes[seed % 7] - 20.0) < 10) ^ (rng.random(60) < 0.2)
    codes[rng.random(codes.shape) < 0.1] = MISSING
    base = w @ own / w.sum()

    def merit(bound):
        met = w * reference(bound, codes[split_test(bound)[0]])
        hits = met @ own
        return (hits + m * base) / (met.sum() + m) if m else hits * np.log(hits / met.sum() / base)

    kinds = [*((AT_MOST, c) for c in range(22, 39)), *((ABOVE, c) for c in range(18)), (KNOWN,)]
    allowed = [make_test(column, *kind) for column in range(7) for kind in kinds]
    rows = BoundRows(codes, np.empty(60, np.int8), np.empty(60, np.uint32))
    facts = np.full(7, 40, np.int32), np.zeros(7, bool), (~own).view(np.uint8)
    space, box = BoundSpace.of(*facts), np.array([[18] * 7, [22] * 7])
    found, _ = best_bound(narrow(np.array([NO_TEST]), rows), rows, space, box, w, base, m)
    assert found in allowed and merit(found) == pytest.approx(max(map(merit, allowed)))


def test_a_box_ends_at_the_members_order_statistics(seed):
    binned = bin_table(mixed_table(seed))
    state = generalising._loosening(binned, np.zeros(binned.n_rows, int), 0)
    ordered = np.sort(binned.codes[:, state.own])
    for skipped in (0, 1, len(state.own) // 4):
        enclose(state.own, skipped, binned.codes, state, np.empty((256, 2)))
        assert (state.box == ordered[:, [skipped, -1 - skipped]].T).all()


def test_candidates_have_their_true_counts_and_no_idle_test(seed):
    _, binned, pool = candidates_of(mixed_table(seed))
    assert pool
    for (label, tests), counts in pool.items():
        met = binned.cover(tests)
        assert counts == pytest.approx(binned.class_weights(binned.w * met))
        assert counts[label] == counts.max()
        for idle in tests if len(tests) > 1 else ():
            assert binned.cover([test for test in tests if test != idle]).sum() > met.sum()


def test_keys_are_the_matches_and_distances_of_a_model(seed):
    network, binned, pool = candidates_of(mixed_table(seed))
    arrays = selecting.CandidateArrays.of(pool, binned)
    antigens = simplification._antigens(network, binned)
    keys, parents = selecting.trial_keys(arrays, network, binned, antigens, 0, SILENT)
    rules = [simplification._rule(binned, *candidate) for candidate in pool]
    model = RuleModel(
        binned.domain,
        [Rule(r.conditions, r.target, tuple(counts)) for r, counts in zip(rules, pool.values())],
        Rule((), "p"),
        Decision.NEAREST,
        smoothing=default_smoothing(binned.class_weights().tolist()),
        scales=selecting.column_scales(binned, "abc"),
    )
    assert (arrays.lengths == model.rules.lengths).all()
    assert arrays.shares == pytest.approx(model.decider.scores[:-1])
    (block,) = model.decider.matcher.blocks(network.data.X[antigens[parents]])
    assert ((keys < 0) == block.unpack(block.rules)).all()
    # A model's thresholds are rounded, and it misses two merged tests of an unknown only once.
    plain = arrays.lengths == np.diff(arrays.starts)
    distances = model.decider.distances(block, np.arange(len(parents)))
    assert keys.clip(0)[plain] == pytest.approx(distances[plain], abs=0.06)


def test_the_chosen_rules_are_those_that_a_recount_cannot_improve(seed):
    rng = np.random.default_rng(seed)
    keys, labels = rng.normal(size=(12, 80)).astype(np.float32), np.arange(12) % 2
    y = np.repeat(np.arange(4, dtype=np.int32) % 3, 20)
    earnings, w = rng.random((13, 3, 2), np.float32), rng.random(80, np.float32) * 10**6
    costs, earnings[-1] = rng.random(12) * 2 * 10**6, 0

    def profit(rules):
        best = np.array(rules)[keys[rules].argmin(axis=0)]
        earned = w * earnings[best, y, (keys[rules].min(axis=0) < 0) * 1]
        return earned.astype(int).sum() - costs[rules].sum()

    arrays = ValidationRows(keys, y, w, np.arange(5) * 20), Offers(labels, earnings, costs)
    ranking, moved = selecting.empty_ranking(12, 80), True
    for rule in range(3):
        n_chosen = exchange(rule, -1, rule, *arrays, ranking)
    chosen = [0, 1, 2]
    while moved:
        n_chosen, moved = improve(0, 12, n_chosen, *arrays, ranking)
        before, chosen = chosen, ranking.chosen[:n_chosen].tolist()
        assert profit(chosen) > profit(before) if moved else chosen == before
    for new in range(-1, 12):
        for old in [-1, *chosen]:
            other = sorted({*chosen, new} - {old, -1})
            assert not other or profit(other) <= profit(chosen) + 0.5
