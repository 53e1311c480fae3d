from Orange.data import Table

from orangecontrib.rules.widgets.owcn2plus import OWCN2Plus


def scene(bench):
    widget = bench.create(OWCN2Plus)
    bench.send(widget, data=Table("heart_disease"))
    return widget
