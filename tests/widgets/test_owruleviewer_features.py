"""Rule Features must not flatter a cross-validation unnoticed."""

import numpy as np
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from orangecontrib.rules import CN2PlusLearner
from orangecontrib.rules.core.features import rule_features
from orangecontrib.rules.widgets.owruleviewer import OWRuleViewer
from tests.tables import concept_table
from tests.workflows import registry

DATA = concept_table(noise=0.1)


def test_the_preprocessor_learns_from_the_rows_that_it_gets(bench):
    viewer, learner, fold = bench.create(OWRuleViewer), CN2PlusLearner(), DATA[::2]
    bench.send(viewer, model=learner(DATA))
    made = bench.output(viewer, "preprocessor")(fold)
    np.testing.assert_array_equal(made.X, rule_features(learner(fold), fold).X)
    bench.send(viewer, model=None)
    assert bench.output(viewer, "preprocessor") is None


def test_linked_features_of_training_rows_bring_a_warning(bench):
    scheme, described = WidgetsScheme(), {widget.name: widget for widget in registry().widgets()}
    bench.callback(scheme.clear)
    source, sink = (scheme.new_node(described[name]) for name in ("Rule Viewer", "Data Info"))
    viewer = scheme.widget_for_node(source)
    bench.send(viewer, model=CN2PlusLearner()(DATA), data=DATA)
    assert not viewer.Warning.leak.is_shown()
    ends = source, source.output_channel("Rule Features"), sink, sink.input_channel("Data")
    link = scheme.new_link(*ends)
    assert viewer.Warning.leak.is_shown()
    scheme.remove_link(link)
    assert not viewer.Warning.leak.is_shown()
