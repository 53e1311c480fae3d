"""Cross-validating one Orange learner: its accuracy on unseen rows, and the size of its model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from Orange.base import Learner, Model, RandomForestModel
from Orange.data import Table

from orangecontrib.rules.core.evidence import wilson_interval
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import row_weights
from orangecontrib.rules.evaluation.folds import NO_FOLD, assign_folds, split
from orangecontrib.rules.evaluation.jobs import fold_threads, map_jobs
from orangecontrib.rules.evaluation.seen import seen_rows
from orangecontrib.rules.interop.importing import to_rules
from orangecontrib.rules.learners.combined import CombinedLearner, model_name
from orangecontrib.rules.learners.foreign import Prediction, fit_any, predict_any


@dataclass(frozen=True, eq=False)
class Score:
    """What cross-validation found. Arrays have an entry for each row of the data.

    Rows without a target or weight take no part: their fold is NO_FOLD, their predictions NaN.
    """

    name: str
    accuracy: float  # on held-out rows
    interval: tuple[float, float]
    training_accuracy: float  # of `model` on its own rows; no estimate of anything
    model: Model  # fitted to all rows
    rules: RuleModel | None  # `model` as rules, if it can be read as rules
    folds: np.ndarray  # int64
    values: np.ndarray  # float64: the class predicted while the row was held out
    probabilities: np.ndarray  # float64 (rows, classes), likewise
    fold_rules: tuple[RuleModel | None, ...]  # the rules that made those predictions

    @property
    def n_folds(self) -> int:
        return len(self.fold_rules)

    @property
    def n_rules(self) -> int | None:
        return None if self.rules is None else len(self.rules.rules)

    @property
    def n_conditions(self) -> int | None:
        return None if self.rules is None else self.rules.n_conditions

    @property
    def gap(self) -> float:
        """How much better the model does on its training rows than on unseen ones."""
        return self.training_accuracy - self.accuracy


def cross_validate(
    learner: Learner,
    data: Table,
    n_folds: int = 10,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Callable[..., Any] | None = None,
) -> Score:
    """Score `learner` on stratified folds, which are the same for all learners given one seed."""
    folds = assign_folds(data, n_folds, seed)
    _refuse_seen_rows(learner, data, Progress(progress, 0, 0))
    work = partial(_fit_and_predict, learner, data, folds)
    n_jobs = fold_threads(data, n_jobs)
    whole, *parts = map_jobs(work, range(NO_FOLD, folds.max() + 1), n_jobs, Progress(progress))

    values = np.full(len(data), np.nan)
    probabilities = np.full((len(data), len(data.domain.class_var.values)), np.nan)
    for fold, part in enumerate(parts):
        values[folds == fold], probabilities[folds == fold] = part.prediction
    weights, tested = row_weights(data), folds != NO_FOLD
    accuracy = float(np.average(values == data.Y, weights=weights))
    fits = whole.prediction.values == data.Y[tested]
    return Score(
        learner.name,
        accuracy,
        accuracy_interval(accuracy, weights),
        float(np.average(fits, weights=weights[tested])),
        whole.model,
        whole.rules,
        folds,
        values,
        probabilities,
        tuple(part.rules for part in parts),
    )


def accuracy_interval(accuracy: float, weights: np.ndarray) -> tuple[float, float]:
    """Wilson's interval. Uneven weights make it wider: it uses Kish's effective number of rows."""
    n_rows = weights.sum() ** 2 / (weights**2).sum()
    low, high = wilson_interval(accuracy * n_rows, n_rows)
    return min(float(low), accuracy), max(float(high), accuracy)


def rules_of(model: Model, progress: Progress = SILENT) -> RuleModel | None:
    """`model` as rules; None for logistic regression and the like, and for a forest, whose
    paths are too many to read, and to convert in every fold."""
    try:
        return None if isinstance(model, RandomForestModel) else to_rules(model, progress)
    except ValueError:
        return None


def _refuse_seen_rows(learner: Learner, data: Table, progress: Progress) -> None:
    for part in learner.fitted_parts if isinstance(learner, CombinedLearner) else ():
        if seen_rows(part, data, progress).rows.any():
            raise ValueError(
                f"Its part '{model_name(part)}' was fitted to rows of this data, so they cannot be "
                "held out. Combine that part's learner instead."
            )


class _Fitted(NamedTuple):
    prediction: Prediction
    rules: RuleModel | None
    model: Model | None


def _fit_and_predict(
    learner: Learner, data: Table, folds: np.ndarray, fold: int, progress: Progress
) -> _Fitted:
    """One fold; NO_FOLD stands for fitting to all rows and predicting the same."""
    if fold == NO_FOLD:
        train = test = data if folds.min() > NO_FOLD else data[folds != NO_FOLD]
    else:
        train, test = split(data, folds, fold)
    model = fit_any(learner, train, progress.part(0, 0.9))
    progress = progress.part(0.9, 1)
    rules = rules_of(model, progress)
    prediction = predict_any(model, test, data.domain.class_var.values, progress)
    return _Fitted(prediction, rules, model if fold == NO_FOLD else None)
