from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from AnyQt.QtCore import QSize, Qt
from AnyQt.QtWidgets import QMessageBox, QWidget
from Orange.base import Learner
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from orangecontrib.rules.core.catalogue import Catalogue
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.wording import counted
from orangecontrib.rules.widgets.shared.axes import ColumnChooser, add_combos
from orangecontrib.rules.widgets.shared.base import OWBackgroundWidget
from orangecontrib.rules.widgets.shared.dialogs import choose_file
from orangecontrib.rules.widgets.shared.lazy_outputs import LateTable
from orangecontrib.rules.widgets.shared.messages import failure, show_notes
from orangecontrib.rules.widgets.shared.pictures import SavesPictures
from orangecontrib.rules.widgets.shared.reports import report_items, report_plot, report_rules
from orangecontrib.rules.widgets.shared.windows import open_at_preferred_size

if TYPE_CHECKING:
    from orangecontrib.rules.replay.frames import Frame, Replay
    from orangecontrib.rules.widgets.replay.screen import PlotChoice
    from orangecontrib.rules.widgets.replay.slides import SlideWriter

PACES = {"Slow": 6000, "Steady": 2500, "Brisk": 800, "Fast": 120}  # milliseconds a step
INSTANT_CELLS = 10_000  # up to which a step's model is made at once, rather than in the background
INVITATION = "Connect data, and the learner from CN2+, RULES-IS or Adaptive Rule Ensemble."


class Shot(NamedTuple):
    replay: "Replay"
    step: int
    catalogue: Catalogue


