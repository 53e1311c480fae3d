"""The buttons, keys and timeline that move through a replay."""

from collections.abc import Callable

from AnyQt.QtCore import QEvent, QPointF, QRectF, QSize, Qt, QTimer, Signal
from AnyQt.QtGui import QColor, QIcon, QKeySequence, QPainter, QPalette, QPixmap, QPolygonF
from AnyQt.QtWidgets import QAction, QHBoxLayout, QToolButton, QWidget

from orangecontrib.rules.replay.frames import Replay
from orangecontrib.rules.widgets.replay.timeline import Timeline

ICON_SIZE = 22
# On a square of 12: the left edges of bars, and (base, tip) of triangles.
SYMBOLS = {
    "Previous phase": ((), ((6, 1), (11, 6))),
    "Back": ((8,), ((7, 2),)),
    "Play": ((), ((3, 11),)),
    "Pause": ((3, 7), ()),
    "Step": ((2,), ((5, 10),)),
    "Next phase": ((), ((1, 6), (6, 11))),
}


class Player(QWidget):
    """Its keys work anywhere in the window; Page Up and Page Down are what clickers send."""

    moved = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.skip_detail = False
        self.timeline = Timeline()
        self.timer = QTimer(self, timeout=self._tick)
        self.commands: dict[str, QAction] = {}
        self._ticking = False
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        self._add("Previous phase", lambda: self._jump(-1), "Ctrl+Left")
        self._add("Back", lambda: self._step(-1), "Left", "PgUp")
        self._add("Play", self._toggle, "Space")
        self._add("Step", lambda: self._step(1), "Right", "PgDown")
        self._add("Next phase", lambda: self._jump(1), "Ctrl+Right")
        layout.addWidget(self.timeline, 1)
        self.timeline.valueChanged.connect(self._on_moved)
        self.show_replay(None, 0)

    def show_replay(self, replay: Replay | None, step: int) -> None:
        self.timer.stop()
        self.timeline.blockSignals(True)
        self.timeline.show_replay(replay)
        self.timeline.setValue(step)
        self.timeline.blockSignals(False)
        self._show_state()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.PaletteChange and len(self.commands) > 1:
            self._show_state()
        super().changeEvent(event)

    def _add(self, name: str, act: Callable[[], None], *keys: str) -> None:
        action = self.commands[name] = QAction(name, self, toolTip=f"{name} ({', '.join(keys)})")
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.triggered.connect(lambda: act())
        button = QToolButton(iconSize=QSize(ICON_SIZE, ICON_SIZE), focusPolicy=Qt.NoFocus)
        button.setDefaultAction(action)
        button.setAutoRepeat(name in ("Back", "Step"))
        self.layout().addWidget(button)

    def _step(self, direction: int) -> None:
        if (replay := self.timeline.replay) is not None:
            step = replay.next_step(self.timeline.value(), direction, self.skip_detail)
            self.timeline.setValue(step)

    def _jump(self, direction: int) -> None:
        if (replay := self.timeline.replay) is not None:
            self.timeline.setValue(replay.next_phase(self.timeline.value(), direction))

    def _toggle(self) -> None:
        if self.timer.isActive():
            self.timer.stop()
        else:
            if self.timeline.value() == self.timeline.maximum():
                self.timeline.setValue(0)
            self.timer.start()
        self._show_state()

    def _tick(self) -> None:
        self._ticking = True
        try:
            self._step(1)
        finally:
            self._ticking = False

    def _on_moved(self, step: int) -> None:
        if not self._ticking or step == self.timeline.maximum():  # a move by hand pauses
            self.timer.stop()
        self._show_state()
        self.moved.emit(step)

    def _show_state(self) -> None:
        step, last = self.timeline.value(), self.timeline.maximum()
        ink = self.palette().color(QPalette.Active, QPalette.ButtonText)
        for (name, action), enabled in zip(
            self.commands.items(), (step, step, last, *[step < last] * 2)
        ):
            action.setEnabled(bool(enabled))
            shown = "Pause" if name == "Play" and self.timer.isActive() else name
            action.setText(shown)
            action.setIcon(_icon(shown, ink))


def _icon(name: str, ink: QColor) -> QIcon:
    """Drawn here, since the style's own icons stay black in a dark theme."""
    icon, (bars, triangles) = QIcon(), SYMBOLS[name]
    for mode, opacity in (QIcon.Normal, 0.85), (QIcon.Disabled, 0.25):
        pixmap = QPixmap(48, 48)
        pixmap.fill(Qt.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            painter.scale(4, 4)
            painter.setOpacity(opacity)
            painter.setPen(Qt.NoPen)
            painter.setBrush(ink)
            for left in bars:
                painter.drawRect(QRectF(left, 2, 2, 8))
            for base, tip in triangles:
                painter.drawPolygon(
                    QPolygonF([QPointF(base, 2), QPointF(tip, 6), QPointF(base, 10)])
                )
        icon.addPixmap(pixmap, mode)
    return icon
