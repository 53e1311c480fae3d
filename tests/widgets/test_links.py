"""Dragging a link between two widgets connects what the user means, without a dialog."""

import pytest
from orangecanvas.scheme import Scheme

from tests.workflows import registry

LEARNERS = "Adaptive Rule Ensemble", "CN2+", "RULES-IS"
MAKERS = *LEARNERS, "Rule Editor", "Combine Models"
TAKERS = *MAKERS, "Rule Viewer", "Relabel Review", "Rule Replay", "Compare Models"
LINKS = [
    (["File"], "Data", TAKERS, "Data"),
    ([*MAKERS, "Rule Replay", "Tree"], "Model", ["Rule Viewer", "Save Rules"], "Model"),
    (MAKERS, "Model", ["Predictions"], "Predictors"),
    ([*LEARNERS, "Tree"], "Model", ["Rule Editor"], "Model"),
    (MAKERS, "Learner", ["Test and Score", "Compare Models", "Relabel Review"], "Learner"),
    (LEARNERS, "Learner", ["Rule Replay"], "Learner"),
    ([*LEARNERS, "Rule Editor"], "Learner", ["Combine Models"], "Rule Learner"),
    (["Random Forest", "Tree"], "Learner", ["Combine Models"], "Other Learner"),
    (["Rule Editor"], "Knowledge", LEARNERS[:2], "Knowledge"),
    (["RULES-IS"], "Memory", ["RULES-IS"], "Memory"),
    (["Rule Viewer", "Compare Models"], "Selected Data", ["Data Table"], "Data"),
    (["Relabel Review"], "Corrected Data", ["Data Table", *LEARNERS], "Data"),
    (["Adaptive Rule Ensemble"], "Leftovers", ["Data Table"], "Data"),
    (["Combine Models"], "Disagreements", ["Data Table"], "Data"),
]


def dragged(source, sink, has_data):
    """The channels that the canvas connects, or "asks" if it opens its dialog."""
    described = {widget.name: widget for widget in registry().widgets()}
    scheme = Scheme()
    file, source, sink = (scheme.new_node(described[name]) for name in ("File", source, sink))
    if has_data:
        for output, input_, _ in scheme.propose_links(file, sink)[:1]:
            scheme.new_link(file, output, sink, input_)
    (output, input_, weight), *others = scheme.propose_links(source, sink)
    return "asks" if others and others[0][2] == weight else (output.name, input_.name)


@pytest.mark.usefixtures("qapp")
@pytest.mark.parametrize(("sources", "output", "sinks", "input_"), LINKS)
def test_a_dragged_link(sources, output, sinks, input_):
    made = {
        (source, sink, has_data): dragged(source, sink, has_data)
        for source in sources
        for sink in sinks
        for has_data in {False, input_ != "Data"}
    }
    assert {case: link for case, link in made.items() if link != (output, input_)} == {}
