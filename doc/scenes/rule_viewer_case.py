import numpy as np
from Orange.data import Table

from doc.scenes import rule_viewer


def scene(bench):
    patients = Table("heart_disease")[1:16:2].copy()
    with patients.unlocked():
        patients.X[3] = np.nan
        patients.X[
            np.ix_([1, 4], [patients.domain.index("thal"), patients.domain.index("chest pain")])
        ] = np.nan
    widget = rule_viewer.scene(bench)
    bench.send(widget, case=patients)
    pane = widget.panel.cases
    pane.list.setCurrentIndex(pane.rows.index(1))
    widget.resize(1180, 560)
    return widget
