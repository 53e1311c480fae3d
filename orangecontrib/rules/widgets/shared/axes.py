"""The controls that choose the two columns of a scatter plot."""

from collections.abc import Callable, Sequence

from AnyQt.QtWidgets import QComboBox, QFormLayout, QWidget
from Orange.data import Table, Variable
from Orange.widgets.utils.itemmodels import VariableListModel
from orangewidget.utils.combobox import ComboBoxSearch

from orangecontrib.rules.evaluation.regions import telling_columns


def add_combos(
    box: QWidget, labels: Sequence[str], on_choice: Callable[[], None]
) -> list[QComboBox]:
    form = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
    box.layout().addLayout(form)
    combos = []
    for label in labels:
        combo = ComboBoxSearch(
            minimumContentsLength=12,
            sizeAdjustPolicy=QComboBox.AdjustToMinimumContentsLengthWithIcon,
        )
        combo.activated.connect(lambda _: on_choice())
        form.addRow(label, combo)
        combos.append(combo)
    return combos


class ColumnChooser:
    """Two combo boxes in `box`. `on_choice` is called when the user changes one."""

    def __init__(self, box: QWidget, on_choice: Callable[[], None]) -> None:
        self.features = VariableListModel(parent=box)
        self.combos = add_combos(box, ("Axis x:", "Axis y:"), on_choice)
        for combo in self.combos:
            combo.setModel(self.features)

    @property
    def chosen(self) -> list[Variable]:
        """Both columns, or none if the data has no features."""
        return [self.features[combo.currentIndex()] for combo in self.combos if len(self.features)]

    def offer(self, data: Table | None, wanted: Sequence[str] | None) -> None:
        """Choose the `wanted` names if the data has them, else two that tell the classes apart."""
        features = () if data is None else data.domain.attributes
        self.features.wrap(list(features))
        if data is None or not features:
            return
        positions = {variable.name: index for index, variable in enumerate(features)}
        if not wanted or not all(name in positions for name in wanted):
            wanted = [variable.name for variable in telling_columns(data)]
        for combo, name in zip(self.combos, (wanted[0], wanted[-1])):
            combo.setCurrentIndex(positions[name])
