"""Putting rules on the clipboard as rule text."""

from concurrent.futures import Future, ThreadPoolExecutor

from AnyQt.QtCore import QObject
from AnyQt.QtWidgets import QApplication
from orangewidget.utils.concurrent import FutureWatcher

from orangecontrib.rules.core.catalogue import Catalogue
from orangecontrib.rules.core.language.writing import rule_lines

AT_ONCE = 500  # rules; more are written in the background


class Copier(QObject):
    _latest: Future | None = None

    def copy(self, catalogue: Catalogue, chosen: list[int]) -> None:
        """The `chosen` rules; without any, the whole model."""

        def write() -> str:
            if not chosen:
                return catalogue.model.to_text()
            return "".join(f"{line}\n" for line in rule_lines(catalogue.shown, chosen))

        self._latest = None
        if (len(chosen) or len(catalogue)) <= AT_ONCE:
            QApplication.clipboard().setText(write())
            return
        executor = ThreadPoolExecutor(1)
        self._latest = executor.submit(write)
        executor.shutdown(wait=False)
        watcher = FutureWatcher(parent=self)
        watcher.finished.connect(self._deliver)
        watcher.finished.connect(watcher.deleteLater)
        watcher.setFuture(self._latest)

    def _deliver(self, future: Future) -> None:
        if future is self._latest:
            self._latest = None
            QApplication.clipboard().setText(future.result())
