"""The size at which a widget first opens."""

from AnyQt.QtCore import QSize
from AnyQt.QtWidgets import QWidget

MARGINS = QSize(60, 110)  # with less, Qt centres a window so that its title is off the screen


def open_at_preferred_size(widget: QWidget) -> None:
    """Qt would stop at two thirds of the screen, which squeezes plots and tables on a laptop.

    A size that the user has chosen is restored later, and so wins.
    """
    room = widget.screen().availableGeometry().size() - MARGINS
    widget.resize(widget.sizeHint().boundedTo(room))
