"""Relabel Review: suspect labels with their evidence, for a person to decide."""

import os
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

from AnyQt.QtCore import QSize
from Orange.base import Learner
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from orangecontrib.rules.core.data.grouping import AUTO
from orangecontrib.rules.core.wording import counted
from orangecontrib.rules.review import outputs, summary
from orangecontrib.rules.review.cleaning import CleaningLearner
from orangecontrib.rules.review.decisions import Action
from orangecontrib.rules.review.findings import Findings
from orangecontrib.rules.review.identity import RowIndex
from orangecontrib.rules.review.queue import Show
from orangecontrib.rules.review.records import from_literals, to_literals
from orangecontrib.rules.review.session import ReviewSession
from orangecontrib.rules.widgets.review.controls import Controls, ask_for_file
from orangecontrib.rules.widgets.review.log_view import report_log, report_suspects
from orangecontrib.rules.widgets.review.searching import id_problem, search
from orangecontrib.rules.widgets.shared.base import OWBackgroundWidget
from orangecontrib.rules.widgets.shared.lazy_outputs import LateTable
from orangecontrib.rules.widgets.shared.messages import check_target, failure, show_notes
from orangecontrib.rules.widgets.shared.reports import report_items
from orangecontrib.rules.widgets.shared.warm_up import WARM_UP
from orangecontrib.rules.widgets.shared.windows import open_at_preferred_size

if TYPE_CHECKING:
    from orangecontrib.rules.review.cases import EvidenceIndex

LINE_BYTES = 150  # roughly, in a file of decisions
FLATTERS = (
    "Cross-validation on Corrected Data is optimistic. For an honest score, give Test and "
    "Score the uncorrected data and this widget's Learner."
)


