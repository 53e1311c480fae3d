"""The size at which a widget first opens."""

from AnyQt.QtWidgets import QWidget

SHARE_OF_SCREEN = 0.92  # leaves room for the window's frame


def open_at_preferred_size(widget: QWidget) -> None:
    """Qt would stop at two thirds of the screen, which squeezes plots and tables on a laptop.

    A size that the user has chosen is restored later, and so wins.
    """
    room = widget.screen().availableGeometry().size() * SHARE_OF_SCREEN
    widget.resize(widget.sizeHint().boundedTo(room))
