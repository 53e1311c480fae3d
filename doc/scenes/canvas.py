"""The canvas with the tour, after it has run. This window, unlike Orange's own, stays offline."""

from pathlib import Path

from AnyQt.QtCore import QDir
from orangecanvas import styles
from orangecanvas.application.canvasmain import CanvasMainWindow
from orangecanvas.registry.qt import QtWidgetRegistry

from orangecontrib.rules import tutorials, widgets
from tests.workflows import registry, running


def scene(bench):
    window = CanvasMainWindow()
    sheet, paths = styles.style_sheet("orange.qss")
    for prefix, path in paths:
        QDir.addSearchPath(prefix, path)
    window.setStyleSheet(sheet)
    window.set_widget_registry(QtWidgetRegistry(registry()))
    scheme = bench.enter_context(running(Path(tutorials.__file__).with_name("1-tour.ows")))
    window.current_document().setScheme(scheme)
    toolbox = window.widgets_tool_box
    for index in range(toolbox.count()):
        action = toolbox.tabAction(index)
        action.setChecked(action.text() == widgets.NAME)
    window.dock_help.hide()
    window.resize(980, 620)
    return window
