"""Rule features that cross-validation can judge."""

from Orange.base import Learner
from Orange.data import Table
from Orange.preprocess.preprocess import Preprocess

from orangecontrib.rules.core.features import rule_features
from orangecontrib.rules.interop.importing import to_rules
from orangecontrib.rules.learners.foreign import fit_any


class RuleFeatures(Preprocess):
    """Learns rules from the rows that it is given, and makes a 0/1 feature of each.

    As a preprocessor it sees only a fold's training rows. The features of a fitted model would
    carry the labels of the test rows.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def __call__(self, data: Table) -> Table:
        return rule_features(to_rules(fit_any(self.learner, data)), data)
