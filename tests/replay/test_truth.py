"""What the replay of CN2+ says about candidates, against all refinements counted naively."""

import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orangecontrib.rules import CN2PlusLearner
from orangecontrib.rules.core.conditions import LOWER_BOUNDS, UPPER_BOUNDS
from orangecontrib.rules.learners.cn2plus import narration, steps
from orangecontrib.rules.replay.coverage import MEASURES, Ranking
from orangecontrib.rules.replay.frames import Role
from orangecontrib.rules.replay.recording import record
from tests.learners.test_cn2plus import CHOICES, listen, of_type, three_classes
from tests.learners.test_cn2plus_search import all_tests, g_statistic, random_table
from tests.learners.test_cn2plus_textbook import lenses, single_tests
from tests.replay.test_recording import meeting, of_kind


def worked_out(formula):
    formula = formula.replace("−", "-").replace("×", "*").replace("log₂", "log2")
    return eval(formula, {"log2": math.log2, "ln": math.log})


@settings(max_examples=80)
@given(CHOICES, st.integers(0, 20))
def test_whatever_would_beat_the_best_fails_a_test(choices, seed):
    _, heard = listen(CN2PlusLearner(**choices), three_classes(seed)[:70])
    for level in of_type(heard, steps.BeamLevel):
        assert len(level.candidates) <= choices["beam_width"]
        assert bool(level.rejected) == bool(level.n_rejected)
        for rejection in level.rejected:
            assert rejection.value <= rejection.needed + 1e-6
            assert level.best is None or rejection.candidate.score >= level.best.score - 1e-9
            if rejection.test in (steps.Test.SIGNIFICANCE, steps.Test.STOPPING):
                hits, total = rejection.candidate.hits, rejection.candidate.total
                assert rejection.value == pytest.approx(
                    g_statistic(hits, total, rejection.expected)
                )


@pytest.mark.parametrize("seed", range(4))
def test_the_first_candidates_are_all_single_conditions(seed):
    data = random_table(seed, 6)
    learner = CN2PlusLearner.preset("Classic CN2", measure="laplace", weights_are_counts=True)
    level = of_type(listen(learner, data)[1], steps.BeamLevel)[0]
    own = data.W * (data.domain.class_var.values.index(level.cloud.target) == data.Y)
    naive = {
        (met @ own, met @ (data.W - own)) for met in all_tests(data) if met @ own and not met.all()
    }
    assert set(zip(level.cloud.positives, level.cloud.negatives)) == naive
    for point, positives in enumerate(level.cloud.positives):
        assert own[meeting(level.cloud.rule(point), data)].sum() == positives


def test_a_pure_rule_on_two_rows_is_shown_to_fail_the_significance_test(iris):
    replay = record(CN2PlusLearner.preset("Classic CN2"), iris)
    rejected = of_kind(replay, "Rejected")[0]
    assert "sepal width > 3.05" in rejected.sentence and "significance test" in rejected.sentence
    assert rejected.panel.bars[0].note == "significance: G 3.09 < 3.84"
    assert len(rejected.rows) == 2
    assert "no candidate passes" in replay.frames[replay.frames.index(rejected) + 1].sentence
    assert max(len(frame.panel.bars) for frame in of_kind(replay, "Beam")) == 5


@pytest.mark.parametrize("preset", ["Classic CN2", "Subgroups", "PRISM", "RIPPER"])
def test_no_rule_has_two_bounds_on_one_side_of_a_column(preset, heart):
    replay = record(CN2PlusLearner.preset(preset), heart[:120])
    for box in (box for frame in replay.frames for box in frame.boxes):
        for side in LOWER_BOUNDS, UPPER_BOUNDS:
            columns = Counter(c.column for c in box.rule.conditions if c.op in side)
            assert max(columns.values(), default=1) == 1


@pytest.mark.parametrize("preset", ["Classic CN2", "PRISM", "RIPPER"])
def test_a_student_who_redoes_the_working_gets_its_result(preset, heart):
    pattern = r"(?:G|Precision|gain|\(p \+ n\)) = ([^=]+) = (−?\d+(?:\.\d+)?)"
    frames = record(CN2PlusLearner.preset(preset), heart[:150]).frames
    found = [match for frame in frames if (match := re.search(pattern, frame.working))]
    assert found
    for match in found:
        assert worked_out(match[1]) == pytest.approx(worked_out(match[2]), abs=0.02)


class TestCoverageSpace:
    def test_the_path_adds_up_the_rules_and_the_search_fills_the_rest(self, heart):
        replay = record(CN2PlusLearner.preset("Classic CN2"), heart)
        for frame in of_kind(replay, "Beam")[::7]:
            ranking, model = Ranking(frame.coverage, "precision"), frame.model()
            own = heart.domain.class_var.values.index(frame.coverage.target) == heart.Y
            covered = np.logical_or.accumulate(model.matches(heart), axis=1).T.astype(int)
            np.testing.assert_allclose(ranking.path[1:], covered @ np.column_stack([own, ~own]))
            np.testing.assert_allclose(ranking.origin + ranking.searched, [own.sum(), (~own).sum()])
            assert frame.coverage.marks[0][:2] == (own[frame.rows].sum(), (~own)[frame.rows].sum())

    def test_prism_climbs_the_left_edge(self):
        frame = of_kind(record(CN2PlusLearner.preset("PRISM"), lenses()), "Stop")[0]
        assert Ranking(frame.coverage, "precision").path.tolist() == [[0, 0], [3, 0], [4, 0]]

    def test_another_measure_prefers_another_rule(self, heart):
        coverage = of_kind(record(CN2PlusLearner.preset("PRISM"), heart), "Condition")[0].coverage
        precise, wide = (Ranking(coverage, measure) for measure in ("precision", "wracc"))
        assert precise.mark(precise.winner).role == Role.CURRENT
        assert "The step's rule scores" in wide.sentence() and "step's" not in precise.sentence()
        own = heart.domain.class_var.values.index(coverage.target) == heart.Y
        best = max(met @ (own - own.mean()) for met in single_tests(heart, True))
        rows = meeting(wide.mark(wide.winner).rule, heart)
        assert (own - own.mean())[rows].sum() == pytest.approx(best)

    @pytest.mark.parametrize("measure", MEASURES)
    def test_an_isometric_has_one_score(self, measure, heart):
        ranking = Ranking(of_kind(record(CN2PlusLearner(), heart), "Beam")[0].coverage, measure)
        *others, winners = ranking.isometrics()
        top = float(ranking.scores(ranking.points[ranking.winner]))
        scale = max(abs(top), 1)
        assert ranking.scores(winners) == pytest.approx(top, abs=2e-3 * scale)
        assert sum(len(line) > 10 for line in others) > 6
        assert all(np.ptp(ranking.scores(line)) < 2e-3 * scale for line in others if len(line))


def test_a_very_wide_table_shows_only_the_beam_and_says_so(iris, monkeypatch):
    whole = record(CN2PlusLearner(), iris)
    monkeypatch.setattr(narration, "MAX_LISTED_BINS", 10)
    brief, heard = record(CN2PlusLearner(), iris), []
    CN2PlusLearner()(iris, observer=heard.append)
    levels = [step for step in heard if hasattr(step, "is_listed")]
    assert levels and not any(step.is_listed or len(step.cloud.positives) for step in levels)
    assert str(brief.model) == str(whole.model)
    beams = [frame for frame in brief.frames if "best candidate" in frame.sentence]
    assert beams and all("that passes" in frame.sentence for frame in beams)
    assert not whole.limits and ["outside the beam" in limit for limit in brief.limits] == [True]
