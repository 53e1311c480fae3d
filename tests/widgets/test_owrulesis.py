import ast
import random
import shutil
from unittest.mock import patch

import pytest
from Orange.data import Domain, Table
from Orange.preprocess import Impute

from orangecontrib.rules import RulesISLearner
from orangecontrib.rules.learners.rulesis.network_file import load_network, save_network
from orangecontrib.rules.widgets.owrulesis import OWRulesIS
from tests.tables import awkward_table, concept_table


@pytest.fixture
def widget(bench):
    return bench.create(OWRulesIS)


@pytest.fixture
def memory(iris):
    return RulesISLearner().train(iris[::2])[1]


@pytest.fixture
def path(memory, tmp_path):
    save_network(memory, tmp_path / "old.immune")
    return str(tmp_path / "old.immune")


def outputs(bench, widget):
    return [bench.output(widget, name) for name in ("learner", "model", "memory")]


def save(bench, widget, path):
    with patch.object(widget, "_ask", return_value=str(path)):
        widget.save_button.click()
    bench.wait_until(lambda: widget.saving is None, timeout=10_000)


def test_outputs_are_what_a_script_gets(bench, widget, iris):
    bench.send(widget, data=iris)
    learner, model, network = outputs(bench, widget)
    assert learner.params == RulesISLearner().params
    assert model.to_text() == RulesISLearner()(iris).to_text()
    assert len(network.data) == 150
    assert not bench.messages(widget)
    assert "#4.3>5.8<, #2.3>4.4<, #1>1.9<, #0.1>0.6< -> Iris-setosa" in widget.view.toPlainText()
    bench.send(widget, data=None)
    assert outputs(bench, widget)[1:] == [None, None]
    assert not widget.view.toPlainText()
    assert not widget.save_button.isEnabled()


def test_both_aids_can_be_switched_off(bench, widget, iris):
    bench.send(widget, data=iris)
    widget.controls.tolerance.setValue(20)
    assert bench.output(widget, "learner").noise_tolerance == 0.2
    widget.controls.use_tolerance.click()
    widget.controls.simplify.click()
    learner, model, network = outputs(bench, widget)
    assert (learner.noise_tolerance, learner.simplify) == (0, False)
    assert len(model.rules) == len(network.founders)


def test_a_memory_is_extended_with_a_warning(bench, widget, iris, memory):
    bench.send(widget, memory=memory)
    assert sum(bench.output(widget, "model").prior) == 75
    bench.send(widget, data=iris)
    assert sum(bench.output(widget, "model").prior) == 150
    assert "evaluation on remembered rows is not valid" in bench.messages(widget)
    assert "seen before: 75" in bench.messages(widget)
    bench.send(widget, data=concept_table())
    assert "memory's target is 'iris'" in bench.messages(widget)
    assert outputs(bench, widget)[1:] == [None, None]
    bench.send(widget, memory=None)
    assert not bench.messages(widget)


def test_saving_says_what_the_file_holds_or_why_it_failed(bench, widget, iris, tmp_path):
    bench.send(widget, data=iris)
    save(bench, widget, tmp_path / "absent" / "new.immune")
    assert "was not saved" in bench.messages(widget)
    save(bench, widget, tmp_path / "new.immune")
    assert bench.messages(widget) == "Saved to new.immune. The file holds the training rows."
    assert len(load_network(tmp_path / "new.immune").data) == 150


def test_a_file_is_loaded_again_with_the_workflow_and_can_be_forgotten(bench, widget, iris, path):
    with patch.object(widget, "_ask", return_value=path):
        widget.load_button.click()
    assert len(bench.output(widget, "learner").memory.data) == 75
    settings = bench.saved(widget)
    reopened = bench.create(OWRulesIS, ast.literal_eval(repr(settings)))
    bench.send(reopened, data=iris[51:100:2])
    assert sum(bench.output(reopened, "model").prior) == 100
    reopened.forget_button.click()
    assert sum(bench.output(reopened, "model").prior) == 25


def test_the_file_is_found_when_it_moves_with_the_workflow(bench, widget, path, tmp_path):
    widget.load(path)
    bench.wait(widget)
    with patch.object(OWRulesIS, "workflowEnv", lambda _: {"basedir": str(tmp_path)}):
        settings = bench.saved(widget)
    (tmp_path / "moved").mkdir()
    shutil.move(path, tmp_path / "moved")
    with patch.object(OWRulesIS, "workflowEnv", lambda _: {"basedir": str(tmp_path / "moved")}):
        reopened = bench.create(OWRulesIS, settings)
    assert sum(bench.output(reopened, "model").prior) == 75


def test_an_unreadable_file_gives_no_model_without_its_rows(bench, widget, iris, memory, tmp_path):
    bench.send(widget, data=iris)
    (tmp_path / "bad.immune").write_text("a,b\n")
    for name, cause in ("bad.immune", "not a RULES-IS memory"), ("gone.immune", "gone.immune"):
        widget.load(str(tmp_path / name))
        assert outputs(bench, widget) == [None] * 3
        assert cause in bench.messages(widget)
    bench.send(widget, memory=memory)
    assert bench.output(widget, "model").rules
    assert not widget.Error.active


def test_the_report_is_escaped_and_holds_no_antibodies(bench, widget):
    bench.send(widget, data=awkward_table())
    report = bench.report(widget)
    assert "&lt;b&gt;bold" in report
    assert "<b>bold" not in report
    assert "binds" not in report


def test_it_is_small_enough_with_the_antibodies_shown(widget):
    widget.controls.show_antibodies.click()
    assert widget.minimumSizeHint().width() < 800
    assert widget.minimumSizeHint().height() < 700


@pytest.mark.parametrize("seed", range(3))
def test_random_use_leaves_no_stale_output(bench, widget, iris, memory, path, seed):
    rng = random.Random(seed)
    no_target = iris.transform(Domain(iris.domain.attributes))
    choices = {
        "data": [None, iris, iris[1::2], iris[:0], no_target, Table("zoo"), concept_table(3000)],
        "memory": [None, None, memory],
        "preprocessor": [None, Impute()],
    }
    inputs = dict.fromkeys(choices)
    for _ in range(30):
        action = rng.choice([*choices, "data", "load", "forget", "simplify", "reopen", "wait"])
        if action in choices:
            inputs[action] = rng.choice(choices[action])
            bench.send(widget, wait=False, **{action: inputs[action]})
        elif action in ("load", "forget"):
            widget.load(rng.choice([path, path, "absent"]) if action == "load" else "")
        elif action == "simplify":
            widget.controls.simplify.click()
        elif action == "reopen":
            widget = bench.create(OWRulesIS, bench.saved(widget))
            bench.send(widget, wait=False, **inputs)
        else:
            fresh = bench.create(OWRulesIS, bench.saved(widget))
            bench.send(fresh, **inputs)
            assert str(bench.output(widget, "model")) == str(bench.output(fresh, "model"))
            assert repr(bench.output(widget, "memory")) == repr(bench.output(fresh, "memory"))
            assert bench.messages(widget) == bench.messages(fresh)
