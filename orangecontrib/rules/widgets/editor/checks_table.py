"""The table of rules with their coverage, precision and marks."""

import math
from bisect import bisect_left, bisect_right
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, Any

from AnyQt.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QHeaderView, QTableView

from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.printing import Printer
from orangecontrib.rules.widgets.editor.trial import Trial

if TYPE_CHECKING:
    from orangecontrib.rules.core.checking import Mark

GRAVE, MILD = QColor("#f08c00"), QColor("#a5adb5")
LINE, RULE, ROWS, COVERAGE, PRECISION, MARKS = range(6)
HEADERS = {
    "Line": "Where the rule stands in the text",
    "Rule": "The rule with its thresholds tuned",
    "Rows": "The input rows that the rule covers. Under first match, those that it decides.",
    "Coverage": "Their share of all rows",
    "Precision": "The share of them that have the rule's class. Not an estimate for new rows.",
    "Marks": "What may be amiss",
}
_NO_PARENT = QModelIndex()


class ChecksModel(QAbstractTableModel):
    """A row for each rule of a trial, and one for the default rule."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._trial: Any = None

    def set_trial(self, trial: Trial | None) -> None:
        self.beginResetModel()
        self._trial = trial if trial and trial.checks and not trial.is_blank else None
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() or self._trial is None else len(self._trial.model.rules) + 1

    def columnCount(self, parent: QModelIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(HEADERS)

    def headerData(self, section: int, orientation: Any, role: int = Qt.DisplayRole) -> Any:
        if orientation == Qt.Horizontal and role in (Qt.DisplayRole, Qt.ToolTipRole):
            return list(HEADERS.items())[section][role == Qt.ToolTipRole]
        return None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        row, column = index.row(), index.column()
        if role == Qt.DisplayRole:
            return self.cell(row, column)
        if role == Qt.ToolTipRole and column in (RULE, MARKS):
            lines = [self.cell(row, RULE), *(self._explained(row, m) for m in self._marks(row))]
            return "".join(f"<p>{escape(line[:2000])}</p>" for line in lines)
        if role == Qt.DecorationRole and column == MARKS:
            return self._colour(row)
        if role == Qt.TextAlignmentRole and column not in (RULE, MARKS):
            return Qt.AlignRight | Qt.AlignVCenter
        return None

    def cell(self, row: int, column: int) -> str:
        checks = self._trial.checks
        if column == LINE:
            return str(self.line_of(row) or "")
        if column == RULE:
            return self._rule_text(row)
        if column == ROWS:
            return f"{checks.covered(row):,.1f}".removesuffix(".0")
        if column == MARKS:
            return ", ".join(self._named(mark) for mark in self._marks(row))
        share = checks.coverage(row) if column == COVERAGE else checks.precision(row)
        return "" if math.isnan(share) else percent(share)

    def line_of(self, row: int) -> int | None:
        read = self._trial.read
        place = read.places[row] if row < len(read.places) else read.default_place
        return place and place.line

    def colour_of_line(self, line: int) -> QColor | None:
        if self._trial is None:
            return None
        row = bisect_left(self._trial.read.places, line, key=lambda place: place.line)
        return self._colour(row) if self.line_of(row) == line else None

    def _rule_text(self, row: int) -> str:
        model = self._trial.shown
        printer = Printer(model.domain, display=True)
        if row == len(model.rules):
            fitted = "" if self.line_of(row) else " (fitted)"
            return f"ELSE {model.default.target}{fitted}"
        rule = model.rules[row]
        return " ".join(f"{printer.terms(rule.conditions)} → {rule.target}".split())

    def _marks(self, row: int) -> list["Mark"]:
        return self._trial.checks.marks(row)

    def _colour(self, row: int) -> QColor | None:
        marks = self._marks(row)
        return None if not marks else MILD if marks[0].flaw == "conflict" else GRAVE

    def _named(self, mark: "Mark") -> str:
        if mark.rival is None:
            return str(mark.flaw)
        return (
            f"{mark.flaw} {'with' if mark.flaw == 'conflict' else 'by'} {self.line_of(mark.rival)}"
        )

    def _explained(self, row: int, mark: "Mark") -> str:
        rows = f"{mark.rows:,} row{'s' * (mark.rows != 1)}"
        rival = "" if mark.rival is None else f", such as that on line {self.line_of(mark.rival)}"
        model = self._trial.model
        match mark.flaw:
            case "never fires":
                return "No row meets this rule."
            case "shadowed":
                return f"It meets {rows}, all decided by rules above it{rival}."
            case "conflict":
                winner = " The upper rule wins." * (model.decision == Decision.FIRST_MATCH)
                return f"It shares {rows} with rules for another class{rival}.{winner}"
        commonest = model.rules.classes[self._trial.checks.counts[row].argmax()]
        return f"More of its rows have the class '{commonest}'."


def percent(share: float) -> str:
    """Never rounded to all or none."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def rule_on_line(trial: Trial, line: int) -> int | None:
    """The index of the rule with conditions that has words on a line."""
    places = trial.read.places if trial.read else []
    index = bisect_right(places, line, key=lambda place: place.line) - 1
    if index < 0:
        return None
    place = places[index]
    return index if line <= place.line + trial.text.count("\n", place.start, place.stop) else None


class ChecksView(QTableView):
    rulesChosen = Signal(list)  # by the user

    def __init__(self) -> None:
        super().__init__()
        self.checks = ChecksModel(self)
        self._is_restoring = False
        self.setModel(self.checks)
        self.setSelectionBehavior(QTableView.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(30)
        header.setMinimumSectionSize(36)
        header.setSectionResizeMode(RULE, QHeaderView.Stretch)
        self.selectionModel().selectionChanged.connect(self._announce)

    def show_trial(self, trial: Trial | None, chosen: list[int]) -> None:
        scrolled = self.verticalScrollBar().value()
        self.checks.set_trial(trial)
        for column in LINE, ROWS, COVERAGE, PRECISION, MARKS:
            self.resizeColumnToContents(column)
        self.choose(chosen)
        self.verticalScrollBar().setValue(scrolled)

    def choose(self, rows: list[int]) -> None:
        selection = QItemSelection()
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            first, *_, last = [row for _, row in run] * 2
            selection.select(self.checks.index(first, 0), self.checks.index(last, MARKS))
        self._is_restoring = True
        self.selectionModel().select(selection, QItemSelectionModel.ClearAndSelect)
        self._is_restoring = False

    def _announce(self) -> None:
        if not self._is_restoring:
            spans = self.selectionModel().selection()
            rows = {row for span in spans for row in range(span.top(), span.bottom() + 1)}
            self.rulesChosen.emit(sorted(rows))
