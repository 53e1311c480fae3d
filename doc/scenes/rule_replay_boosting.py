from doc.scenes import rule_replay
from orangecontrib.rules import AdaptiveRuleEnsembleLearner


def scene(bench):
    return rule_replay.scene(bench, AdaptiveRuleEnsembleLearner(), "Accepted", 11)
