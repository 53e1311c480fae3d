"""Time each feature through each interface, on generated tables, with its peak memory.

    python -m benchmarks.everything [--inputs small tall ...] [--only TEXT ...] [--scale 0.1]

Each case runs in a process of its own (by forking, so not on Windows). Memory is what that
process adds to the table. "GUI" is the longest time for which a widget answered no event, and
"CPU" the most processor time that the GUI thread used without answering one.
"""

import argparse
import gc
import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import psutil
from AnyQt.QtCore import QTimer, qInstallMessageHandler
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore

import orangecontrib.rules as rules
from benchmarks.inputs import SHAPES, generate, with_number, with_patients, with_two_classes
from doc.screenshots import wait_until
from orangecontrib.rules.core.checking import check_rules
from orangecontrib.rules.evaluation.scoring import cross_validate
from orangecontrib.rules.interop.export import FORMATS
from orangecontrib.rules.replay.recording import record
from orangecontrib.rules.widgets.owcn2plus import OWCN2Plus
from orangecontrib.rules.widgets.owcombinemodels import OWCombineModels
from orangecontrib.rules.widgets.owcomparemodels import OWCompareModels
from orangecontrib.rules.widgets.owensemble import OWEnsemble
from orangecontrib.rules.widgets.owrelabelreview import OWRelabelReview
from orangecontrib.rules.widgets.owruleeditor import OWRuleEditor
from orangecontrib.rules.widgets.owrulereplay import OWRuleReplay
from orangecontrib.rules.widgets.owrulesis import OWRulesIS
from orangecontrib.rules.widgets.owruleviewer import OWRuleViewer
from orangecontrib.rules.widgets.owsignature import OWSignature
from tests.widgets.bench import Bench

DIALECTS = "sqlite", "duckdb", "postgres", "spark"
TWO_FOLDS = {"n_folds": 0, "__version__": 4}
TEXT = "IF x0 > tune(-1, 2) AND x1 > 0 THEN c1\nELSE c0"
LEARNERS = {
    "ensemble": rules.AdaptiveRuleEnsembleLearner(),
    "pool": rules.AdaptiveRuleEnsembleLearner(condense=False),
    "CN2+": rules.CN2PlusLearner(),
    "RULES-IS": rules.RulesISLearner(),
    "expert": rules.ExpertRulesLearner(TEXT),
}
# Each option of the ensemble: its arguments, the widget's settings, and what it needs of the table.
FEATURES: dict[str, tuple[dict[str, Any], dict[str, Any] | None, Callable[[Table], Table]]] = {
    "groups": ({}, {}, with_patients),
    "numbers": ({}, {}, with_number),
    "slopes": ({"slopes": True}, None, lambda data: data),
    "a wanted sensitivity": (
        {"policy": rules.Policy("c1", sensitivity=0.9)},
        None,
        lambda data: data,
    ),
    "ten columns": ({"max_columns": 10}, None, lambda data: data),
}
# A case prepares its work, untimed, and returns it.
Case = Callable[[], Callable[[], Any]]


def script_cases(data: Table) -> Iterator[tuple[str, Case]]:
    def with_model(name: str, use: Callable[[Any], Any]) -> Case:
        return lambda: partial(use, LEARNERS[name](data))

    def ready(work: Callable[..., Any], *arguments: Any) -> Case:
        return lambda: partial(work, *arguments)

    for name, learner in LEARNERS.items():
        yield f"script: fit {name}", ready(learner, data)
        yield f"script: predict {name}", with_model(name, lambda model: model(data, model.Probs))
        if name != "expert":
            adapter = rules.SklearnClassifier(learner)
            yield f"scikit-learn: fit {name}", ready(adapter.fit, data.X, data.Y)
    yield "script: explain", with_model("CN2+", lambda model: model.explain(data))
    yield "script: count rules", with_model("CN2+", lambda model: model.count(data))
    yield "script: check rules", with_model("CN2+", lambda model: check_rules(model, data))
    yield "script: all exports", with_model("CN2+", export_all)
    yield "script: review labels", ready(rules.review_labels, data)
    yield "script: replay CN2+", ready(record, LEARNERS["CN2+"], data)
    yield "script: compare CN2+", ready(partial(cross_validate, n_folds=5), LEARNERS["CN2+"], data)


def export_all(model: rules.RuleModel) -> list[str]:
    texts = [rules.export_rules(model, form) for form in FORMATS if form != "card"]
    return texts + [rules.export_rules(model, "sql", dialect=dialect) for dialect in DIALECTS]


