"""Running a widget's long work in the background, with progress and cancelling."""

import threading
from collections.abc import Callable
from typing import Any

from AnyQt.QtWidgets import QPushButton, QWidget
from Orange.widgets import gui
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState

from orangecontrib.rules.core.progress import COMPILING, Cancelled, Progress, announcing_compilation


class BackgroundMixin(ConcurrentWidgetMixin):
    """Initialise it before the widget, and call `shutdown` in `onDeleteWidget`.

    Results arrive in `on_done`, failures in `on_exception`; neither may start more work.
    """

    cancel_button: QPushButton | None = None

    def run(self, work: Callable[[Progress], Any]) -> None:
        """Cancel what runs, and start `work(progress)`, which must not touch the widget."""
        self.run_in_parts(lambda progress, _: work(progress))

    def run_in_parts(self, work: Callable[[Progress, Callable[[Any], None]], Any]) -> None:
        """As `run`, for `work(progress, publish)`; `on_partial_result` gets what it publishes."""
        self.start(_supervise, work)
        self._show_running(True)

    def add_cancel_button(self, parent: QWidget) -> None:
        self.cancel_button = gui.button(
            parent, self, "Cancel", callback=self._stop, autoDefault=False, disabled=True
        )

    def on_cancelled(self) -> None:
        """The user pressed Cancel: clear outputs that would now be stale."""

    def cancel(self) -> None:
        super().cancel()
        self._show_running(False)

    def _stop(self) -> None:
        if self.task is not None:
            self.cancel()
            self.on_cancelled()

    def _on_task_done(self, future: Any) -> None:
        self._show_running(False)
        super()._on_task_done(future)

    def _show_running(self, running: bool) -> None:
        if self.cancel_button is not None:
            self.cancel_button.setEnabled(running)


def _supervise(work: Callable[..., Any], state: TaskState) -> Any:
    latest, thread = "", threading.get_ident()

    def report(fraction: float, status: str = "") -> None:
        nonlocal latest
        if state.is_interruption_requested():
            raise Cancelled
        state.set_progress_value(100 * fraction)
        if status and status != latest:
            latest = status
            state.set_status(status)

    def announce(compiling: bool) -> None:
        if compiling and threading.get_ident() == thread:
            report(0)  # a chance to cancel between kernels
        state.set_status(COMPILING if compiling else latest)

    with announcing_compilation(announce):
        return work(Progress(report), state.set_partial_result)
