"""Dealing a dataset into folds, and the one loop over them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.digests import feature_digests
from orangecontrib.rules.core.jobs import map_jobs
from orangecontrib.rules.core.options import check_range, thread_count
from orangecontrib.rules.core.progress import SILENT, Progress

NO_FOLD = -1
ENOUGH_CASES, ENOUGH_NUMBERS = 300, 600  # the former counts outside the commonest class
COPIES_BYTES = 500_000_000  # each running fold holds a copy of the table


@dataclass(frozen=True, eq=False)
class Fold:
    """Arrays have an entry for each row of `dataset`."""

    dataset: Dataset
    number: int
    n_folds: int
    numbers: np.ndarray  # int64: the fold that holds each row out, or NO_FOLD
    cases: np.ndarray | None  # int64: where weights are counts, a row fills so many folds in turn

    @property
    def held(self) -> np.ndarray:
        """The weight that is held out."""
        weights = self.dataset.weights * (self.numbers != NO_FOLD)
        if self.cases is None:
            return weights * (self.numbers == self.number)
        turn = (self.number - self.numbers) % self.n_folds
        n_held = self.cases // self.n_folds + (turn < self.cases % self.n_folds)
        return weights * (n_held / self.cases)

    @property
    def rest(self) -> np.ndarray:
        """The weight that is left for training."""
        return self.dataset.weights * (self.numbers != NO_FOLD) - self.held

    def train(self) -> Dataset:
        return self.dataset.weighted(self.rest)

    def test(self) -> Dataset:
        return self.dataset.weighted(self.held)


def deal_folds(
    dataset: Dataset,
    n_folds: int,
    seed: int | np.random.SeedSequence,
    keys: np.ndarray | None = None,
) -> list[Fold]:
    """Stratified folds that keep groups whole: fewer if there are fewer cases, none for one case.

    `keys` number the rows by their content, so that their order does not matter; a row with a
    negative one takes no part. By default they come from all features.
    """
    check_range("n_folds", n_folds, 2, whole=True)
    if keys is None:
        keys, digests = np.full(len(dataset), -1), feature_digests(dataset.table)[dataset.rows]
        keys[dataset.rows] = np.unique(digests, return_inverse=True)[1]
    rows = dataset.rows[keys[dataset.rows] >= 0]
    y, w, rng = dataset.y[rows], dataset.weights[rows], np.random.default_rng(seed)
    lots = np.argsort(rng.permutation(keys.max() + 1))[keys[rows]]
    numbers, cases = np.full(len(dataset), NO_FOLD), None
    if (groups := dataset.grouping.numbers) is not None:
        turns = _turns_of_groups(np.unique(groups[rows], return_inverse=True)[1], y, w, lots)
        n_cases = turns.max() + 1
    else:
        order, sizes = np.lexsort([w, lots, y]), np.ones(len(rows), dtype=np.int64)
        if dataset.weights_are_counts:
            cases = np.ones(len(dataset), dtype=np.int64)
            sizes = cases[rows] = np.clip(np.rint(w), 1, 1e12).astype(np.int64)
        turns, n_cases = np.empty(len(rows), dtype=np.int64), sizes.sum()
        turns[order] = sizes[order].cumsum() - sizes[order]
    n_folds = int(min(n_folds, n_cases))
    numbers[rows] = turns % n_folds
    return [Fold(dataset, n, n_folds, numbers, cases) for n in range(n_folds * (n_folds > 1))]


def _turns_of_groups(
    groups: np.ndarray, y: np.ndarray, w: np.ndarray, lots: np.ndarray
) -> np.ndarray:
    """Each row's group's place: by the rarest class in it, roughly by size, and then by lot."""
    rarity = np.argsort(np.argsort(np.bincount(y, w).round(6), kind="stable"))
    strata, drawn = np.full((2, groups.max() + 1), np.iinfo(np.int64).max)
    np.minimum.at(strata, groups, rarity[y])
    np.minimum.at(drawn, groups, lots)
    sizes = np.log2(np.bincount(groups)).astype(int)
    return np.argsort(np.lexsort([np.bincount(groups, lots), drawn, -sizes, strata]))[groups]


def enough_folds(
    dataset: Dataset, seed: int | np.random.SeedSequence, keys: np.ndarray | None = None
) -> list[Fold]:
    """The first few of five, once they hold out so many cases that more would say little."""
    folds, sizes = deal_folds(dataset, 5, seed, keys), dataset.class_weights * dataset.cases_per_row
    n_cases = sizes.sum() if dataset.is_numeric else sizes.sum() - sizes.max()
    return first_folds(folds, n_cases, ENOUGH_NUMBERS if dataset.is_numeric else ENOUGH_CASES)


def first_folds(folds: list[Fold], n_cases: float, enough: float) -> list[Fold]:
    """As many as hold out `enough` of the `n_cases` that they share."""
    return folds[: math.ceil(enough * len(folds) / max(n_cases, 1))]


def require_folds(folds: list[Fold]) -> list[Fold]:
    if not folds:
        raise ValueError(
            "Cross-validation needs at least two rows, or groups, with a known target."
        )
    return folds


def map_folds[Result](
    work: Callable[[Fold, Progress], Result],
    folds: Sequence[Fold],
    n_jobs: int | None = -1,
    progress: Progress = SILENT,
) -> list[Result]:
    """`work(fold, progress)` for each, through joblib. -1 is as many cores as memory allows."""
    if n_jobs == -1 and folds:
        affordable = COPIES_BYTES // max(8 * folds[0].dataset.table.X.size, 1)
        n_jobs = min(thread_count(n_jobs), max(affordable, 2))
    return map_jobs(work, folds, n_jobs, progress)
