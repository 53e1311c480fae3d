import numpy as np
import pytest
from Orange.classification import KNNLearner, TreeLearner

from orangecontrib.rules import ExpertRulesLearner
from orangecontrib.rules.core.tables import with_metas
from orangecontrib.rules.evaluation.differences import Citations, prediction_columns
from orangecontrib.rules.evaluation.scoring import cross_validate
from tests.tables import concept_table


def cited(learner, data):
    return Citations(cross_validate(learner, data, n_folds=3), data)


def test_the_deciding_rule_is_cited():
    data = concept_table()
    learner = ExpertRulesLearner("IF size > 6 THEN y = yes\nIF dose > 3 THEN y = no\nELSE y = no")
    size, dose = data.X[:, :2].T
    expected = np.select([size > 6, dose > 3], ["size > 6", "dose > 3"], "(no rule matches)")
    assert cited(learner, data).texts.tolist() == expected.tolist()


def test_of_summed_rules_the_strongest_for_the_class_are_cited():
    data = concept_table()
    text = "DECIDE BY points\n" + "\n".join(
        f"IF size > {bound} THEN y = {name} (+{points} points)"
        for bound, name, points in ((1, "yes", 1), (2, "yes", 3), (3, "yes", 2), (4, "no", 1))
    )
    rows = np.flatnonzero(data.X[:, 0] > 4)
    texts = cited(ExpertRulesLearner(text), data).texts[rows]
    assert set(texts) == {"size > 2; size > 3; and 1 other rule"}


def test_a_trees_path_is_that_of_the_rows_own_fold():
    data = concept_table(noise=0.1, missing=0.05)
    citations = cited(TreeLearner(max_depth=1), data)
    texts, size = citations.texts, data.X[:, 0]
    assert all("unknown value" in text for text in texts[np.isnan(size)])
    for row in np.flatnonzero(~np.isnan(size)):
        cut = citations.score.fold_rules[citations.score.folds[row]].rules[0].conditions[0].value
        name, sign, bound = texts[row].split()
        assert (name, sign == ">") == ("size", size[row] > cut)
        assert float(bound) == pytest.approx(cut)


def test_rows_with_predictions(iris):
    models = [("iris", cited(TreeLearner(), iris)), ("kNN", cited(KNNLearner(), iris))]
    rows = np.array([3, 70])
    out = with_metas(iris, prediction_columns(iris.domain.class_var, models), rows)
    assert [meta.name for meta in out.domain.metas] == ["iris (1)", "iris: rule", "kNN"]
    np.testing.assert_array_equal(out.get_column("kNN"), models[1][1].score.values[rows])
    np.testing.assert_array_equal(out.ids, iris.ids[rows])
