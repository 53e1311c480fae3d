import numpy as np
from Orange.classification import NaiveBayesLearner, TreeLearner
from Orange.evaluation import CA, CrossValidation

from orangecontrib.rules import to_rules
from orangecontrib.rules.core.features import rule_features
from orangecontrib.rules.evaluation.featuring import RuleFeatures
from tests.tables import concept_table, table


def score(data, **options):
    return CA(CrossValidation(k=5)(data, [NaiveBayesLearner()], **options))[0]


def test_features_made_inside_the_folds_find_nothing_in_noise():
    rng = np.random.default_rng(0)
    noise = table({f"x{i}": rng.normal(size=200) for i in range(20)}, rng.integers(2, size=200))
    tree = TreeLearner()
    assert score(rule_features(to_rules(tree(noise)), noise)) > 0.75
    assert score(noise, preprocessor=RuleFeatures(tree)) < 0.62


def test_features_made_inside_the_folds_apply_to_the_held_out_rows():
    assert score(concept_table(), preprocessor=RuleFeatures(TreeLearner())) > 0.9
