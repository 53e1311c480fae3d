"""Relabel Review: suspect labels with their evidence, for a person to decide."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from html import escape
from typing import Any

from AnyQt.QtCore import QSize
from Orange.base import Learner
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget
from orangewidget.utils.signals import LazyValue

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.rows import check_training_data
from orangecontrib.rules.core.wording import counted
from orangecontrib.rules.review import outputs, summary
from orangecontrib.rules.review.cases import Casebook
from orangecontrib.rules.review.cleaning import CleaningLearner
from orangecontrib.rules.review.decisions import Action, LabelDecision
from orangecontrib.rules.review.findings import Findings
from orangecontrib.rules.review.identity import RowIndex
from orangecontrib.rules.review.queue import Show
from orangecontrib.rules.review.records import from_literals, to_literals
from orangecontrib.rules.review.session import ReviewSession
from orangecontrib.rules.widgets.review.controls import Controls, ask_for_file
from orangecontrib.rules.widgets.review.desk import Desk
from orangecontrib.rules.widgets.review.log_view import report_log, report_suspects
from orangecontrib.rules.widgets.shared.reports import report_items
from orangecontrib.rules.widgets.shared.tasks import BackgroundMixin
from orangecontrib.rules.widgets.shared.windows import open_at_preferred_size

FLATTERS = (
    "Cross-validation on Corrected Data flatters a model. For an honest score, give Test and "
    "Score the uncorrected data and this widget's Learner."
)


class OWRelabelReview(OWWidget, BackgroundMixin):
    name = "Relabel Review"
    description = "Find labels that may be wrong, see the evidence, and decide."
    icon = "icons/RelabelReview.svg"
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
    judge_by_input = Setting(True)
    reviewer = Setting("")
    auto_commit = Setting(True)

    class Error(OWWidget.Error):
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
        BackgroundMixin.__init__(self)
        OWWidget.__init__(self)
        self.data: Table | None = None
        self.learner: Learner | None = None
        self._data_changed = False
        decisions, self._unread = from_literals(self.decisions)
        self.session = ReviewSession(decisions=decisions, id_column=self.id_column)
        self.Warning.unreadable(
            counted(len(self._unread), "saved decision"), shown=bool(self._unread)
        )
        self.settingsAboutToBePacked.connect(self._store_decisions)

        self.desk = Desk(self.session)
        self.mainArea.layout().addWidget(self.desk)
        self.desk.decided.connect(self._on_decided)
        self.desk.selection_changed.connect(self._on_selection)
        self.desk.refused.connect(self.Error.refused)
        self.panel = Controls(self)
        self.add_cancel_button(self.buttonsArea)
        gui.auto_send(self.buttonsArea, self, "auto_commit")
        self._show_all()
        self._send_learner()
        self.commit.now()
        self.desk.view.setFocus()  # the keys on the buttons work from there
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
                check_training_data(data)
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
        self.desk.finish_note()
        index = None if self._data_changed else self.session.index
        self._data_changed = False
        if self.data is not None:
            judge = deepcopy(self.learner) if self.judge_by_input else None
            decisions = self.session.placement.decisions
            self.run_in_parts(partial(_search, self.data, index, judge, decisions))
        self._open(index)
        if self.data is None:
            self.commit.now()

    def on_partial_result(self, index: RowIndex) -> None:
        if self.task is not None and index.data is self.data:
            self._open(index)

    def on_done(self, result: tuple[RowIndex, Findings, Casebook]) -> None:
        self._open(*result)
        self.commit.now()

    def on_exception(self, ex: Exception) -> None:
        self.Error.search(str(ex) or type(ex).__name__)
        self._show_all()
        self.commit.now()

    def on_cancelled(self) -> None:
        self.Warning.cancelled()
        self._show_all()
        self.commit.now()

    def choose_name(self, column: str) -> None:
        self.name_column = column
        self.desk.set_name_column(column)
        self.commit.deferred()

    def choose_id(self, column: str) -> None:
        self.id_column = column
        self.session.identify_by(column)
        self._check_ids()
        self.desk.refresh()
        self._on_decided()

    def choose_filter(self, show: Show, label: str) -> None:
        self.status_filter, self.class_filter = show.name, label
        self._show_queue()
        self.desk.view.setFocus()

    def save_decisions(self, path: str = "") -> None:
        self.desk.finish_note()
        if path := path or ask_for_file(self, saving=True):
            self._use_file("saved", self._save, path)

    def load_decisions(self, path: str = "") -> None:
        self.desk.finish_note()
        if path := path or ask_for_file(self, saving=False):
            self._use_file("loaded", self._load, path)

    @gui.deferred
    def commit(self) -> None:
        placement, findings = self.session.placement, self.session.findings
        corrected = suspects = log = None
        # Tables are made only if something is connected, so that deciding stays instant.
        if placement.index is not None:
            n_rows = len(placement.index.data) - placement.actions()[Action.EXCLUDE]
            corrected = _lazily(outputs.corrected_data, placement, length=n_rows)
        if findings and len(rows := findings.suspects):
            suspects = _lazily(outputs.judged_rows, placement, findings, rows, length=len(rows))
        if n_entries := len(placement.decisions):
            log = _lazily(outputs.audit_log, placement, self.desk.names, length=n_entries)
        self.Outputs.corrected_data.send(corrected)
        self.Outputs.suspects.send(suspects)
        self.Outputs.audit_log.send(log)
        self._send_selection()

    def _send_selection(self) -> None:
        placement, findings = self.session.placement, self.session.findings
        rows, selected = self.desk.view.selected_rows(), None
        if len(rows):
            selected = _lazily(outputs.judged_rows, placement, findings, rows, length=len(rows))
        self.Outputs.selected_data.send(selected)

    def send_report(self) -> None:
        placement, findings = self.session.placement, self.session.findings
        if self.session.index is not None:
            judge = self.learner.name if self.learner and self.judge_by_input else "built-in models"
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
            report_suspects(self, self.desk.view.queue, findings.suspects.tolist())
        report_log(self, placement, self.desk.names)

    def onDeleteWidget(self) -> None:
        self.shutdown()
        super().onDeleteWidget()

    def _open(
        self,
        index: RowIndex | None,
        findings: Findings | None = None,
        cases: Casebook | None = None,
    ) -> None:
        self.desk.open(index, findings, cases)
        self._show_all()

    def _show_all(self) -> None:
        index, findings = self.session.index, self.session.findings
        self.panel.show_domain(index.data.domain if index else None)
        self.desk.set_name_column(self.panel.name.chosen)
        for group, warning in ((self.Warning, True), (self.Information, False)):
            texts = [n.text for n in (findings.notes if findings else ()) if n.warning == warning]
            group.notes("\n".join(texts), shown=bool(texts))
        self._check_ids()
        self._show_queue()
        self._show_state()

    def _show_queue(self) -> None:
        self.desk.show_queue(*self.panel.filter, searching=self.task is not None)

    def _check_ids(self) -> None:
        index, name, problem = self.session.index, self.id_column, ""
        if index and name and name not in index.data.domain:
            problem = f"The data lacks the ID column '{name}'; rows are found by their content."
        elif index and name and (n_rows := index.rows_without_id(index.data.domain[name])):
            rows = counted(n_rows, "row")
            problem = f"'{name}' is missing or repeated in {rows}; those are found by content."
        self.Warning.ids(problem, shown=bool(problem))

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
            self._send_selection()
        else:
            self.commit.deferred()

    def _on_decided(self) -> None:
        self.Error.refused.clear()
        self.Information.done.clear()
        self._show_state()
        self.commit.deferred()

    def _use_file(self, verb: str, work: Callable[[str], str], path: str) -> None:
        self.Error.refused.clear()
        self.Information.done.clear()
        try:
            self.Information.done(work(path))
        except (OSError, ValueError) as error:
            self.Error.refused(f"No decision was {verb}. {getattr(error, 'strerror', '') or error}")

    def _save(self, path: str) -> str:
        self.session.save(path, self.panel.name.chosen)
        return f"Saved {counted(len(self.session.ledger.decisions), 'decision')}."

    def _load(self, path: str) -> str:
        n_new = self.session.load(path)
        if self.session.placement.conflicts:
            self.status_filter, self.class_filter = Show.DISPUTED.name, ""
        self._show_all()
        self._on_decided()
        return f"Loaded {counted(n_new, 'new decision')}."

    def _store_decisions(self) -> None:
        self.desk.finish_note()
        self.decisions = to_literals(self.session.ledger.decisions) + self._unread

    def _send_learner(self) -> None:
        self.Outputs.learner.send(CleaningLearner(self.learner))


def _search(
    data: Table,
    index: RowIndex | None,
    judge: Learner | None,
    decisions: tuple[LabelDecision, ...],
    progress: Progress,
    publish: Callable[[RowIndex], None],
) -> tuple[RowIndex, Findings, Casebook]:
    from orangecontrib.rules.review.suspects import review_labels

    if index is None:
        index = RowIndex(data, progress.part(0, 0.05))
        for decision in decisions:  # the index remembers, which spares the GUI thread
            progress(0.05)
            index.find(decision.key, decision.old)
        publish(index)  # so that decisions are applied even if the search fails
    findings = review_labels(data, judge, progress_callback=progress.part(0.05, 0.9))
    outputs.prepare(index, findings)
    return index, findings, Casebook(data, progress.part(0.9, 1))


def _lazily(make: Callable[..., Table], *arguments: Any, length: int) -> Any:
    return LazyValue[Table](partial(make, *arguments), length=length)
