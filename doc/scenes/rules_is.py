from Orange.data import Table

from orangecontrib.rules.widgets.owrulesis import OWRulesIS


def scene(bench):
    widget = bench.create(OWRulesIS, {"show_antibodies": True, "__version__": 1})
    bench.send(widget, data=Table("iris"))
    return widget
