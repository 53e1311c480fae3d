from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from Orange.data import Table

from orangecontrib.rules import CN2PlusLearner
from orangecontrib.rules.widgets.owsaverules import OWSaveRules


def scene(bench):
    widget = bench.create(OWSaveRules)
    bench.send(widget, model=CN2PlusLearner()(Table("heart_disease")))
    path = Path(bench.enter_context(TemporaryDirectory()), "heart.sql")
    with patch.object(widget, "get_save_filename", return_value=(str(path), "SQL (*.sql)")):
        widget.save_file_as()
    bench.wait(widget)
    return widget
