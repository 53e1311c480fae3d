"""Rows of labelled controls for a learner widget's settings."""

from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFormLayout, QWidget
from Orange.widgets import gui


class Form:
    """Each control calls the widget's `settings_changed`."""

    def __init__(self, widget: Any, box: QWidget) -> None:
        self.widget = widget
        self.layout = QFormLayout(labelAlignment=Qt.AlignLeft)
        self.layout.setFieldGrowthPolicy(QFormLayout.AllNonFixedFieldsGrow)
        box.layout().addLayout(self.layout)

    def check(self, name: str, label: str, tip: str) -> None:
        self.layout.addRow(self._check_box(name, label, tip))

    def spin(
        self,
        name: str,
        label: str,
        tip: str,
        low: Any,
        high: Any,
        step: Any,
        switched: bool = False,
        decimals: int = 2,
    ) -> None:
        """If `switched`, the label is a check box for the setting `use_<name>`."""
        spin = gui.spin(
            *(None, self.widget, name, low, high, step),
            spinType=type(step),
            decimals=decimals if isinstance(step, float) else None,
            alignment=Qt.AlignRight,
            controlWidth=80,
            tooltip=tip,
            callback=self.widget.settings_changed,
        )
        field = gui.hBox(None)
        gui.rubber(field)
        field.layout().addWidget(spin)
        self.layout.addRow(self._check_box(f"use_{name}", label, tip) if switched else label, field)

    def _check_box(self, name: str, label: str, tip: str) -> QWidget:
        changed = self.widget.settings_changed
        return gui.checkBox(None, self.widget, name, label, tooltip=tip, callback=changed)
