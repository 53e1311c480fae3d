from doc.scenes import rule_replay
from orangecontrib.rules import RulesISLearner


def scene(bench):
    return rule_replay.scene(bench, RulesISLearner(), "Decomposed", 0)
