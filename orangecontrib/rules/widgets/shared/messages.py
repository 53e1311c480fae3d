"""What widgets say in their status bars."""

from collections.abc import Iterable
from typing import Any


def failure(error: BaseException) -> str:
    return str(error) or type(error).__name__


def show_lines(message: Any, lines: Iterable[str]) -> None:
    """Without any, the message is cleared."""
    text = "\n".join(lines)
    message(text, shown=bool(text))


def show_notes(widget: Any, source: Any) -> None:
    """The `notes` of a model or of findings, if any, in the widget's messages of that name."""
    for group, warning in (widget.Warning, True), (widget.Information, False):
        notes = getattr(source, "notes", ())
        show_lines(group.notes, (note.text for note in notes if note.warning == warning))
