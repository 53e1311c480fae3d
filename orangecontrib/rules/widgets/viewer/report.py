"""The Rule Viewer's report: every rule, whatever the window's filters and order."""

from collections.abc import Sequence
from html import escape

from AnyQt.QtGui import QColor, QPalette
from Orange.widgets.widget import OWWidget

from orangecontrib.rules.widgets.shared.cells import Column
from orangecontrib.rules.widgets.shared.inks import Inks
from orangecontrib.rules.widgets.shared.reports import report_items
from orangecontrib.rules.widgets.shared.rule_cells import Outcome
from orangecontrib.rules.widgets.viewer.case_page import CasePage, class_chip
from orangecontrib.rules.widgets.viewer.case_pane import case_name
from orangecontrib.rules.widgets.viewer.inspection import Inspection
from orangecontrib.rules.widgets.viewer.summaries import data_summary, model_summary, refit_summary

MOST_CASES = 20
MOST_COLUMNS = 20


def write_report(widget: OWWidget, known: Inspection, columns: Sequence[Column]) -> None:
    if (catalogue := known.rules) is None:
        return
    model, inks = catalogue.model, _paper_inks()
    ranking = [f"{name} ({share:.0%})" for name, share in catalogue.importances.items()]
    report_items(
        widget,
        "Model",
        [
            ("Name", model.name),
            ("Decision", model.decision.sentence),
            ("Rules", model_summary(catalogue)),
            ("Most important columns", ", ".join(ranking[:MOST_COLUMNS]) or None),
            ("Evidence", data_summary(catalogue, known.data, known.counts)[0]),
            (
                "Reliability",
                known.stability and f"{known.stability.verdict} {refit_summary(known)}",
            ),
            *(("Note", note.text) for note in model.notes),
        ],
    )
    widget.report_raw("Rules", _rule_table(columns, inks))
    if known.cases is not None:
        cases, page = known.cases.cases, CasePage(model, inks)
        for row in range(min(len(cases), MOST_CASES)):
            widget.report_raw(escape(case_name(known.cases, row)), page.html(cases[row]))
        if len(cases) > MOST_CASES:
            widget.report_paragraph(f"The Explanations output has all {len(cases):,} cases.")


def _rule_table(columns: Sequence[Column], inks: Inks) -> str:
    head = "".join(
        f"<th>{escape(c.title)}<br><small>{escape(c.source)}</small></th>" for c in columns
    )
    rows = map("".join, zip(*(_cells(column, inks) for column in columns)))
    return f"<table><tr>{head}</tr><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def _cells(column: Column, inks: Inks) -> list[str]:
    if isinstance(column, Outcome):
        classes = dict(zip(column.keys.tolist(), range(len(column.keys))))
        chips = {
            k: class_chip(column.text(rule), column.colours[k], inks) for k, rule in classes.items()
        }
        return [f"<td>{chips[key]}</td>" for key in column.keys.tolist()]
    opening = '<td style="white-space:normal">' if column.stretches else "<td>"
    return [f"{opening}{escape(text)}</td>" for text in column.all_texts()]


def _paper_inks() -> Inks:
    """Reports are on white, whatever the theme."""
    palette = QPalette()
    palette.setColor(QPalette.Text, QColor("black"))
    palette.setColor(QPalette.Base, QColor("white"))
    return Inks.of(palette)
