"""What the canvas loads when it finds our widgets, and when they first work."""

import subprocess
import sys

DISCOVERY = """
import importlib, pkgutil, sys
from orangecontrib.rules import widgets
for module in pkgutil.iter_modules(widgets.__path__, widgets.__name__ + "."):
    importlib.import_module(module.name)
print(*sys.modules)
"""
SLOW = "replay.recording", "core.language.scanning", "widgets.editor.workspace"
SLOW += "widgets.replay.screen", "widgets.review.panel", "widgets.viewer.panel"
SLOW += "replay.frames", "review.cases", "learners.ensemble.pool"


def test_discovery_loads_no_compiler_parser_or_large_view():
    done = subprocess.run(
        [sys.executable, "-c", DISCOVERY], capture_output=True, text=True, check=True
    )
    loaded = {name.removeprefix("orangecontrib.rules.") for name in done.stdout.split()}
    assert len([name for name in loaded if name.startswith("widgets.ow")]) == 11
    assert not loaded & {
        "numba",
        "llvmlite",
        "lark",
        "sqlglot",
        "orangewidget.workflow.widgetsscheme",
        *SLOW,
    }
    assert not [name for name in loaded if name.endswith("kernels") and "sklearn" not in name]


FIRST_TASKS = """
import os, time
from concurrent.futures import wait
from AnyQt.QtCore import QCoreApplication
from orangecontrib.rules.widgets.shared.tasks import Worker
app = QCoreApplication([])
workers = [Worker(app) for _ in range(8)]
for worker in workers:
    worker.run(lambda _: 1)
    time.sleep(0.03)
done, _ = wait([worker.task.future for worker in workers], timeout=30)
print([future.exception() or future.result() for future in done], flush=True)
os._exit(0)
"""


def test_the_first_tasks_can_load_the_compiler_at_once():
    done = subprocess.run([sys.executable, "-c", FIRST_TASKS], capture_output=True, text=True)
    assert done.stdout.strip() == str([1] * 8)
