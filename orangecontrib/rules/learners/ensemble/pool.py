"""The pool: every leaf of the accepted trees as a voting rule."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.rules.core.progress import SILENT, Progress, map_in_threads
from orangecontrib.rules.core.rules import gather_spans
from orangecontrib.rules.learners.ensemble.boosting import (
    MAX_SAMPLE,
    Member,
    PoolSettings,
    Round,
    boost,
    class_balance,
    make_member,
)
from orangecontrib.rules.learners.ensemble.layout import BACKED, LEADER, ROWS
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import (
    ABOVE,
    AT_MOST,
    CHILD,
    COLUMN_SHIFT,
    FIELDS,
    KIND_SHIFT,
    LABEL,
    NO_DIRECTION,
    PARENT,
)
from orangecontrib.rules.search.trees import TreeGrower, route

TRACED_AT_ONCE = 1 << 13  # paths; fewer are not worth a thread


class Paths(NamedTuple):
    """Path `i` has the `tests[starts[i]:starts[i + 1]]`, ordered by column."""

    starts: np.ndarray
    tests: np.ndarray
    hashes: np.ndarray
    overlaps: np.ndarray  # bool: it has several sets of categories for one column


@dataclass(frozen=True)
class Pool:
    """Arrays have an entry for each node of all trees, laid end to end."""

    binned: Binned
    members: list[Member]
    balance: np.ndarray  # by class

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.cumsum([0, *(len(member.tree) for member in self.members)])

    @cached_property
    def forest(self) -> np.ndarray:
        forest = np.concatenate([np.empty((0, FIELDS), np.int64), *(m.tree for m in self.members)])
        shift = np.repeat(self.offsets[:-1], np.diff(self.offsets))
        forest[:, CHILD] += shift * (forest[:, CHILD] > 0)
        forest[:, PARENT] += shift * (forest[:, PARENT] >= 0)
        return forest

    @cached_property
    def depths(self) -> np.ndarray:
        from orangecontrib.rules.search.path_kernels import find_depths

        find_depths(self.forest, depths := np.empty(len(self.forest), dtype=np.int64))
        return depths

    @cached_property
    def summary(self) -> np.ndarray:
        """As in `Member`."""
        return np.concatenate([np.empty((0, 5)), *(member.summary for member in self.members)])

    @property
    def leaf_counts(self) -> sp.csr_array:
        """(nodes, classes): the training rows in each leaf."""
        return sp.csr_array(self._cells, (self.offsets[-1], self.binned.n_classes))

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The amounts, their classes, and where each node's start."""
        n_nodes, n_classes = self.offsets[-1], self.binned.n_classes
        cells = [m.cells + offset * n_classes for m, offset in zip(self.members, self.offsets)]
        nodes, labels = np.divmod(np.concatenate([np.empty(0, np.int64), *cells]), n_classes)
        amounts = np.concatenate([[], *(member.amounts for member in self.members)])
        return amounts, labels, np.append(0, np.bincount(nodes, minlength=n_nodes).cumsum())

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each node's vote; 0 for all but the leaves that are rules.

        A leaf abstains if the rows that it matches speak against the class that its tree gave it.
        Each other leaf casts its tree's weight, split by its counts. Counting every row, in the
        sample or not, pulls all votes towards large classes; the factor `rarity` offsets that.
        """
        is_balanced = (self.balance != 1).any()  # then a policy offsets it, and risks stay true
        leads = self.summary[:, LEADER] == self.forest[:, LABEL]
        is_backed = (
            leads & (self.summary[:, ROWS] > 0) if is_balanced else self.summary[:, BACKED] > 0
        )
        nodes = np.flatnonzero((self.forest[:, CHILD] == 0) & is_backed)
        if (self.binned.rises_for != NO_DIRECTION).any():
            labels = self.forest[nodes, LABEL]
            nodes = nodes[obeys_directions(self.binned, self.paths(nodes), labels)]
        sizes = self.binned.class_weights()
        rarity = np.ones(len(sizes)) if is_balanced else np.sqrt(1 - sizes / sizes.sum())
        vote_weights = np.repeat(
            [member.vote_weight for member in self.members], np.diff(self.offsets)
        )
        weights = np.zeros(len(self.forest))
        weights[nodes] = (
            vote_weights[nodes] * rarity[self.forest[nodes, LABEL]] / self.summary[nodes, ROWS]
        )
        return weights

    def paths(self, nodes: np.ndarray, n_jobs: int | None = 1) -> Paths:
        if len(nodes) <= TRACED_AT_ONCE:
            return self._trace(nodes)
        batches = np.array_split(nodes, len(nodes) // TRACED_AT_ONCE + 1)
        starts, *rest = zip(*map_in_threads(lambda batch, _: self._trace(batch), batches, n_jobs))
        lengths = np.concatenate([np.diff(batch) for batch in starts])
        return Paths(np.append(0, lengths.cumsum()), *map(np.concatenate, rest))

    def _trace(self, nodes: np.ndarray) -> Paths:
        from orangecontrib.rules.search.path_kernels import trace_paths

        paths = Paths(
            np.empty(len(nodes) + 1, dtype=np.int64),
            np.empty(self.depths[nodes].sum(), dtype=np.int64),
            np.empty(len(nodes), dtype=np.int64),
            np.empty(len(nodes), dtype=bool),
        )
        trace_paths(self.forest, nodes, *paths)
        return paths._replace(tests=paths.tests[: paths.starts[-1]])

    def probabilities(
        self, codes: np.ndarray, progress: Progress = SILENT, rows: slice = slice(None)
    ) -> np.ndarray:
        """Float64 (rows, classes) for any `codes` of the same binning, such as held-out rows."""
        from orangecontrib.rules.learners.ensemble.boosting_kernels import add_votes

        totals = np.zeros((len(range(codes.shape[1])[rows]), self.binned.n_classes))
        amounts, labels, starts = self._cells
        votes = amounts * self.weights.repeat(np.diff(starts))
        for index, member in enumerate(self.members):
            progress(index / len(self.members))
            reached = route(member.tree, codes, rows)
            add_votes(starts[self.offsets[index] :], labels, votes, reached, totals)
        totals[~totals.any(axis=1)] = self.binned.class_weights()
        return totals / totals.sum(axis=1, keepdims=True)

    def has_vote(self) -> np.ndarray:
        """Bool: whether some rule matches each training row."""
        waiting, codes = np.arange(self.binned.n_rows), self.binned.codes
        for member, offset in zip(self.members, self.offsets):
            silent = self.weights[offset + route(member.tree, codes)] == 0
            waiting, codes = waiting[silent], codes.compress(silent, axis=1)
            if not len(waiting):
                break
        return np.bincount(waiting, minlength=self.binned.n_rows) == 0

    @cached_property
    def used_columns(self) -> np.ndarray:
        """Those that some tree tests, by falling `depth_weights`."""
        weights = self.depth_weights()
        used = np.flatnonzero(weights)
        return used[np.argsort(-weights[used], kind="stable")]

    def depth_weights(self) -> np.ndarray:
        """By column: the sum over the trees of 1 / sqrt(depth) of its test nearest the root."""
        from orangecontrib.rules.search.path_kernels import add_depth_weights

        weights, scratch = np.zeros((2, self.binned.n_columns))
        add_depth_weights(self.forest, self.offsets, self.depths, scratch, weights)
        return weights


def grow_pool(
    binned: Binned,
    settings: PoolSettings,
    seed: int | np.random.SeedSequence = 0,
    n_jobs: int | None = -1,
    progress: Progress = SILENT,
    watch: Callable[[Round], None] | None = None,
) -> Pool:
    """To hold rows out, pass `binned.weighted(w)` and ask for `probabilities` of their codes."""
    seed = np.random.SeedSequence(seed) if isinstance(seed, int) else seed
    members = boost(binned, settings, seed, n_jobs, progress, watch)
    return Pool(binned, members, class_balance(binned, settings.balance))


def single_tree(binned: Binned, settings: PoolSettings) -> Pool:
    """One tree on all rows and columns, for the sake of its `depth_weights`."""
    sample = np.ceil(binned.w * min(MAX_SAMPLE / binned.w.sum(), 1)).astype(np.int64)
    grower = TreeGrower(binned, int(sample.sum()), settings.min_leaf, settings.confidence)
    tree = grower.grow(sample * grower.unit, np.arange(binned.n_columns))
    even, uncounted = np.ones(binned.n_classes), np.zeros((len(tree), binned.n_classes))
    return Pool(binned, [make_member(tree, uncounted, even, 1.0, 0)], even)


def take_paths(paths: Paths, chosen: np.ndarray) -> Paths:
    starts, positions = gather_spans(paths.starts, chosen)
    return Paths(starts, paths.tests[positions], paths.hashes[chosen], paths.overlaps[chosen])


def obeys_directions(binned: Binned, paths: Paths, labels: np.ndarray) -> np.ndarray:
    """Bool (paths,): whether each may stand in a rule for its label; see `Knowledge`."""
    owners = np.repeat(np.arange(len(labels)), np.diff(paths.starts))
    rises_for, kinds = (
        binned.rises_for[paths.tests >> COLUMN_SHIFT],
        paths.tests >> KIND_SHIFT & 0xFF,
    )
    against = np.where(rises_for == labels[owners], kinds == AT_MOST, kinds == ABOVE)
    return np.bincount(owners, against & (rises_for != NO_DIRECTION), len(labels)) == 0
