"""Running a workflow to its end without the canvas's window, which would go online."""

import sys
import time
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from AnyQt.QtCore import QEvent
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication
from Orange.canvas.config import Config
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme.readwrite import PickleFallback
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from tests.widgets.bench import COMPILING_MS, Bench


@cache
def registry():
    found = WidgetRegistry()
    Config.widget_discovery(found).run(Config.widgets_entry_points())
    return found


@contextmanager
def finished(path):
    """The workflow's widgets by title. What would raise a security prompt raises an error."""
    crashes = []
    with Bench(None), patch.object(sys, "excepthook", lambda _, error, __: crashes.append(error)):
        scheme = WidgetsScheme(env={"basedir": str(path.parent)})
        try:
            scheme.signal_manager.pause()
            with path.open("rb") as file:
                scheme.load_from(
                    file, registry=registry(), pickle_fallback=PickleFallback.RESTRICTED
                )
            widgets = {node.title: scheme.widget_for_node(node) for node in scheme.nodes}
            scheme.signal_manager.resume()
            wait_until_idle(scheme)
            assert not crashes
            assert not [str(m) for widget in widgets.values() for m in widget.Error.active]
            yield widgets
        finally:
            scheme.clear()
            QApplication.sendEvent(scheme, QEvent(QEvent.Close))
            QTest.qWait(0)


def wait_until_idle(scheme):
    signals, deadline = scheme.signal_manager, time.monotonic() + COMPILING_MS / 1000
    calm = 0
    while calm < 5:  # widgets start work from timers, so one calm moment proves nothing
        assert time.monotonic() < deadline, "The workflow does not come to rest."
        QTest.qWait(40)
        kinds = signals.pending_nodes, signals.active_nodes, signals.invalidated_nodes
        calm = 0 if any(nodes() for nodes in kinds) else calm + 1
