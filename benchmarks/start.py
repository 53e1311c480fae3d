"""Time the first result after installing, later starts, and what the canvas's start gains.

python -m benchmarks.start
"""

import os
import subprocess
import sys
import tempfile

FIT = """
import Orange.classification
from Orange.data import Table
data = Table("heart_disease")
start = time.perf_counter()
from orangecontrib.rules import {0}
{0}()(data)(data)
"""
DISCOVERY = """
import importlib, pkgutil
from Orange.canvas.config import Config
from orangecanvas.registry import WidgetRegistry
theirs = [point for point in Config.widgets_entry_points() if "orangecontrib" not in point.value]
Config.widget_discovery(WidgetRegistry()).run(theirs)
start = time.perf_counter()
from orangecontrib.rules import widgets
for module in pkgutil.iter_modules(widgets.__path__, widgets.__name__ + "."):
    importlib.import_module(module.name)
"""


def seconds(code: str, **variables: str) -> float:
    program = f"import time\n{code}\nprint(time.perf_counter() - start)"
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"} | variables
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, check=True
    )
    return float(done.stdout.split()[-1])


def main() -> None:
    for learner in "AdaptiveRuleEnsembleLearner", "CN2PlusLearner", "RulesISLearner":
        with tempfile.TemporaryDirectory() as cache:
            first, later = (seconds(FIT.format(learner), NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(f"{learner}: first result in {first:.1f} s, in a later run {later:.2f} s", flush=True)
    print(f"Importing all widgets after Orange's own: {seconds(DISCOVERY):.2f} s")


if __name__ == "__main__":
    main()
