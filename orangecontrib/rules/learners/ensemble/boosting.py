"""Boosting C4.5 trees on bootstrap samples and random subspaces (Farid et al., 2016)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orangecontrib.rules.core.progress import SILENT, Progress, map_in_threads
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.trees import CHILD, LABEL, TreeGrower, route

MAX_SAMPLE = 1 << 16
MIN_EFFECTIVE_ROWS = 20  # weights that rest on fewer rows than this start again
THREADED_WORK = 4_000  # rows times columns of one tree


@dataclass(frozen=True)
class PoolSettings:
    n_trees: int = 100
    subspace: float | None = None  # share of the columns; None varies it from tree to tree
    min_leaf: int = 2
    confidence: float = 0.25  # of pruning; 0 switches it off
    cutoff: float = 0.5  # for two classes
    restart_every: int = 5
    balance: bool = False


class Member(NamedTuple):
    """An accepted tree."""

    tree: np.ndarray
    counts: np.ndarray  # float64 (nodes, classes): the training rows that end at each node
    say: float  # log((1 - e) / e)


class Round(NamedTuple):
    """One round, for an observer; arrays are by binned row."""

    number: int
    restarted: bool
    weights: np.ndarray
    sample: np.ndarray
    columns: np.ndarray
    member: Member
    wrong: np.ndarray
    error: float
    cutoff: float
    factor: float


def class_balance(binned: Binned, balance: bool) -> np.ndarray:
    """What a row of each class is multiplied by: 1, or what makes the classes weigh the same."""
    sizes = binned.class_weights()
    if not balance:
        return np.ones(len(sizes))
    return sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)


def boost(
    binned: Binned,
    settings: PoolSettings,
    seed: np.random.SeedSequence,
    n_jobs: int | None = None,
    progress: Progress = SILENT,
    watch: Callable[[Round], None] | None = None,
) -> list[Member]:
    """Weights restart every few rounds (Webb, 2000), which spares wrong labels from taking all
    the weight and lets the runs between restarts grow in parallel."""
    if not binned.n_columns or np.count_nonzero(binned.class_weights()) < 2:
        return []
    booster = _Booster(binned, settings, watch)
    numbers = range(settings.n_trees)
    runs = [numbers[i : i + settings.restart_every] for i in numbers[:: settings.restart_every]]
    seeds = seed.spawn(len(runs))
    large = binned.n_rows * booster.width > THREADED_WORK and watch is None
    finished = 0

    def grow_run(index: int) -> list[Member]:
        nonlocal finished
        members = []
        for member in booster.run(runs[index], np.random.default_rng(seeds[index])):
            finished += 1
            ticker(finished / settings.n_trees)
            members += [member] if member else []
        return members

    ticker = progress.from_any_thread()
    grown = map_in_threads(grow_run, range(len(runs)), n_jobs if large else 1)
    return [member for run in grown for member in run]


class _Booster:
    def __init__(
        self, binned: Binned, settings: PoolSettings, watch: Callable[[Round], None] | None
    ) -> None:
        self.binned, self.settings, self.watch = binned, settings, watch
        self.sample_size = int(min(max(round(binned.w.sum()), 2), MAX_SAMPLE))
        self.grower = TreeGrower(binned, self.sample_size, settings.min_leaf, settings.confidence)
        self.start = binned.w * class_balance(binned, settings.balance)[binned.y]
        self.start /= self.start.sum()
        self.per_copy = 1 / np.maximum(binned.w, 1)
        self.cells = binned.y.astype(np.intp)
        self.n_present = np.count_nonzero(binned.class_weights())
        # The same share of the way to the error of guessing, however many classes there are.
        self.cutoff = min(settings.cutoff * 2 * (1 - 1 / self.n_present), 1 - 1 / self.n_present)
        p = binned.n_columns
        automatic = min(0.7 * p, max(6 * math.sqrt(p), 40))
        self.width = automatic if settings.subspace is None else settings.subspace * p

    def run(self, numbers: range, rng: np.random.Generator) -> Iterator[Member | None]:
        data, weights = self.binned, self.start
        for number in numbers:
            sample, columns = self._draw(weights, rng), self._subspace(rng)
            tree = self.grower.grow(sample, columns)
            reached = route(tree, data.codes)
            wrong = tree[:, LABEL].take(reached) != data.y
            error = float((weights * wrong).sum())
            factor = self._factor(error)
            cells = reached * data.n_classes + self.cells
            counts = np.bincount(cells, data.w, len(tree) * data.n_classes)
            member = Member(tree, counts.reshape(len(tree), -1), -math.log(factor))
            if self.watch is not None:
                facts = weights, sample, columns, member, wrong, error, self.cutoff, factor
                self.watch(Round(number, weights is self.start, *facts))
            accepted = error < self.cutoff
            yield member if accepted and tree[0, CHILD] else None
            weights = reweighted(weights, wrong, factor)
            effective = 1 / (weights * weights * self.per_copy).sum()
            if not accepted or error == 0 or effective < MIN_EFFECTIVE_ROWS:
                weights = self.start

    def _factor(self, error: float) -> float:
        error = min(
            max(error, 0.5 / self.sample_size), 1 - 1e-9
        )  # a flawless tree errs on half a row
        odds = error / (1 - error)
        return odds if error < 0.5 else odds / max(self.n_present - 1, 1)

    def _draw(self, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        points = rng.standard_exponential(self.sample_size + 1).cumsum()  # uniform, and sorted
        ends = weights.cumsum()
        rows = ends[:-1].searchsorted(points[:-1] * (ends[-1] / points[-1]), side="right")
        return np.bincount(rows, minlength=len(weights))

    def _subspace(self, rng: np.random.Generator) -> np.ndarray:
        width = self.width * (0.5 + rng.random() if self.settings.subspace is None else 1)
        keys = rng.random(self.binned.n_columns) - self.binned.preferred
        size = min(math.ceil(width - 1e-9), len(keys))
        chosen = keys.argpartition(size - 1)[:size]
        return chosen[keys[chosen].argsort()]  # in random order, since the first wins a tie


def reweighted(weights: np.ndarray, wrong: np.ndarray, factor: float) -> np.ndarray:
    changed = np.where(wrong, weights, weights * factor)
    return changed / changed.sum()
