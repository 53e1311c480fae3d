"""Putting rules on the clipboard as rule text."""

from AnyQt.QtWidgets import QApplication

from orangecontrib.rules.core.catalogue import Catalogue
from orangecontrib.rules.core.language.writing import rule_lines
from orangecontrib.rules.widgets.shared.tasks import Worker

AT_ONCE = 500  # rules; more are written in the background


class Copier(Worker):
    def copy(self, catalogue: Catalogue, chosen: list[int]) -> None:
        """The `chosen` rules; without any, the whole model."""

        def write() -> str:
            if not chosen:
                return catalogue.model.to_text()
            return "".join(f"{line}\n" for line in rule_lines(catalogue.shown, chosen))

        self.cancel()
        if (len(chosen) or len(catalogue)) <= AT_ONCE:
            self.on_done(write())
        else:
            self.run(lambda _: write())

    def on_done(self, text: str) -> None:
        QApplication.clipboard().setText(text)
