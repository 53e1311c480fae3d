"""The record of all decisions, newest first, and the tables of the report."""

from collections.abc import Sequence
from typing import Any

from AnyQt.QtCore import Qt
from Orange.widgets.widget import OWWidget

from orangecontrib.rules.review.decision_files import time_text
from orangecontrib.rules.review.identity import NO_ROW
from orangecontrib.rules.review.outputs import RowNames
from orangecontrib.rules.review.placement import Placement
from orangecontrib.rules.review.summary import decision_text
from orangecontrib.rules.widgets.review.queue_view import QueueModel
from orangecontrib.rules.widgets.shared.figures import FiguresView
from orangecontrib.rules.widgets.shared.reports import report_table

MAX_REPORTED_ROWS = 500

_COLUMNS = {
    "Row": "The row's number in the input; in brackets, its number when it was decided.",
    "Name": "The row's value in the name column.",
    "Was": "The recorded class when the row was decided.",
    "Decision": "What was decided.",
    "Status": "Whether the decision is applied to the present data, or why not.",
    "Note": "The reviewer's note.",
    "Reviewer": "Who decided.",
    "Time": "When.",
}


class _Entries(Sequence[list[str]]):
    """Written only when they are looked at."""

    def __init__(self, placement: Placement, names: RowNames) -> None:
        self.placement, self.names = placement, names

    def __len__(self) -> int:
        return len(self.placement.decisions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        decision, row = self.placement.decisions[-1 - index], self.placement.rows[-1 - index]
        return [
            f"({decision.row_number})" if row == NO_ROW else str(row + 1),
            self.names[row],
            decision.old or "?",
            decision_text(decision),
            self.placement.statuses[-1 - index].value,
            decision.note,
            decision.reviewer,
            time_text(decision.time),
        ]


class LogView(FiguresView):
    def __init__(self) -> None:
        super().__init__(_COLUMNS, n_texts=len(_COLUMNS))
        self.horizontalHeader().setStretchLastSection(True)

    def show_log(self, placement: Placement, names: RowNames) -> None:
        self.show_rows(_Entries(placement, names))


def report_log(widget: OWWidget, placement: Placement, names: RowNames) -> None:
    entries = _Entries(placement, names)
    report_table(widget, "Decisions", _COLUMNS, entries[:MAX_REPORTED_ROWS], len(entries))


def report_suspects(widget: OWWidget, queue: QueueModel, rows: Sequence[int]) -> None:
    columns = range(queue.columnCount())
    titles = [queue.headerData(column, Qt.Horizontal) for column in columns]
    cells = [[queue.text(row, column) for column in columns] for row in rows[:MAX_REPORTED_ROWS]]
    report_table(widget, "Suspects", titles, cells, len(rows))
