"""Every rule learner passes this suite. To add one, list it in LEARNERS."""

import pytest

import orangecontrib.rules as addon

LEARNERS = {
    "ensemble": ("AdaptiveRuleEnsembleLearner", {}),
    "pool": ("AdaptiveRuleEnsembleLearner", {"condense": False, "n_trees": 20}),
    "cn2plus": ("CN2PlusLearner", {}),
    "rulesis": ("RulesISLearner", {}),
}
# Typed rules learn no conditions, so most of the suite does not apply; see their own tests.
EXEMPT = {"ExpertRulesLearner"}


@pytest.fixture(params=LEARNERS)
def make(request):
    name, defaults = LEARNERS[request.param]
    return lambda **changes: getattr(addon, name)(**defaults | changes)


@pytest.fixture
def learner(make):
    return make()
