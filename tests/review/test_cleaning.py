"""The learner that cleans only its own training rows."""

import pickle

import numpy as np
import pytest
from Orange.classification import KNNLearner, TreeLearner
from Orange.evaluation import CA, CrossValidation

from orangecontrib.rules import RuleModel
from orangecontrib.rules.review.cleaning import CleaningLearner
from tests.review.making import flipped
from tests.tables import concept_table, table


def test_random_labels_stay_at_chance():
    rng = np.random.default_rng(0)
    data = table({f"x{i}": rng.normal(size=300) for i in range(5)}, np.arange(300) % 2)
    learners = [CleaningLearner(KNNLearner(), relabel=True)]
    results = CrossValidation(k=3)(data, learners, suppresses_exceptions=False)
    assert CA(results)[0] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("relabel", [False, True])
def test_cleaning_helps_a_tree_and_leaves_the_data_alone(relabel):
    train, test = flipped(concept_table(400), 60)[0], concept_table(2000, seed=1)
    labels = train.Y.copy()
    plain, cleaned = TreeLearner()(train), CleaningLearner(TreeLearner(), relabel=relabel)(train)
    assert (cleaned(test) == test.Y).mean() > (plain(test) == test.Y).mean() + 0.03
    assert (labels == train.Y).all()


def test_the_default_gives_rules(iris):
    model = pickle.loads(pickle.dumps(CleaningLearner()))(iris)
    assert isinstance(model, RuleModel)
    assert model.name.endswith("(cleaned)")
