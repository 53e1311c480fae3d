"""Time each feature through each interface, on generated tables, with its peak memory.

    python -m benchmarks.everything [--inputs small tall ...] [--only TEXT ...] [--scale 0.1]

Each case runs in a process of its own (by forking, so not on Windows). Memory is what that
process adds to the table. "GUI" is the longest time for which a widget answered no event.
"""

import argparse
import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import psutil
from AnyQt.QtCore import QTimer
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore

import orangecontrib.rules as rules
from benchmarks.inputs import SHAPES, generate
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
from tests.widgets.bench import Bench

TEXT = "IF x0 > tune(-1, 2) AND x1 > 0 THEN c1\nELSE c0"
LEARNERS = {
    "ensemble": rules.AdaptiveRuleEnsembleLearner(),
    "pool": rules.AdaptiveRuleEnsembleLearner(condense=False),
    "CN2+": rules.CN2PlusLearner(),
    "RULES-IS": rules.RulesISLearner(),
    "expert": rules.ExpertRulesLearner(TEXT),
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
    yield "script: compare CN2+", ready(cross_validate, LEARNERS["CN2+"], data, 5)


def export_all(model: rules.RuleModel) -> list[str]:
    return [rules.export_rules(model, form) for form in FORMATS]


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
    for name, learner in LEARNERS.items():
        two_folds = partial(drive, OWTestAndScore, {"n_folds": 0, "__version__": 4})
        yield f"Test and Score, 2 folds: {name}", partial(two_folds, learner, train_data=data)


def drive(
    cls: Any, settings: Any = None, inserted: Any = None, /, **inputs: Any
) -> Callable[[], float]:
    app, bench = QApplication([]), Bench(wait_until)
    widget = bench.create(cls, settings)
    widget.show()
    app.processEvents()

    def work() -> float:
        beats, timer = [time.perf_counter()], QTimer(app, interval=10)
        timer.timeout.connect(lambda: beats.append(time.perf_counter()))
        timer.start()
        if inserted is not None:
            widget.insert_learner(0, inserted)
        bench.send(widget, **inputs)
        if cls is OWTestAndScore:
            wait_until(lambda: bench.output(widget, "evaluations_results") is not None, 1e7)
        app.processEvents()
        if errors := [str(message) for message in widget.Error.active]:
            raise RuntimeError(errors)
        return max(
            after - before for before, after in zip(beats, [*beats[1:], time.perf_counter()])
        )

    return work


def run(case: Case, label: str) -> None:
    work, process, done = case(), psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch_memory() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch_memory, daemon=True).start()
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    added = (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e6
    stall = f"   GUI {result:.2f} s" if isinstance(result, float) else ""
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
    for kind in args.inputs:
        data = generate(kind, args.scale)
        stored = data.X.data.nbytes + data.X.indices.nbytes if data.is_sparse() else data.X.nbytes
        print(f"\n{kind}: {len(data):,} x {data.X.shape[1]:,}, {stored / 1e6:.0f} MB", flush=True)
        for name, case in (*script_cases(data), *widget_cases(data)):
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
