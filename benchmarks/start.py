"""Time the first result after installing, later starts, and what the canvas's start gains.

python -m benchmarks.start
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile

from orangecontrib import rules

FIT = """
import Orange.classification
from Orange.data import Table
data = Table("heart_disease")
start = time.perf_counter()
from orangecontrib.rules import {0}
{0}()(data)(data)
"""
# A widget is placed, and data arrives once its learner is compiled, while the others are not.
CANVAS = """
from AnyQt.QtCore import QEventLoop, QTimer
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from orangecontrib.rules.widgets.{module} import {widget}
from orangecontrib.rules.widgets.shared.warm_up import WARM_UP
app, data, pauses = QApplication([]), Table("heart_disease"), []

def wait(is_done):
    start, loop, timer = time.perf_counter(), QEventLoop(), QTimer(interval=10)
    ticks = [start]
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), is_done() and loop.quit()))
    timer.start()
    loop.exec()
    timer.stop()
    pauses.append(max(later - earlier for earlier, later in zip(ticks, ticks[1:])))
    return ticks[-1] - start

widget = {widget}()
widget.auto_apply = True
ready = wait(lambda: "{learner}" not in WARM_UP.pending)
start = time.perf_counter()
widget.set_data(data)
widget.handleNewSignals()
wait(lambda: widget.task is None)
result = time.perf_counter() - start
assert widget.model is not None
rest = wait(lambda: not WARM_UP.pending)
print(ready, result, rest, max(pauses[0], pauses[2]))
"""
WIDGETS = {
    "AdaptiveRuleEnsembleLearner": ("owensemble", "OWEnsemble"),
    "CN2PlusLearner": ("owcn2plus", "OWCN2Plus"),
    "RulesISLearner": ("owrulesis", "OWRulesIS"),
}
DISCOVERY = """
import gc, importlib, pkgutil
from Orange.canvas.config import Config
from orangecanvas.registry import WidgetRegistry
theirs = [point for point in Config.widgets_entry_points() if "orangecontrib" not in point.value]
Config.widget_discovery(WidgetRegistry()).run(theirs)
gc.collect()  # or the collection that Orange's imports have made due falls within ours
start = time.perf_counter()
from orangecontrib.rules import widgets
for module in pkgutil.iter_modules(widgets.__path__, widgets.__name__ + "."):
    importlib.import_module(module.name)
"""


def seconds(code: str, **variables: str) -> float:
    return figures(f"{code}\nprint(time.perf_counter() - start)", **variables)[-1]


def figures(code: str, **variables: str) -> list[float]:
    """The numbers in the last line that `code` prints in a new process."""
    program = f"import time\n{code}"
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"} | variables
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, check=True
    )
    return list(map(float, done.stdout.splitlines()[-1].split()))


def main() -> None:
    compileall.compile_dir(rules.__path__[0], quiet=1)  # as installing does
    for learner, (module, widget) in WIDGETS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, later = (seconds(FIT.format(learner), NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(f"{learner}: first result in {first:.1f} s, in a later run {later:.2f} s", flush=True)
        with tempfile.TemporaryDirectory() as cache:
            code = CANVAS.format(module=module, widget=widget, learner=learner)
            ready, result, rest, pause = figures(code, NUMBA_CACHE_DIR=cache)
        print(
            f"  its widget: compiled {ready:.1f} s after it was placed, then a first result in "
            f"{result:.2f} s; all else compiled in {rest:.0f} s more; longest pause {pause:.2f} s",
            flush=True,
        )
    importing = statistics.median(seconds(DISCOVERY) for _ in range(5))
    print(f"Importing all widgets after Orange's own: {importing:.2f} s")


if __name__ == "__main__":
    main()