def feature_cases(data: Table) -> Iterator[tuple[str, Case]]:
    def script(learner: Any, prepare: Callable[[Table], Table]) -> Callable[[], Any]:
        return partial(learner, prepare(data))

    def widget(
        cls: Any, *parts: Any, name: str, prepare: Callable[[Table], Table]
    ) -> Callable[[], str]:
        return drive(cls, *parts, **{name: prepare(data)})

    def query(dialect: str) -> Callable[[], str]:
        return partial(rules.export_rules, ensemble(data), "sql", dialect=dialect)

    for feature, (options, settings, prepare) in FEATURES.items():
        learner = rules.AdaptiveRuleEnsembleLearner(**options)
        yield f"feature, script: {feature}", partial(script, learner, prepare)
        if settings is not None:
            yield (
                f"feature, widget: {feature}",
                partial(widget, OWEnsemble, settings, name="data", prepare=prepare),
            )
        scoring = partial(
            widget, OWTestAndScore, TWO_FOLDS, learner, name="train_data", prepare=prepare
        )
        yield f"feature, Test and Score: {feature}", scoring
    ensemble = LEARNERS["ensemble"]
    yield "feature, script: CN2+ for numbers", partial(script, LEARNERS["CN2+"], with_number)
    yield (
        "feature, script: score card",
        lambda: partial(rules.export_rules, ensemble(with_two_classes(data)), "card"),
    )
    for dialect in DIALECTS:
        yield f"feature, script: {dialect}", partial(query, dialect)
    yield "feature, widget: Signature", partial(drive, OWSignature, data=data, learner=ensemble)
    yield (
        "feature, stop in mid-fit: Signature",
        partial(stop, OWSignature, None, data=data, learner=ensemble),
    )
    yield (
        "feature, stop in mid-fit: numbers",
        lambda: stop(OWEnsemble, None, data=with_number(data)),
    )


def widget_cases(data: Table) -> Iterator[tuple[str, Case]]:
    cn2, expert = LEARNERS["CN2+"], LEARNERS["expert"]
    for cls in OWEnsemble, OWCN2Plus, OWRulesIS, OWRelabelReview:
        yield f"widget: {cls.name}", partial(drive, cls, data=data)
    yield "widget: Rule Viewer", lambda: drive(OWRuleViewer, model=cn2(data), data=data)
    yield "widget: Rule Editor", partial(drive, OWRuleEditor, {"text": TEXT}, data=data)
    yield "widget: Rule Replay", partial(drive, OWRuleReplay, learner=cn2, data=data)
    parts = {"rule_learner": expert, "other_learner": cn2}
    yield "widget: Combine Models", partial(drive, OWCombineModels, **parts, data=data)
    yield "widget: Compare Models", partial(drive, OWCompareModels, None, cn2, data=data)
    for cls, inputs in (
        *((cls, {}) for cls in (OWEnsemble, OWCN2Plus, OWRulesIS, OWRelabelReview)),
        (OWRuleReplay, {"learner": cn2}),
        (OWCombineModels, parts),
        (OWCompareModels, {}),
    ):
        inserted = cn2 if cls is OWCompareModels else None
        yield f"stop in mid-fit: {cls.name}", partial(stop, cls, inserted, data=data, **inputs)
    yield "steps: decide all suspects, change the ID, undo", partial(review_steps, data)
    yield "steps: paste 40,000 rules", partial(paste_rules, data)
    for name, learner in LEARNERS.items():
        two_folds = partial(drive, OWTestAndScore, TWO_FOLDS)
        yield f"Test and Score, 2 folds: {name}", partial(two_folds, learner, train_data=data)


def opened(cls: Any, settings: Any = None, inserted: Any = None) -> tuple[Bench, Any]:
    bench = Bench(wait_until)
    widget = bench.create(cls, settings)
    if inserted is not None:
        widget.insert_learner(0, inserted)
    widget.show()
    QApplication.processEvents()
    return bench, widget


def stalls(widget: Any, *steps: Callable[[], Any]) -> str:
    def beat() -> None:
        beats.append((time.perf_counter(), time.thread_time()))

    beats: list[tuple[float, float]] = []
    timer = QTimer(interval=10, timeout=beat)
    timer.start()
    beat()
    for step in steps:
        step()
        QTest.qWait(20)
    beat()
    if errors := [str(message) for message in widget.Error.active]:
        raise RuntimeError(errors)
    return "GUI {:.2f} s, CPU {:.2f} s".format(*np.diff(beats, axis=0).max(axis=0))


