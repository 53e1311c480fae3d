"""Each learner works with the parts of Orange that take learners and models."""

import numpy as np
from Orange.classification import CalibratedLearner, LogisticRegressionLearner, ThresholdLearner
from Orange.ensembles.stack import StackedClassificationLearner
from Orange.evaluation import CA, CrossValidation
from Orange.widgets.data.owrank import OWRank
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from Orange.widgets.model.owloadmodel import OWLoadModel
from Orange.widgets.model.owsavemodel import OWSaveModel

from tests.tables import concept_table


def test_cross_validation(learner, iris):
    assert CA(CrossValidation(k=3)(iris, [learner]))[0] > 0.88


def test_test_and_score(bench, learner, iris):
    widget = bench.create(OWTestAndScore)
    widget.insert_learner(0, learner)
    bench.send(widget, train_data=iris)
    bench.wait_until(
        lambda: bench.output(widget, "evaluations_results") is not None, timeout=300_000
    )
    assert CA(bench.output(widget, "evaluations_results"))[0] > 0.88


def test_predictions(bench, learner, iris):
    model, widget = learner(iris), bench.create(OWPredictions)
    widget.insert_predictor(0, model)
    bench.send(widget, data=iris)
    results = bench.output(widget, "evaluation_results")
    np.testing.assert_array_equal(results.predicted[0], model(iris))


def test_save_and_load_model(bench, learner, heart, tmp_path):
    model, path = learner(heart), str(tmp_path / "model.pkcls")
    saver, loader = bench.create(OWSaveModel), bench.create(OWLoadModel)
    bench.send(saver, model=model)
    saver.filename = path
    saver.do_save()
    loader.add_path(path)
    loader.open_file()
    assert bench.output(loader, "model").to_text() == model.to_text()


def test_rank(bench, learner):
    data = concept_table()
    scores = learner.score_data(data)[0]
    assert scores[data.domain.index("size")] > scores[data.domain.index("spare")]
    widget = bench.create(OWRank)
    widget.insert_learner(0, learner)
    bench.send(widget, data=data)
    ranked = bench.output(widget, "scores")
    assert sorted(ranked.X[:, -1]) == sorted(scores)


def test_calibration_and_stacking(learner):
    train, test = concept_table(noise=0.05), concept_table(seed=1)
    stack = StackedClassificationLearner([learner, LogisticRegressionLearner()], k=3)
    for wrapper in CalibratedLearner(learner), ThresholdLearner(learner), stack:
        assert (wrapper(train)(test) == test.Y).mean() > 0.88
