"""Kernels are compiled in the background, and that gives way to real work and to exiting."""

import gc
import subprocess
import sys
import threading

import numba
import pytest

from orangecontrib.rules.widgets.owcn2plus import OWCN2Plus
from orangecontrib.rules.widgets.owrelabelreview import OWRelabelReview
from orangecontrib.rules.widgets.owruleviewer import OWRuleViewer
from orangecontrib.rules.widgets.shared import tasks
from orangecontrib.rules.widgets.shared.warm_up import QUIET_SECONDS, WarmUp
from orangecontrib.rules.widgets.shared.warm_up_fits import FITS

PATIENCE = 120


def finish(warm_up):
    warm_up.thread.join(PATIENCE)
    assert not warm_up.thread.is_alive()


def run(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, timeout=10 * PATIENCE)


def test_placing_a_widget_starts_with_its_learner(bench):
    bench.create(OWRuleViewer)
    bench.create(OWCN2Plus)
    assert [call.args for call in bench.warm_up.call_args_list] == [(), ("CN2PlusLearner",)]
    assert "CN2PlusLearner" in FITS


def test_placing_relabel_review_starts_with_its_search(bench):
    bench.create(OWRelabelReview)
    assert bench.warm_up.call_args.args == ("review",)
    assert "review" in FITS


def test_each_fit_runs_once_the_wanted_first_and_despite_failures():
    done, interval = [], sys.getswitchinterval()
    fits = {name: lambda _, name=name: done.append(name) for name in "abc"}
    warm_up = WarmUp({"faulty": lambda _: 1 / 0} | fits)
    warm_up.start("c")
    finish(warm_up)
    warm_up.start("a")
    finish(warm_up)
    assert done == ["c", "a", "b"]
    assert sys.getswitchinterval() == pytest.approx(interval, rel=0.01)
    assert gc.get_freeze_count() < 10_000  # Python 3.12 keeps a few hundred there


def test_a_widgets_task_cancels_the_fit_which_is_repeated_after_it(qtbot, monkeypatch):
    events, begun, working = [], threading.Event(), threading.Event()

    def fit(progress):
        events.append("fit")
        begun.set()
        working.wait(PATIENCE)
        progress(0.5)
        events.append("fitted")

    def work(_):
        working.set()
        threading.Event().wait(3 * QUIET_SECONDS)
        events.append("task")

    monkeypatch.setattr(tasks, "WARM_UP", warm_up := WarmUp({"only": fit}))
    warm_up.start()
    assert begun.wait(PATIENCE)
    worker = tasks.Worker(None)
    with qtbot.waitSignal(worker.done, timeout=1000 * PATIENCE):
        worker.run(work)
    finish(warm_up)
    assert events == ["fit", "task", "fit", "fitted"]


def test_a_task_that_needs_the_compiler_gets_it_from_a_resting_warm_up():
    inside, working = threading.Event(), threading.Event()

    def slow_to_type(x):
        raise NotImplementedError

    @numba.extending.overload(slow_to_type)
    def _(x):
        inside.set()
        working.wait(PATIENCE)
        return lambda x: x

    kernel = numba.njit(lambda x: slow_to_type(x))
    warm_up = WarmUp({"only": lambda _: kernel(1)})
    warm_up.start()
    assert inside.wait(PATIENCE)
    with warm_up.giving_way():
        working.set()
        warm_up.thread.join(1)
        assert not kernel.signatures
        assert numba.njit(lambda x: x + 1)(1) == 2
    finish(warm_up)
    assert kernel.signatures


EXITING = """
import atexit, itertools, threading, numba
from orangecontrib.rules.widgets.shared.warm_up import WarmUp
compiling = threading.Event()
def fit(_):
    for number in itertools.count():
        numba.njit(lambda x: x + number)(1)
        compiling.set()
warm_up = WarmUp({"endless": fit})
atexit.register(lambda: print(warm_up.thread.is_alive()))
warm_up.start()
compiling.wait()
"""


def test_the_thread_has_ended_before_the_process_does():
    done = run(EXITING)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "False", "")


REAL_FITS = """
import gc, warnings
from Orange.data import Table
from orangecontrib import rules
from orangecontrib.rules.core.notes import RulesWarning
from orangecontrib.rules.core.progress import SILENT
from orangecontrib.rules.widgets.review.searching import search
from orangecontrib.rules.widgets.shared.warm_up_fits import FITS

def compiled():
    kernels = [item for item in gc.get_objects() if type(item).__name__ == "CPUDispatcher"]
    ours = [kernel for kernel in kernels if "orangecontrib" in kernel.py_func.__module__]
    return {(kernel.__name__, str(types)) for kernel in ours for types in kernel.signatures}

with warnings.catch_warnings(action="error", category=RulesWarning):
    for fit in FITS.values():
        fit(SILENT)
before = compiled()
for data in map(Table, ["heart_disease", "iris", "zoo", "housing"]):
    study = rules.AdaptiveRuleEnsembleLearner().study(data)
    models = [study.model(), rules.CN2PlusLearner()(data)]
    if data.domain.has_discrete_class:
        study.leftovers()
        search(data, "auto", None, None, (), SILENT, lambda _: None)
        models.append(rules.RulesISLearner()(data))
    for model in models:
        model(data), model.explain(data), rules.evidence_on(model, data)
print(bool(before), sorted(name for name, _ in compiled() - before))
"""


def test_the_fits_leave_nothing_to_compile_for_usual_tables():
    done = run(REAL_FITS)
    assert done.stdout.strip() == "True []", done.stderr