def drive(
    cls: Any, settings: Any = None, inserted: Any = None, /, **inputs: Any
) -> Callable[[], str]:
    bench, widget = opened(cls, settings, inserted)

    def work() -> None:
        bench.send(widget, **inputs)
        if cls is OWTestAndScore:
            wait_until(lambda: widget.learners[0].results is not None, 1e7)
            if not widget.learners[0].results.success:
                raise widget.learners[0].results.exception

    return partial(stalls, widget, work)


def stop(cls: Any, inserted: Any, /, **inputs: Any) -> Callable[[], str]:
    """Cancel at three moments, and then delete. The work has ended when its thread is free."""
    bench, widget = opened(cls, None, inserted)

    def work() -> str:
        waits = []
        for moment, action in (300, None), (1000, None), (2500, None), (700, bench.close):
            bench.send(widget, wait=False, **inputs)
            QTest.qWait(moment)
            task, start = widget.task, time.perf_counter()
            (action or widget.cancel_button.click)()
            answered = time.perf_counter() - start
            wait_until(task.future.done if task else lambda: True, 1e7)
            waits.append((answered, time.perf_counter() - start))
        return "GUI {:.2f} s, work ends in {:.2f} s".format(*np.max(waits, axis=0))

    return work


def review_steps(data: Table) -> Callable[[], str]:
    bench, widget = opened(OWRelabelReview)
    bench.send(widget, data=data)
    review_panel, rest = (
        widget.review_panel,
        partial(wait_until, widget.review_panel.view.isEnabled, 1e7),
    )
    keep, choose_id = partial(review_panel.decide, "keep"), partial(widget.choose_id, "x0")
    steps = (
        review_panel.view.selectAll,
        keep,
        rest,
        choose_id,
        rest,
        review_panel.bar.undo.trigger,
        rest,
    )
    return partial(stalls, widget, *steps)


def paste_rules(data: Table) -> Callable[[], str]:
    bench, widget = opened(OWRuleEditor)
    bench.send(widget, data=data[:1000])
    text = "".join(f"IF x0 > {number / 1000} THEN c1\n" for number in range(40_000))
    return partial(
        stalls, widget, partial(widget.editor.replace_all, text), lambda: bench.wait(widget)
    )


def run(case: Case, label: str) -> None:
    qInstallMessageHandler(lambda *_: None)  # the offscreen platform warns of each window
    _app = QApplication([])
    work, process, done = case(), psutil.Process(), threading.Event()
    gc.collect()  # the first collection after a fork copies the parent's pages
    sizes = [process.memory_info().rss]

    def watch_memory() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch_memory, daemon=True).start()
    start = time.perf_counter()
    try:
        result = work()
    except ValueError as error:
        print(f"{label:<58} refused: {error}", flush=True)
        os._exit(0)
    seconds = time.perf_counter() - start
    added = (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e6
    stall = f"   {result}" if isinstance(result, str) and result.startswith("GUI") else ""
    print(f"{label:<58}{seconds:>9.3f} s{added:>7.0f} MB{stall}", flush=True)
    os._exit(0)  # Qt does not survive being torn down in a forked process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--inputs", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose name has this text")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--patience", type=float, default=300, help="seconds for each case")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for _, case in script_cases(generate("small", 0.3)):  # loads the kernels
        case()()
    for name in "ensemble", "CN2+":
        LEARNERS[name](with_number(generate("small", 0.3)))
    for kind in args.inputs:
        data = generate(kind, args.scale)
        stored = data.X.data.nbytes + data.X.indices.nbytes if data.is_sparse() else data.X.nbytes
        print(f"\n{kind}: {len(data):,} x {data.X.shape[1]:,}, {stored / 1e6:.0f} MB", flush=True)
        for name, case in (*script_cases(data), *widget_cases(data), *feature_cases(data)):
            if any(text in name for text in args.only):
                child = multiprocessing.get_context("fork").Process(target=run, args=(case, name))
                child.start()
                child.join(args.patience)
                if child.exitcode != 0:
                    print(
                        f"{name:<58} {'not finished' if child.is_alive() else 'failed'}", flush=True
                    )
                    child.kill()


if __name__ == "__main__":
    main()
