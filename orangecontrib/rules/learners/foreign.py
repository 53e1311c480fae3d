"""Any Orange learner or model, fitted and asked as ours are: cancellably, and by names."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from Orange.base import Learner, Model
from Orange.classification import MajorityLearner
from Orange.data import Domain, Table

from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import convert, row_weights
from orangecontrib.rules.learners.base import RuleLearner
from orangecontrib.rules.learners.interrupting import interruptible


class Prediction(NamedTuple):
    values: np.ndarray  # int64 (rows,)
    probabilities: np.ndarray  # float64 (rows, classes)


def fit_any(learner: Learner, data: Table, progress: Progress = SILENT) -> Model:
    """Fit a copy of `learner`, on the rows that have a target and a weight."""
    learner = deepcopy(learner)  # Orange's CN2 keeps the state of its search in the learner
    if isinstance(learner, RuleLearner) or getattr(learner, "reports_progress", False):
        return learner(data, progress)
    counted = row_weights(data) > 0
    if not counted.all():
        data = data[counted]
    if len(np.unique(data.Y)) < 2:  # most of scikit-learn refuses a single class
        learner = MajorityLearner()
    return interruptible(lambda: learner(data), progress)


def predict_any(
    model: Model, data: Table, classes: Sequence[str], progress: Progress = SILENT
) -> Prediction:
    """Predictions as indices into `classes`, which include all of the model's own."""
    if not len(data):  # scikit-learn refuses an empty table
        return Prediction(np.empty(0, dtype=np.int64), np.empty((0, len(classes))))

    def ask() -> tuple[np.ndarray, np.ndarray]:
        return model(_as_known_to(model, data), Model.ValueProbs)

    if isinstance(model, RuleModel):
        values, probabilities = model.decide(data, progress)[:2]
    else:
        values, probabilities = interruptible(ask, progress)
    values = np.where(np.isnan(values), probabilities.argmax(axis=1), values).astype(np.int64)
    return renumber(Prediction(values, probabilities), model.domain.class_var.values, classes)


def renumber(prediction: Prediction, old: Sequence[str], new: Sequence[str]) -> Prediction:
    positions = np.array([new.index(name) for name in old])
    probabilities = np.zeros((len(prediction.values), len(new)))
    probabilities[:, positions] = prediction.probabilities
    return Prediction(positions[prediction.values], probabilities)


def _as_known_to(model: Model, data: Table) -> Table:
    """Orange takes columns of one name for the same, even with categories in another order."""
    domain, known = data.domain, model.original_domain
    if domain is known:
        return data
    columns = [known[v.name] if v.is_discrete and v in known else v for v in domain.attributes]
    return convert(data, Domain(columns, model.domain.class_vars, domain.metas))
