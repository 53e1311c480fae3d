"""Dealing whole rows into folds."""

import numpy as np
from Orange.data import Table

from orangecontrib.rules.core.rows import check_training_data, row_weights
from orangecontrib.rules.learners.base import check_range
from orangecontrib.rules.search.folds import deal_folds

NO_FOLD = -1


def assign_folds(data: Table, n_folds: int = 10, seed: int = 0) -> np.ndarray:
    """Int64 (rows,): each row's stratified fold, or NO_FOLD without a target or weight.

    A weighted row stays whole, or it would be tested on a model that has seen it.
    There are fewer folds if there are fewer rows.
    """
    check_range("n_folds", n_folds, 2, whole=True)
    check_training_data(data)
    rows = np.flatnonzero(row_weights(data))
    if len(rows) < 2:
        raise ValueError("Cross-validation needs at least two rows with a known target.")
    rng = np.random.default_rng(seed)
    folds = np.full(len(data), NO_FOLD)
    held = deal_folds(data.Y[rows], np.ones(len(rows)), min(n_folds, len(rows)), rng)
    folds[rows] = held.argmax(axis=0)
    return folds


def split(data: Table, folds: np.ndarray, fold: int) -> tuple[Table, Table]:
    """The training rows and the held-out rows of a fold."""
    return data[(folds != fold) & (folds != NO_FOLD)], data[folds == fold]
