from Orange.data import Table

from orangecontrib.rules import CN2PlusLearner
from orangecontrib.rules.widgets.owrulereplay import OWRuleReplay


def scene(bench, learner=None, kind="Beam", occurrence=2):
    widget = bench.create(OWRuleReplay)
    bench.send(widget, data=Table("iris"), learner=learner or CN2PlusLearner())
    steps = [step for step, frame in enumerate(widget.replay.frames) if frame.kind == kind]
    widget.resize(widget.sizeHint())
    widget.view.player.timeline.setValue(steps[min(occurrence, len(steps) - 1)])
    return widget
