"""Running a workflow to its end without the canvas's window, which would go online."""

import sys
import time
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

from AnyQt.QtCore import QEvent
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication
from Orange.canvas.config import Config
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme.readwrite import PickleFallback
from orangewidget.utils.signals import LazyValue
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from tests.widgets.bench import COMPILING_MS, Bench


@cache
def registry():
    found = WidgetRegistry()
    Config.widget_discovery(found).run(Config.widgets_entry_points())
    return found


@contextmanager
def finished(path):
    """The workflow's widgets by title."""
    with running(path) as scheme:
        yield {node.title: scheme.widget_for_node(node) for node in scheme.nodes}


@contextmanager
def running(path):
    """The workflow, come to rest. What would raise a security prompt raises an error."""
    crashes = []
    with Bench(None), patch.object(sys, "excepthook", lambda _, error, __: crashes.append(error)):
        scheme = WidgetsScheme(env={"basedir": str(path.parent)})
        try:
            scheme.signal_manager.pause()
            with path.open("rb") as file:
                scheme.load_from(
                    file, registry=registry(), pickle_fallback=PickleFallback.RESTRICTED
                )
            widgets = [scheme.widget_for_node(node) for node in scheme.nodes]
            scheme.signal_manager.resume()
            wait_until_idle(scheme)
            assert not crashes, crashes
            errors = [(w.name, str(message)) for w in widgets for message in w.Error.active]
            assert not errors, errors
            yield scheme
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


def sent(widget, name):
    """What a widget of a running workflow has on an output, by its name in `Outputs`."""
    signals = widget.signalManager
    node = signals.workflow().node_for_widget(widget)
    channel = node.output_channel(getattr(widget.Outputs, name).name)
    (value,) = signals.link_contents(
        SimpleNamespace(source_node=node, source_channel=channel)
    ).values()
    return value.get_value() if LazyValue.is_lazy(value) else value
