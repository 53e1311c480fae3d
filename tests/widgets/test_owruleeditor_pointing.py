"""Building rules with the mouse, in both views."""

import numpy as np
import pytest
import scipy.sparse as sp
from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from Orange.data import Table
from Orange.preprocess import Normalize

from orangecontrib.rules.core.conditions import Op
from orangecontrib.rules.widgets.editor import sample as samples
from orangecontrib.rules.widgets.owruleeditor import OWRuleEditor
from tests.tables import concept_table, table


class Pointer:
    def __init__(self, bench, view_index):
        self.bench, self.widget = bench, bench.create(OWRuleEditor, {"view_index": view_index})
        self.view = self.widget.workspace.pointing.tabs.currentWidget().widget()
        self.widget.resize(1280, 660)
        self.widget.show()

    def start(self, text, data=None):
        self.widget.editor.replace_all(text)
        self.bench.send(self.widget, data=concept_table() if data is None else data)
        QTest.qWait(1)

    def at(self, name, value):
        axis = [column.name for column in self.view.scene.columns].index(name)
        return self.view.point(axis, value).toPoint()

    def drag(self, name, start, end):
        QTest.mousePress(self.view, Qt.LeftButton, pos=self.at(name, start))
        QTest.mouseMove(self.view, self.at(name, end))
        self.view.grab()
        QTest.mouseRelease(self.view, Qt.LeftButton, pos=self.at(name, end))
        self.bench.wait(self.widget)
        return self.widget.text


@pytest.fixture(params=[0, 1], ids=["boxes", "parallel"])
def pointer(bench, request):
    return Pointer(bench, request.param)


def test_dragging_a_handle_rewrites_its_number_and_is_one_undo(pointer):
    text = "if Size > 2 # 😀\n and dose < 9 then yes"
    pointer.start(text)
    assert pointer.drag("size", 2, 6) == text.replace("2", "6")
    assert pointer.drag("dose", 9, 4) == text.replace("2", "6").replace("9", "4")
    pointer.widget.editor.undo()
    assert pointer.widget.text == text.replace("2", "6")


def test_the_limits_of_a_tuned_threshold_are_handles(pointer):
    pointer.start("IF size > tune(2, 9) THEN yes")
    assert pointer.drag("size", 9, 4) == "IF size > tune(2, 4) THEN yes"


def test_a_rule_is_built_from_nothing(pointer):
    pointer.start("")
    assert pointer.drag("size", 7, 99) == "IF size >= 7 THEN y = yes\n"
    assert pointer.drag("dose", 8, 3) == "IF size >= 7 AND 3 <= dose <= 8 THEN y = yes\n"
    assert pointer.drag("colour", 2, 2).endswith("8 AND colour = red THEN y = yes\n")
    assert pointer.drag("colour", 0, 1).endswith("8 AND colour != red THEN y = yes\n")
    QTest.mouseDClick(pointer.view, Qt.LeftButton, pos=pointer.at("dose", 5))
    assert pointer.widget.text == "IF size >= 7 AND colour != red THEN y = yes\n"


def test_the_rule_under_the_cursor_is_the_current_one(pointer):
    pointer.start("IF size > 6 THEN yes\nELSE no")
    assert pointer.view.scene.meeting.sum() == (concept_table().X[:, 0] > 6).sum()
    pointer.widget.new_button.menu().actions()[1].trigger()
    pointer.bench.wait(pointer.widget)
    assert pointer.drag("dose", -99, 3).split("\n")[1] == "IF dose <= 3 THEN y = yes"
    pointer.widget.editor.go_to(1)
    assert [(b.column, b.op) for b in pointer.view.scene.bounds] == [("size", Op.GT)]


def test_faulty_text_is_not_rewritten(pointer):
    pointer.start("IF size > 2 THEN yes")
    pointer.widget.editor.replace_all("IF size >> 2 THEN yes")
    assert pointer.drag("size", 2, 6) == "IF size >> 2 THEN yes"


def test_axes_are_in_the_units_of_the_text(pointer):
    pointer.start("UNITS original\nIF size > 2 THEN yes", Normalize()(concept_table()))
    pointer.widget.editor.go_to(2)
    assert pointer.drag("size", 2, 6).endswith("size > 6 THEN yes")


def test_awkward_columns_can_be_drawn_and_brushed(pointer):
    columns = {
        "same": [3.0] * 40,
        "empty": [np.nan] * 40,
        "huge": [-1e308, 1e308, np.nan, 0] * 10,
        "close": [0.3, np.nextafter(0.3, 1)] * 20,
        "id": (np.arange(40), tuple(map(str, range(100)))),
    }
    pointer.start("", table(columns, np.arange(40) % 20, tuple(map(str, range(20)))))
    assert {column.name for column in pointer.view.scene.columns} == {"same", "huge", "close"}
    pointer.drag("huge", -5e307, 5e307)
    assert sum(pointer.bench.output(pointer.widget, "model").rules[0].counts) == 10


def test_telling_columns_come_first_and_others_can_be_found(pointer):
    X = np.random.default_rng(0).normal(size=(300, 60))
    pointer.start("", table({f"g{i}": x for i, x in enumerate(X)}, X[123] > 0))
    assert pointer.view.scene.columns[0].name == "g123"
    finder = pointer.widget.workspace.pointing.finder
    QTest.keyClicks(finder, "g299")
    QTest.keyClick(finder, Qt.Key_Return)
    assert pointer.view.scene.columns[0].name == "g299"


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix])
def test_a_sample_keeps_rare_classes_whole(layout, monkeypatch):
    monkeypatch.setattr(samples, "MAX_ROWS", 100)
    dense = table({"x": np.arange(1000)}, np.arange(1000) < 9)
    sample = samples.Sample(Table.from_numpy(dense.domain, layout(dense.X), dense.Y))
    assert sample.column(dense.domain["x"]).summary[1].tolist() == [0, 2, 4, 6, 8]
    assert np.bincount(sample.labels, sample.weights) == pytest.approx([991, 9])
