"""Dealing whole rows into folds, and working through the folds with joblib."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from Orange.data import Table

from orangecontrib.rules.core.progress import SILENT, Cancelled, Progress, thread_count
from orangecontrib.rules.core.rows import check_training_data, row_weights
from orangecontrib.rules.learners.base import check_range
from orangecontrib.rules.search.folds import deal_folds

Item = TypeVar("Item")
Result = TypeVar("Result")

NO_FOLD = -1
COPIES_BYTES = 500_000_000  # each running fold holds a copy of the table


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


def fold_threads(data: Table, n_jobs: int | None) -> int:
    """`n_jobs`, or by default as many cores as the copies of a large table leave memory for."""
    return n_jobs or min(thread_count(None), max(COPIES_BYTES // max(8 * data.X.size, 1), 2))


def map_jobs(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    n_jobs: int | None = None,
    progress: Progress = SILENT,
) -> list[Result]:
    """`work(item, progress)` for each item: in threads, unless joblib is given another backend."""
    tally = _Tally(progress, len(items))
    parallel = Parallel(thread_count(n_jobs), prefer="threads", return_as="generator")
    parts = [
        SILENT if progress.callback is None else Progress(_Share(tally, index))
        for index in range(len(items))
    ]
    results = []
    try:
        for index, result in enumerate(parallel(map(delayed(work), items, parts))):
            results.append(result)
            tally.report(index, 1.0)
    finally:
        tally.closed = True
    return results


class _Tally:
    """Sums the progress of jobs that run side by side, and stops those left after a failure."""

    def __init__(self, progress: Progress, n_jobs: int) -> None:
        self.closed = False
        self._progress = progress
        self._done = [0.0] * n_jobs
        self._lock = threading.Lock()

    def report(self, index: int, fraction: float) -> None:
        with self._lock:
            if self.closed:
                raise Cancelled
            self._done[index] = max(self._done[index], fraction)
            self._progress(sum(self._done) / len(self._done))


class _Share:
    """One job's line to the tally. A copy that is sent to another process reports nothing."""

    def __init__(self, tally: _Tally | None = None, index: int = 0) -> None:
        self._tally, self._index = tally, index

    def __call__(self, fraction: float, _status: str = "") -> None:
        if self._tally is not None:
            self._tally.report(self._index, fraction)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Share, ()
