"""Colouring rule text."""

from typing import TYPE_CHECKING

from AnyQt.QtCore import QSignalBlocker, QTimer
from AnyQt.QtGui import QColor, QFont, QPalette, QSyntaxHighlighter, QTextCharFormat

from orangecontrib.rules.core.language.lexicon import NUMBER
from orangecontrib.rules.core.language.scanning import KEYWORDS, Word, scan

if TYPE_CHECKING:
    from orangecontrib.rules.widgets.editor.text_edit import RuleTextEdit

ERROR = QColor("#e0362c")
LONGEST_LINE = 5_000  # characters that are coloured and completed
_NEARBY = 120  # lines around the view that are coloured; the rest wait until they are seen

# On a light and on a dark background.
_COLOURS = {
    "keyword": ("#1546a0", "#82b1ff"),
    "tune": ("#8e24aa", "#e1a6f5"),
    "number": ("#a04b00", "#ffc078"),
    "quoted": ("#1b6e33", "#8fd9a0"),
    "remark": ("#767676", "#9e9e9e"),
}


def units(text: str) -> int:
    """A text's length as Qt counts it."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def _role(word: Word) -> str | None:
    if word.kind in KEYWORDS or word.kind == "NOT":
        return "tune" if word.kind == "TUNE" else "keyword"
    if word.kind == "BARE" and NUMBER.fullmatch(word.text):
        return "number"
    return {"COMMENT": "remark", "QUOTED": "quoted", "UNCLOSED": "quoted"}.get(word.kind)


class Highlighter(QSyntaxHighlighter):
    def __init__(self, editor: "RuleTextEdit") -> None:
        super().__init__(editor.document())
        self._editor = editor
        self._first_line = 0
        self._catching_up = QTimer(self, singleShot=True, interval=0, timeout=self._catch_up)
        editor.updateRequest.connect(self._notice_scrolling)

    def highlightBlock(self, text: str | None) -> None:
        if not text or abs(self.currentBlock().blockNumber() - self._first_line) > _NEARBY:
            return
        is_dark = self._editor.palette().color(QPalette.Base).lightness() < 128
        in_counts = False
        for word in scan(text, end=min(len(text), LONGEST_LINE)):
            in_counts |= word.kind == "["
            if role := "remark" if in_counts else _role(word):
                style = QTextCharFormat()
                style.setForeground(QColor(_COLOURS[role][is_dark]))
                style.setFontWeight(QFont.Bold if role in ("keyword", "tune") else QFont.Normal)
                self.setFormat(units(text[: word.start]), units(word.text), style)
            in_counts &= word.kind != "]"

    def _notice_scrolling(self, *_: object) -> None:
        if self._editor.firstVisibleBlock().blockNumber() != self._first_line:
            self._catching_up.start()

    def _catch_up(self) -> None:
        self._first_line = self._editor.firstVisibleBlock().blockNumber()
        plain = [
            block for block, _ in self._editor.visible_blocks() if not block.layout().formats()
        ]
        with QSignalBlocker(self._editor):  # it would announce each as a change of the text
            for block in plain:
                self.rehighlightBlock(block)
        self._editor.viewport().update()
