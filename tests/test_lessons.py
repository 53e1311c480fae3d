"""Each example workflow runs to its end, and shows what its notes say."""

from pathlib import Path

import pytest
from Orange.canvas.config import Config
from Orange.evaluation import CA
from orangecanvas.application.examples import workflows

from doc import make_lessons
from orangecontrib.rules import tutorials
from tests.workflows import finished

FOLDER = Path(tutorials.__file__).parent
pytestmark = pytest.mark.usefixtures("qapp")


def results(widget):
    return {slot.learner.name: slot.results.value for slot in widget.learners.values()}


def accuracies(widget):
    return {name: CA(result)[0] for name, result in results(widget).items()}


def test_the_files_are_up_to_date_and_in_the_help_menu():
    expected = make_lessons.files()
    assert {name: (FOLDER / name).read_text(encoding="utf-8") for name in expected} == expected
    listed = {Path(example.abspath()).name for example in workflows(Config())}
    assert {name for name in expected if name.endswith(".ows")} <= listed


def test_tour():
    with finished(FOLDER / "1-tour.ows") as widgets:
        scores = accuracies(widgets["Test and Score"])
        assert len(scores) == 5
        assert scores["Adaptive Rule Ensemble"] > max(scores["Tree"], scores["CN2 Rule Induction"])


def test_genes():
    with finished(FOLDER / "2-genes.ows") as widgets:
        (training,), (honest,) = (
            accuracies(widgets[f"{t} score"]).values() for t in ("Training", "Honest")
        )
        assert training > honest > 0.9
        assert len(widgets["Adaptive Rule Ensemble"].model.rules) <= 20


def test_replay():
    with finished(FOLDER / "3-replay.ows") as widgets:
        for title in "Covering", "Immune network", "Boosting":
            assert len(widgets[title].replay) > 5


def test_wrong_labels():
    with finished(FOLDER / "4-wrong-labels.ows") as widgets:
        plain, cleaning = accuracies(widgets["Test and Score"]).values()
        assert cleaning > plain


def test_hypothesis():
    with finished(FOLDER / "5-hypothesis.ows") as widgets:
        scored = results(widgets["Test and Score"]).values()
        rules, forest, both = (((r.actual == 1) & (r.predicted[0] == 0)).sum() for r in scored)
        assert both < min(rules, forest)


def test_inductive_bias():
    with finished(FOLDER / "6-inductive-bias.ows") as widgets:
        boxes, diagonal = (
            [entry.score.accuracy for entry in widgets[f"Compare on {name}"].entries]
            for name in ("boxes", "diagonal")
        )
        assert boxes[0] > boxes[1]
        assert diagonal[0] < diagonal[1]
        assert [len(widgets[f"CN2+ on {n}"].model.rules) for n in ("numbers", "recoded")] == [0, 1]


def test_memory():
    with finished(FOLDER / "7-memory.ows") as widgets:
        first, later = (widgets[f"{when} animals"].model for when in ("First", "Later"))
        assert sum(first.prior) < 35
        assert sum(later.prior) == 101
        assert len(later.rules) >= len(first.rules)
