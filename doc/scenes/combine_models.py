from Orange.classification import RandomForestLearner
from Orange.data import Table

from orangecontrib.rules import ExpertRulesLearner
from orangecontrib.rules.widgets.owcombinemodels import OWCombineModels

RULES = """
IF "chest pain" = asymptomatic AND "major vessels colored" > 0 THEN "diameter narrowing" = 1
IF thal = "reversable defect" THEN "diameter narrowing" = 1
ELSE "diameter narrowing" = 0
"""


def scene(bench):
    widget = bench.create(OWCombineModels, {"way": 2})
    bench.send(
        widget,
        data=Table("heart_disease"),
        rule_learner=ExpertRulesLearner(RULES),
        other_learner=RandomForestLearner(n_estimators=50, random_state=0),
    )
    widget.resize(widget.sizeHint())
    return widget
