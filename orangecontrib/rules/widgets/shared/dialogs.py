"""Asking the user for a file."""

from pathlib import Path

from AnyQt.QtWidgets import QFileDialog
from Orange.widgets.widget import OWWidget


def choose_file(
    widget: OWWidget, title: str, file_types: str, folder: str = "", save_as: str = ""
) -> str:
    """A file to open or, if a name is proposed in `save_as`, to save. Empty if the user cancels."""
    start = folder or widget.workflowEnv().get("basedir") or str(Path.home())
    dialog = QFileDialog(widget, title, start, file_types)
    dialog.setFileMode(QFileDialog.AnyFile if save_as else QFileDialog.ExistingFile)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptSave)
        dialog.setDefaultSuffix(Path(save_as).suffix)  # before the dialog asks about overwriting
        dialog.selectFile(save_as)
    path = dialog.selectedFiles()[0] if dialog.exec() else ""
    dialog.deleteLater()
    return path
