"""Choosing the number of rules for a numeric target, and its range, by cross-validation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orangecontrib.rules.core.data.folds import Fold, enough_folds
from orangecontrib.rules.core.moments import error_range, mean_and_spread
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.base import Fit
from orangecontrib.rules.learners.ensemble.joint_condensing import JointCondenser
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions
from orangecontrib.rules.learners.ensemble.sizing import last_tried
from orangecontrib.rules.learners.ensemble.stage_totals import StageTotals
from orangecontrib.rules.learners.ensemble.training import HeldOut, TrainingRows

CONDITION_COST = 0.0004  # in standard deviations of the target, of the RMSE
LEAST_EVIDENCE = 2.0  # standard errors by which the rules must beat the mean


class Validation(NamedTuple):
    best_size: int
    errors: np.ndarray  # (sizes, rows): the target less its prediction, while the row was held out
    w: np.ndarray  # (rows,), in cases

    def range(self, size: int, outlier_share: float) -> tuple[float, ...]:
        if not len(self.w):
            return ()
        errors = self.errors[min(size, len(self.errors) - 1)]
        return error_range(errors, self.w, self.w.sum(), outlier_share)


def validate_sizes(
    rows: TrainingRows,
    fit: Fit,
    options: EnsembleOptions,
    condenser_of: Callable[[TrainingRows], JointCondenser],
    least_sizes: int,
    progress: Progress,
) -> Validation:
    """All folds add a rule in step, until that has stopped helping and they have `least_sizes`."""
    source = fit.source if fit.reads_labels else fit.dataset
    keys = None if fit.reads_labels else rows.sample.row_of
    folds = enough_folds(source, np.random.SeedSequence([options.seed, 2]), keys)
    if not folds:
        return Validation(0, np.empty((1, 0)), np.empty(0))
    parts = [_split(rows, fit, options, fold) for fold in folds]
    condensers = [condenser_of(training) for training, _, _ in parts]
    tested = [StageTotals(training, held) for training, held, _ in parts]
    for condenser in condensers:
        condenser.revises = False  # it takes a third of the time, and hardly moves the best size
    y, w = (
        np.concatenate([part[2] for part in parts]),
        np.concatenate([part[1].w for part in parts]),
    )
    spread = mean_and_spread(y, w)[1] or 1.0
    errors, costs, best, is_settled = [], [], 0, False
    for size, by_fold in enumerate(zip(*map(_by_size, condensers, tested))):
        progress(size / (condensers[0].cap + 1))
        errors.append(y - np.concatenate([numbers for numbers, _ in by_fold]))
        n_conditions = np.mean([n for _, n in by_fold])
        left = np.average((errors[-1] / spread) ** 2, weights=w)
        costs.append(math.sqrt(left + 1e-4) + CONDITION_COST * n_conditions)
        if not is_settled and costs[-1] < costs[best]:
            best = size
        is_settled = is_settled or size >= last_tried(best)
        if is_settled and size >= least_sizes:
            break
    gains = (errors[0] / spread) ** 2 - (errors[best] / spread) ** 2
    gain, deviation = mean_and_spread(gains, w)
    is_real = gain * math.sqrt(w.sum()) > LEAST_EVIDENCE * deviation
    return Validation(best * is_real, np.array(errors), w)


def _split(
    rows: TrainingRows, fit: Fit, options: EnsembleOptions, fold: Fold
) -> tuple[TrainingRows, HeldOut, np.ndarray]:
    """With the targets of the held-out rows."""
    if not fit.reads_labels:
        training, held = rows.split(fold)
        assert rows.sample.values is not None
        return training, held, rows.sample.values[held.rows]
    training = TrainingRows.of(fit.on(fold.train()).dataset, replace(options, n_jobs=1))
    test = fold.dataset.table[fold.held > 0]
    held = training.held_out(test, fold.held[fold.held > 0] * fold.dataset.cases_per_row)
    return training, held, test.Y[held.rows]


def _by_size(condenser: JointCondenser, held: StageTotals) -> Iterator[tuple[np.ndarray, int]]:
    """The held-out predictions and the conditions of each size; the last again, if no more come."""
    size, latest = 0, (np.empty(0), 0)
    for stage in filter(None, condenser.stages()):
        if len(stage.tests) > size:
            size += 1
            yield latest
        held.follow(stage)
        latest = condenser.numbers(held.totals), stage.n_conditions
    yield from [latest] * (condenser.cap + 1 - size)