class OWRelabelReview(OWBackgroundWidget):
    name = "Relabel Review"
    description = "Find labels that may be wrong, see the evidence, and decide."
    icon = "icons/RelabelReview-symbolic.svg"
    priority = 60
    keywords = "relabel review, label noise, mislabelled, wrong labels, clean, audit, suspects"

    class Inputs:
        data = Input("Data", Table)
        learner = Input("Learner", Learner)

    class Outputs:
        corrected_data = Output("Corrected Data", Table, default=True)
        suspects = Output("Suspects", Table)
        selected_data = Output("Selected Data", Table)
        audit_log = Output("Audit Log", Table)
        learner = Output("Learner", Learner, dynamic=False)

    settings_version = 1
    decisions = Setting([], schema_only=True)
    name_column = Setting(None, schema_only=True)  # None until the user chooses; "" for no names
    id_column = Setting("", schema_only=True)
    status_filter = Setting(Show.SUSPECTS.name, schema_only=True)
    class_filter = Setting("", schema_only=True)
    groups = Setting(AUTO, schema_only=True)
    judge_by_input = Setting(True)
    reviewer = Setting("")
    auto_commit = Setting(True)

    class Error(OWBackgroundWidget.Error):
        data = Msg("{}")
        search = Msg("The search for suspects failed: {}")
        refused = Msg("{}")

    class Warning(OWWidget.Warning):
        conflicts = Msg("Reviewers disagree on {}. The earlier decision holds until you decide.")
        unapplied = Msg("{}")
        unreadable = Msg("{} could not be read, and will stay in the workflow as they are.")
        ids = Msg("{}")
        notes = Msg("{}")
        cancelled = Msg("The search was cancelled. Resend the data to search again.")
        flatters = Msg(FLATTERS)

    class Information(OWWidget.Information):
        notes = Msg("{}")
        done = Msg("{}")

    def __init__(self) -> None:
        from orangecontrib.rules.widgets.review.panel import ReviewPanel

        super().__init__()
        WARM_UP.start("review")
        self.data: Table | None = None
        self.learner: Learner | None = None
        self._data_changed = False
        decisions, self._unread = from_literals(self.decisions)
        self.session = ReviewSession(decisions=decisions, id_column=self.id_column)
        self.Warning.unreadable(
            counted(len(self._unread), "saved decision"), shown=bool(self._unread)
        )
        self.settingsAboutToBePacked.connect(self._store_decisions)

        self.review_panel = ReviewPanel(self.session)
        self.mainArea.layout().addWidget(self.review_panel)
        self.review_panel.decided.connect(self._on_decided)
        self.review_panel.selection_changed.connect(self._on_selection)
        self.review_panel.refused.connect(self.Error.refused)
        self.review_panel.action_queue.busy.connect(
            lambda busy: self.setStatusMessage("Recording..." * busy)
        )
        self.panel = Controls(self)
        self.add_cancel_button(self.buttonsArea)
        gui.auto_send(self.buttonsArea, self, "auto_commit")
        self._show_all()
        self._send_learner()
        self.commit.now()
        self.review_panel.view.setFocus()  # the keys on the buttons work from there
        open_at_preferred_size(self)

    def sizeHint(self) -> QSize:
        return QSize(1120, 700)

    @Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        self.Error.data.clear()
        self.data, self._data_changed = None, True
        if data is not None:
            try:
                check_target(self, data)
                self.data = data
            except ValueError as error:
                self.Error.data(str(error))

    @Inputs.learner
    def set_learner(self, learner: Learner | None) -> None:
        self.learner = learner
        self.controls.judge_by_input.setEnabled(learner is not None)
        self._send_learner()

    def handleNewSignals(self) -> None:
        if self._data_changed or self.judge_by_input:
            self.search()

    def search(self) -> None:
        self.cancel()
        for message in (self.Error.search, self.Error.refused, self.Warning.cancelled):
            message.clear()
        self.Information.done.clear()
        self.review_panel.finish_note()
        index = None if self._data_changed else self.session.index
        self._data_changed = False
        self.panel.group_chooser.offer(self.data)
        if self.data is not None:
            judge = deepcopy(self.learner) if self.judge_by_input else None
            decisions = self.session.placement.decisions
            self.run_in_parts(partial(search, self.data, self.groups, index, judge, decisions))
        self._open(index)
        if self.data is None:
            self.commit.now()

    def on_partial_result(self, index: RowIndex) -> None:
        if self.task is not None and index.data is self.data:
            self._open(index)

    def on_done(self, result: tuple[RowIndex, Findings, "EvidenceIndex"]) -> None:
        self._open(*result)
        self.commit.now()

    def on_exception(self, ex: Exception) -> None:
        self.Error.search(failure(ex))
        self._show_all()
        self.commit.now()

    def on_cancelled(self) -> None:
        self.Warning.cancelled()
        self._show_all()
        self.commit.now()

    def regroup(self) -> None:
        self._send_learner()
        self.search()

    def choose_name(self, column: str) -> None:
        self.name_column = column
        self.review_panel.set_name_column(column)
        self.commit.deferred()

    def choose_id(self, column: str) -> None:
        self.id_column = column
        self._check_ids(has_changed=True)

    def choose_filter(self, show: Show, label: str) -> None:
        self.status_filter, self.class_filter = show.name, label
        self._show_queue()
        self.review_panel.view.setFocus()

    def save_decisions(self, path: str = "") -> None:
        self.review_panel.finish_note()
        if path := path or ask_for_file(self, saving=True):
            save = partial(self.session.save, path, self.panel.name.chosen)
            self._use_file("saved", save, self._on_saved)

    def load_decisions(self, path: str = "") -> None:
        self.review_panel.finish_note()
        if path := path or ask_for_file(self, saving=False):
            n_lines = os.path.getsize(path) // LINE_BYTES if os.path.isfile(path) else 0
            self._use_file("loaded", partial(self.session.load, path), self._on_loaded, n_lines)

    @gui.deferred
    def commit(self) -> None:
        placement, findings = self.session.placement, self.session.findings
        names, corrected, log = self.review_panel.names, None, None
        if placement.index is not None:
            n_rows = len(placement.index.data) - placement.actions()[Action.EXCLUDE]
            corrected = LateTable(lambda _: outputs.corrected_data(placement), n_rows)
        if placement.decisions:
            log = LateTable(lambda _: outputs.audit_log(placement, names), len(placement.decisions))
        self.lazy_outputs.send(self.Outputs.corrected_data, corrected)
        self.lazy_outputs.send(self.Outputs.audit_log, log)
        self._send_rows(self.Outputs.suspects, findings.suspects if findings else ())
        self._send_rows(self.Outputs.selected_data, self.review_panel.view.selected_rows())

    def _send_rows(self, output: Output, rows: Any) -> None:
        judged = partial(outputs.judged_rows, self.session.placement, self.session.findings, rows)
        self.lazy_outputs.send(
            output, LateTable(lambda _: judged(), len(rows)) if len(rows) else None
        )

    def send_report(self) -> None:
        placement, findings = self.session.placement, self.session.findings
        if self.session.index is not None:
            judge = "built-in models"
            judge += f" and {self.learner.name}" if self.learner and self.judge_by_input else ""
            items = [("Rows", len(self.session.index.data)), ("Target", self.session.index.target)]
            items += [("Judged by", judge), ("Rows identified by", self.id_column or "content")]
            report_items(self, "Data", items)
        sentences = [
            *self._summary(),
            *(note.text for note in (findings.notes if findings else ())),
        ]
        for warning in (self.Warning.conflicts, self.Warning.unapplied, self.Warning.flatters):
            sentences += [str(warning)] * warning.is_shown()
        self.report_paragraph("Summary", "<br/>".join(map(escape, sentences)) or "No data.")
        if findings:
            report_suspects(self, self.review_panel.view.queue, findings.suspects.tolist())
        report_log(self, placement, self.review_panel.names)

    def onDeleteWidget(self) -> None:
        self.review_panel.action_queue.finish()
        super().onDeleteWidget()

    def _open(
        self,
        index: RowIndex | None,
        findings: Findings | None = None,
        cases: "EvidenceIndex | None" = None,
    ) -> None:
        is_new = index is not self.session.index
        self.review_panel.open(index, findings, cases)
        self._show_all()
        if is_new:
            self._check_ids()

    def _show_all(self) -> None:
        index, findings = self.session.index, self.session.findings
        self.panel.show_domain(index.data.domain if index else None)
        self.review_panel.set_name_column(self.panel.name.chosen)
        show_notes(self, findings)
        self._show_queue()
        self._show_state()

    def _show_queue(self) -> None:
        self.review_panel.show_queue(*self.panel.filter, searching=self.task is not None)

    def _check_ids(self, has_changed: bool = False) -> None:
        session, column = self.session, self.id_column

        def check() -> str:
            if has_changed:
                session.identify_by(column)
            return id_problem(session.index, column)

        def show(problem: str) -> None:
            self.Warning.ids(problem, shown=bool(problem))
            if has_changed:
                self.review_panel.refresh()
                self._on_decided()

        n_rows = len(session.index.data) if session.index and column else 0
        self.review_panel.perform(
            check, show, n_rows // 10
        )  # a row is far less work than a decision

    def _show_state(self) -> None:
        placement = self.session.placement
        n_conflicts, unapplied = len(placement.conflicts), summary.unapplied_text(placement)
        self.Warning.conflicts(counted(n_conflicts, "row"), shown=n_conflicts > 0)
        self.Warning.unapplied(unapplied, shown=bool(unapplied) and self.task is None)
        self.Warning.flatters(shown=bool(placement.actions().keys() - {Action.KEEP}))
        self.panel.show_state(self._summary(), can_save=bool(placement.decisions))

    def _summary(self) -> list[str]:
        placement, findings = self.session.placement, self.session.findings
        found = summary.findings_lines(findings) if findings else []
        return found + summary.progress_lines(placement, findings)

    def _on_selection(self) -> None:
        if self.auto_commit:  # the other outputs stay, or all downstream would run again
            self._send_rows(self.Outputs.selected_data, self.review_panel.view.selected_rows())
        else:
            self.commit.deferred()

    def _on_decided(self) -> None:
        self.Error.refused.clear()
        self.Information.done.clear()
        self._show_state()
        self.commit.deferred()

    def _use_file(
        self, verb: str, work: Callable[[], Any], then: Callable[[Any], None], size: int = 0
    ) -> None:
        self.Error.refused.clear()
        self.Information.done.clear()
        self.review_panel.perform(work, then, size, f"No decision was {verb}. ")

    def _on_saved(self, _: None) -> None:
        self.Information.done(
            f"Saved {counted(len(self.session.decision_log.decisions), 'decision')}."
        )

    def _on_loaded(self, n_new: int) -> None:
        if self.session.placement.conflicts:
            self.status_filter, self.class_filter = Show.DISPUTED.name, ""
        self._show_all()
        self._on_decided()
        self.Information.done(f"Loaded {counted(n_new, 'new decision')}.")

    def _store_decisions(self) -> None:
        self.review_panel.finish_note()
        self.decisions = to_literals(self.session.decision_log.decisions) + self._unread

    def _send_learner(self) -> None:
        self.Outputs.learner.send(CleaningLearner(self.learner, groups=self.groups))
