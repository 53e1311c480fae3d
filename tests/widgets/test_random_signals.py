"""Seeded sequences of inputs that do not fit each other. pytest-qt fails on any exception."""

import random
import re

import numpy as np
import pytest
from AnyQt.QtWidgets import QTabBar
from Orange.classification import NaiveBayesLearner
from Orange.data import Domain, Table
from Orange.modelling import TreeLearner
from Orange.regression import LinearRegressionLearner, RandomForestRegressionLearner

from orangecontrib.rules import (
    AdaptiveRuleEnsembleLearner,
    CN2PlusLearner,
    CombinedLearner,
    ExpertRulesLearner,
    RuleModel,
)
from orangecontrib.rules.widgets.owcn2plus import OWCN2Plus
from orangecontrib.rules.widgets.owcombinemodels import OWCombineModels
from orangecontrib.rules.widgets.owcomparemodels import OWCompareModels
from orangecontrib.rules.widgets.owensemble import OWEnsemble
from orangecontrib.rules.widgets.owrelabelreview import OWRelabelReview
from orangecontrib.rules.widgets.owruleeditor import OWRuleEditor
from orangecontrib.rules.widgets.owrulereplay import OWRuleReplay
from orangecontrib.rules.widgets.owrulesis import OWRulesIS
from orangecontrib.rules.widgets.owruleviewer import OWRuleViewer
from orangecontrib.rules.widgets.owsaverules import OWSaveRules
from orangecontrib.rules.widgets.owsignature import OWSignature
from orangecontrib.rules.widgets.shared.pictures import framed

# The kind of value that each input takes, and the number of rounds.
WIDGETS = {
    OWRuleViewer: ({"model": "model", "data": "data", "case": "data"}, 60),
    OWRuleEditor: (
        {"model": "model", "data": "data", "test_data": "data", "learner": "learner"},
        60,
    ),
    OWCompareModels: ({"data": "data"}, 20),
    OWEnsemble: ({"data": "data"}, 16),
    OWCombineModels: ({"data": "data", "rule_model": "rules", "other_model": "model"}, 25),
    OWSaveRules: ({"model": "model"}, 10),
    OWSignature: ({"data": "data"}, 8),
    OWCN2Plus: ({"data": "data"}, 16),
    OWRuleReplay: ({"data": "data", "learner": "learner"}, 25),
    OWRulesIS: ({"data": "data"}, 8),
    OWRelabelReview: ({"data": "data"}, 8),
}
# What Python says of a bug, as against what the widgets say of an input.
INTERNAL = re.compile(
    r"has no attribute|NoneType|index \d|out of (range|bounds)|operand|Error\b|shape|cast"
)


def with_target(data, y):
    return Table.from_numpy(data.domain, data.X, np.broadcast_to(y, len(data)).astype(float))


@pytest.fixture(scope="module")
def values(heart):
    housing, small = Table("housing")[::6], AdaptiveRuleEnsembleLearner(n_trees=5, max_rules=5)
    sloped = AdaptiveRuleEnsembleLearner(n_trees=5, n_rules=5, slopes=True)
    holes = np.where(np.random.default_rng(0).random(housing.X.shape) < 0.4, np.nan, housing.X)
    rules = [
        small(housing),
        sloped(heart),
        CN2PlusLearner()(heart),
        ExpertRulesLearner("IF RM > 7 THEN 37")(housing),
        RuleModel.from_text("START AT 20\nFOR EACH RM (from 5 to 8) THEN +3", housing.domain),
        small(with_target(housing, 7)),
    ]
    return {
        "data": [
            *(housing, Table("housing")[1::6], heart[::4], heart[1::4], housing[:1], housing[:0]),
            *(with_target(housing, y) for y in (7, np.nan, 1e15 + housing.Y)),
            Table.from_numpy(housing.domain, holes, np.where(housing.Y > 40, np.nan, housing.Y)),
            housing.transform(Domain(housing.domain.attributes)),
        ],
        "rules": rules,
        "model": [
            *rules,
            TreeLearner(max_depth=3)(housing),
            RandomForestRegressionLearner(n_estimators=2, max_depth=2, random_state=0)(housing),
            LinearRegressionLearner()(housing),
            CombinedLearner(ExpertRulesLearner("IF age > 65 THEN 1"), rules[2])(heart),
        ],
        "learner": [
            small,
            TreeLearner(max_depth=2),
            LinearRegressionLearner(),
            NaiveBayesLearner(),
        ],
    }


@pytest.mark.parametrize("cls", WIDGETS)
def test_any_sequence_of_signals(bench, values, cls, seed=0):
    (inputs, n_rounds), rng = WIDGETS[cls], random.Random(seed)
    widget = bench.create(cls, {"n_trees": 5, "n_folds": 2, "max_columns": 2})
    widget.show()
    if cls is OWCompareModels:
        for index, learner in enumerate(values["learner"]):
            widget.insert_learner(index, learner)
    if cls is OWSignature:
        bench.send(widget, learner=values["learner"][0])
    if cls is OWRuleReplay:
        sloped = AdaptiveRuleEnsembleLearner(n_trees=5, max_rules=3, slopes=True)
        ours = [sloped, CN2PlusLearner(), *map(CN2PlusLearner.preset, ("1R", "PRISM", "RIPPER"))]
        values = values | {"learner": [*ours, values["learner"][1]], "data": values["data"][1:7]}
    for _ in range(n_rounds):
        names = rng.sample(list(inputs), rng.randint(1, len(inputs)))
        sent = {name: rng.choice([None, *values[inputs[name]]]) for name in names}
        bench.send(widget, wait=(is_finished := rng.random() < 0.7), **sent)
        for tabs in widget.findChildren(QTabBar):
            tabs.setCurrentIndex(rng.choice(list(filter(tabs.isTabEnabled, range(tabs.count())))))
        widget.grab()
        if is_finished:
            assert not INTERNAL.search(bench.messages(widget)), bench.messages(widget)
            assert not re.search(r"\bnan\b", re.sub(r"base64,[^\"]*", "", bench.report(widget)))
            if widget.graph_name and widget.graph is not None:
                framed(widget.graph).image(0.5)
