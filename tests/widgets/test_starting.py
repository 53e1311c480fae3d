"""What the canvas does not load when it finds our widgets."""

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
SLOW += "widgets.replay.screen", "widgets.review.desk", "widgets.viewer.panel"


def test_discovery_loads_no_compiler_parser_or_large_view():
    done = subprocess.run(
        [sys.executable, "-c", DISCOVERY], capture_output=True, text=True, check=True
    )
    loaded = {name.removeprefix("orangecontrib.rules.") for name in done.stdout.split()}
    assert len([name for name in loaded if name.startswith("widgets.ow")]) == 10
    assert not loaded & {"numba", "lark", "orangewidget.workflow.widgetsscheme", *SLOW}
    assert not [name for name in loaded if name.endswith("kernels") and "sklearn" not in name]