class OWRuleReplay(SavesPictures, OWBackgroundWidget):
    name = "Rule Replay"
    description = "Watch a rule learner at work, one step at a time."
    icon = "icons/RuleReplay-symbolic.svg"
    priority = 90
    keywords = (
        "rule replay, teaching, animation, steps, slides, coverage space, covering, beam, "
        "boosting, immune network"
    )

    class Inputs:
        data = Input("Data", Table)
        learner = Input("Learner", Learner)

    class Outputs:
        model = Output("Model", RuleModel, dynamic=False)
        rows = Output("Rows", Table, explicit=True)

    settings_version = 1
    skip_detail = Setting(False)
    pace = Setting(1)
    large_text = Setting(False)
    space = Setting(0, schema_only=True)  # the rows, coverage space
    measure = Setting(None, schema_only=True)  # of the isometrics; None for the learner's
    follow = Setting(True, schema_only=True)
    column_names = Setting(None, schema_only=True)
    step = Setting(0, schema_only=True)

    class Error(OWBackgroundWidget.Error):
        failed = Msg("{}")
        unsaved = Msg("The slides were not saved. {}")

    class Warning(OWWidget.Warning):
        cancelled = Msg("Recording was cancelled. Resend an input to start again.")
        notes = Msg("{}")

    class Information(OWWidget.Information):
        bounded = Msg("{} The learner ran to its end, and the last step is its model.")
        saved = Msg("Saved {} as {} and {}.")
        notes = Msg("{}")

    def __init__(self) -> None:
        from orangecontrib.rules.replay.coverage import MEASURES
        from orangecontrib.rules.replay.frames import NO_ROWS
        from orangecontrib.rules.widgets.replay.screen import Screen

        super().__init__()
        self.data: Table | None = None
        self.learner: Learner | None = None
        self.replay: Replay | None = None
        self.model: RuleModel | None = None
        self._rows = NO_ROWS
        self._usual_columns: list[str] = []
        self._modelled: Frame | None = None
        self.slides: SlideWriter | None = None

        box = gui.vBox(self.controlArea, "Plot")
        spaces = gui.radioButtons(box, self, "space", callback=self._draw)
        gui.appendRadioButton(spaces, "Rows")
        box = gui.indentedBox(spaces, 12)
        self.columns = ColumnChooser(box, self._choose_columns)
        tip = "Change the axes to the columns that the step's rule tests."
        gui.checkBox(box, self, "follow", "Follow the rule", callback=self._draw, tooltip=tip)
        tip = "Plot CN2+ rules by the negative and the positive rows that they cover."
        gui.appendRadioButton(spaces, "Coverage space", tooltip=tip)
        box = gui.indentedBox(spaces, 12)
        (self.measures,) = add_combos(box, ["Measure:"], self._choose_measure)
        for name, title in [(None, "The learner's"), *MEASURES.items()]:
            self.measures.addItem(title, name)
        self.measures.setCurrentIndex(max(self.measures.findData(self.measure), 0))
        box = gui.vBox(self.controlArea, "Playing")
        gui.comboBox(
            box,
            self,
            "pace",
            label="Pace:",
            items=list(PACES),
            orientation=Qt.Horizontal,
            callback=self._set_up,
        )
        tip = "Stop only at the main steps, which have a tick on the timeline."
        gui.checkBox(
            box, self, "skip_detail", "Skip the detail", callback=self._set_up, tooltip=tip
        )
        gui.checkBox(box, self, "large_text", "Large text", callback=self._set_up)
        gui.rubber(self.controlArea)
        self.slides_button = gui.button(
            self.buttonsArea, self, "Save Slides...", self.save_slides, autoDefault=False
        )
        self.slides_button.setToolTip("All steps, as one PDF and one HTML page.")
        self.add_cancel_button(self.buttonsArea)
        assert self.cancel_button is not None
        self.cancel_button.clicked.connect(self._stop_slides)

        self.view = Screen()
        self.mainArea.layout().addWidget(self.view)
        self.view.player.moved.connect(self._go_to)
        self._set_up()
        self._clear(INVITATION)
        open_at_preferred_size(self)

    def sizeHint(self) -> QSize:
        return QSize(1260, 740)

    @property
    def graph(self) -> QWidget:
        return self.view.plots.currentWidget()

    @property
    def choice(self) -> "PlotChoice":
        from orangecontrib.rules.widgets.replay.screen import PlotChoice

        measure = self.measures.currentData()
        return PlotChoice(self._usual_columns, self.follow, self.space == 1, measure)

    @property
    def frame(self) -> "Frame | None":
        return None if self.replay is None else self.replay.frames[self.step]

    @Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @Inputs.learner
    def set_learner(self, learner: Learner | None) -> None:
        self.learner = learner

    def handleNewSignals(self) -> None:
        from orangecontrib.rules.replay.recording import learner_problem

        self.cancel()
        self._stop_slides()
        for messages in self.Error.failed, self.Error.unsaved, self.Warning, self.Information:
            messages.clear()
        if self.replay is not None:  # otherwise the step may be a saved one, still to be shown
            self.step = 0
        problem = None if self.learner is None else learner_problem(self.learner)
        if problem:
            self.Error.failed(problem)
        if problem or self.data is None or self.learner is None:
            self._clear(problem or INVITATION)
        else:
            self._clear("Recording the learner's steps...")
            self.run(partial(_record, deepcopy(self.learner), self.data, self.step))

    def on_done(self, shot: Shot) -> None:
        if shot.replay is not self.replay:
            self._open(shot.replay, shot.step)
        self._show_model(shot.catalogue)

    def on_exception(self, error: Exception) -> None:
        self.Error.failed(failure(error))
        self._clear(str(error))

    def on_cancelled(self) -> None:
        if self.replay is None:
            self.Warning.cancelled()
            self._clear("Recording was cancelled.")
        self._show_model(None)

    def _clear(self, message: str) -> None:
        from orangecontrib.rules.replay.frames import NO_ROWS

        self.replay, self._rows = None, NO_ROWS
        self.columns.offer(None, None)
        self.view.player.show_replay(None, 0)
        self.view.clear(message)
        self._enable_controls()
        self._show_model(None)
        self.lazy_outputs.send(self.Outputs.rows, None)

    def _open(self, replay: "Replay", step: int) -> None:
        self.replay, self.step = replay, step
        self.Information.bounded(" ".join(replay.limits), shown=bool(replay.limits))
        show_notes(self, replay.model)
        saved = replay.features(self.column_names or ())
        self._usual_columns = saved if len(saved) == 2 else list(replay.columns)
        self.columns.offer(replay.table, self._usual_columns)
        self.view.player.show_replay(replay, step)
        self.view.player.timeline.setFocus()
        self._show_step()

    def _go_to(self, step: int) -> None:
        assert self.replay is not None
        onwards, self.step = step == self.step + 1, step
        self.cancel()
        self._show_step(animate=onwards)
        frame, table = self.replay.frames[step], self.replay.table
        if self._modelled is not None and self._modelled.make_model is frame.make_model:
            self._point_out()
        elif len(table) * len(table.domain.attributes) <= INSTANT_CELLS:
            self.on_done(_shoot(self.replay, step, SILENT))
        else:
            self.run(partial(_shoot, self.replay, step))

    def _show_step(self, animate: bool = False) -> None:
        assert self.replay is not None
        self._rows = rows = self.replay.frames[self.step].rows
        self._draw(animate)
        subset = self.replay.subset
        table = LateTable(lambda _: subset(rows), len(rows)) if len(rows) else None
        self.lazy_outputs.send(self.Outputs.rows, table)

    def _draw(self, animate: bool = False) -> None:
        if self.replay is None:
            return
        replay = self.replay
        for combo, name in zip(
            self.columns.combos, self.choice.axes(replay, replay.frames[self.step])
        ):
            combo.setCurrentIndex(replay.table.domain.index(name))
        self.view.show_step(replay, self.step, self._rows, self.choice, animate)
        self._enable_controls()

    def _enable_controls(self) -> None:
        has_coverage = self.frame is None or self.frame.coverage is not None
        in_coverage = has_coverage and self.space == 1
        self.controls.space.buttons[1].setEnabled(has_coverage)
        self.measures.setEnabled(in_coverage)
        for control in *self.columns.combos, self.controls.follow:
            control.setEnabled(not in_coverage)
        self.slides_button.setEnabled(self.replay is not None and self.slides is None)

    def _choose_measure(self) -> None:
        self.measure = self.measures.currentData()
        self._draw()

    def _show_model(self, catalogue: Catalogue | None) -> None:
        self.model = None if catalogue is None else catalogue.model
        self._modelled = None if catalogue is None else self.frame
        is_final = self.replay is not None and self.model is self.replay.model
        self.view.show_model(catalogue, is_final)
        self._point_out()
        self.Outputs.model.send(self.model)

    def _point_out(self) -> None:
        frame, model = self.frame, self.model
        self.view.point_out([] if frame is None or model is None else frame.places_in(model))

    def _choose_columns(self) -> None:
        self.column_names = [variable.name for variable in self.columns.chosen]
        self._usual_columns, self.follow = list(self.column_names), False
        self._draw()

    def _set_up(self) -> None:
        self.view.player.skip_detail = self.skip_detail
        self.view.player.timer.setInterval(list(PACES.values())[self.pace])
        self.view.set_large(self.large_text)
        self._draw()

    def save_slides(self) -> None:
        from orangecontrib.rules.widgets.replay.slides import SlideWriter, paths_for

        chosen = choose_file(self, "Save Slides", "PDF and HTML page (*.pdf)", save_as="replay.pdf")
        if not chosen:
            return
        paths = paths_for(chosen)
        for path in paths:  # the dialog has asked about the chosen one only
            question = f"{path.name} already exists. Replace it?"
            is_replaced = path != Path(chosen) and path.exists()
            if is_replaced and QMessageBox.question(self, self.name, question) != QMessageBox.Yes:
                return
        if (replay := self.replay) is None:  # an input may have changed meanwhile
            return
        steps = [n for n, f in enumerate(replay.frames) if not (self.skip_detail and f.detail)]
        self.Error.unsaved.clear()
        self.Information.saved.clear()
        try:
            self.slides = SlideWriter(self, replay, steps, self.choice, self.large_text, paths)
        except OSError as error:
            self.Error.unsaved(failure(error))
            return
        self.slides.progressed.connect(self._show_saving)
        self.slides.ended.connect(partial(self._on_slides_ended, len(steps), paths))
        self._show_saving(0)

    def _on_slides_ended(
        self, n_steps: int, paths: Sequence[Path], error: Exception | None
    ) -> None:
        self.slides = None
        self._show_saving(None)
        if error is None:
            self.Information.saved(counted(n_steps, "step"), *(path.name for path in paths))
        else:
            self.Error.unsaved(failure(error))

    def _stop_slides(self) -> None:
        if self.slides is not None:
            self.slides.cancel()
            self.slides = None
            self._show_saving(None)

    def _show_saving(self, done: float | None) -> None:
        """On the button, since the progress bar is that of the step's model."""
        self.slides_button.setText("Save Slides..." if done is None else f"Saving: {done:.0f}%")
        self._show_running(self.task is not None)
        self._enable_controls()

    def _show_running(self, running: bool) -> None:
        super()._show_running(running or self.slides is not None)

    def send_report(self) -> None:
        from orangecontrib.rules.replay.frames import Bars

        frame = self.frame
        if frame is None or self.replay is None:
            return
        items = [("Learner", self.replay.model.name), ("Step", self.view.heading.text())]
        report_items(self, "Replay", [*items, ("Limits", " ".join(self.replay.limits) or None)])
        self.report_paragraph(escape(f"{frame.sentence} {frame.working}"))
        report_plot(self)
        self.report_caption(escape(self.view.key.text()))
        if isinstance(frame.panel, Bars):
            report_items(
                self,
                frame.panel.title,
                [(b.label, f"{b.figure} {b.note}".strip()) for b in frame.panel.bars],
            )
        if self.model is not None:
            report_rules(self, self.model)

    def onDeleteWidget(self) -> None:
        self.view.player.timer.stop()
        self._stop_slides()
        super().onDeleteWidget()


def _record(learner: Learner, data: Table, step: int, progress: Progress) -> Shot:
    from orangecontrib.rules.replay.recording import record

    replay = record(learner, data, progress_callback=progress.part(0, 0.95))
    return _shoot(replay, min(step, len(replay.frames) - 1), progress.part(0.95, 1))


def _shoot(replay: "Replay", step: int, progress: Progress) -> Shot:
    return Shot(replay, step, Catalogue(replay.frames[step].model(progress)))
