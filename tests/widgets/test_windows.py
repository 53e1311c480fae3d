"""What a user meets on first opening a widget."""

import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication

from orangecontrib.rules.widgets.owcomparemodels import OWCompareModels
from orangecontrib.rules.widgets.owrelabelreview import OWRelabelReview
from orangecontrib.rules.widgets.owruleeditor import OWRuleEditor
from orangecontrib.rules.widgets.owrulereplay import OWRuleReplay
from orangecontrib.rules.widgets.owruleviewer import OWRuleViewer
from tests.tables import concept_table


@pytest.mark.parametrize(
    "cls", [OWCompareModels, OWRelabelReview, OWRuleEditor, OWRuleReplay, OWRuleViewer]
)
def test_a_large_widget_uses_most_of_a_small_screen(bench, cls):
    widget = bench.create(cls)
    widget.show()
    screen = widget.screen().availableGeometry()
    assert min(widget.sizeHint().height(), 0.8 * screen.height()) <= widget.height()
    assert widget.height() < screen.height()


def test_the_keys_of_relabel_review_work_at_once(bench):
    widget = bench.create(OWRelabelReview)
    bench.send(widget, data=concept_table(300, noise=0.1))
    widget.show()
    widget.activateWindow()
    bench.wait_until(widget.isActiveWindow, timeout=5000)
    QTest.keyClick(QApplication.focusWidget(), Qt.Key_A)
    assert len(bench.output(widget, "audit_log")) == 1
