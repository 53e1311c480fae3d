"""Nearest neighbours over the columns that trees use, weighted by how near the root they are."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from orangecontrib.rules.core.blas import SERIAL_BLAS
from orangecontrib.rules.core.decision import Verdict
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.tables import dense, sample_rows
from orangecontrib.rules.search.binned import Binned

if TYPE_CHECKING:
    from orangecontrib.rules.core.model import RuleModel

MAX_COLUMNS, MAX_AXES = 32, 256
MAX_REFERENCE_ROWS = 20_000
QUERY_BLOCK = 2_000
CLOSE_CALL = 0.25  # a lead in probability under which contradicting rules have not settled a row
VOTE_VERSION = 1


@dataclass(frozen=True)
class Space:
    """Coordinates in which a column's squared distance is at most its weight.

    Numbers count by rank, so units and outliers do not matter. An unknown sits in the middle.
    """

    sources: tuple[int, ...]  # positions among the domain's attributes
    weights: tuple[float, ...]
    cuts: tuple[np.ndarray | None, ...]  # numeric: the values between bins
    axes: tuple[
        np.ndarray | None, ...
    ]  # categorical: (values + 1, bins), the last row for unknowns

    @classmethod
    def of(cls, binned: Binned, column_weights: np.ndarray) -> "Space":
        """Of the weightiest columns of `binned`; `Pool.depth_weights` gives such weights."""
        order = np.argsort(-column_weights, kind="stable")[:MAX_COLUMNS]
        order = order[column_weights[order] > 0]
        widths = np.where(binned.categorical[order], binned.n_bins[order], 1)
        columns = order[widths.cumsum() <= MAX_AXES].tolist()
        weights = column_weights[columns] / column_weights[columns].sum()
        cuts = [None if binned.categorical[c] else _cuts(binned, c) for c in columns]
        axes = [_axes(binned, c) if binned.categorical[c] else None for c in columns]
        sources = binned.sources[columns].tolist()
        return cls(tuple(sources), tuple(weights.tolist()), tuple(cuts), tuple(axes))

    def points(self, X: Any) -> np.ndarray:
        """Float64 (rows, axes) for a matrix of the domain's attributes."""
        used = dense(X[:, list(self.sources)])
        parts = [np.zeros((X.shape[0], 1))]
        for values, weight, cuts, axes in zip(used.T, self.weights, self.cuts, self.axes):
            if axes is not None:
                part = axes[np.fmin(values, len(axes) - 1).astype(int)]
            elif cuts is not None and len(cuts):
                part = np.where(np.isnan(values), 0.5, cuts.searchsorted(values) / len(cuts))[
                    :, None
                ]
            else:  # only whether it is known tells rows apart
                part = np.isnan(values)[:, None]
            parts.append(part * np.sqrt(weight))
        return np.hstack(parts)


def _cuts(binned: Binned, column: int) -> np.ndarray:
    return np.array([binned.threshold(column, code) for code in range(binned.n_bins[column] - 1)])


def _axes(binned: Binned, column: int) -> np.ndarray:
    position = {name: index for index, name in enumerate(binned.variable(column).values)}
    axes = np.zeros((len(position) + 1, binned.n_bins[column]), dtype=np.float32)
    for code, names in enumerate(binned.categories[column]):
        axes[[position[name] for name in names], code] = np.sqrt(0.5)
    return axes


def reference_rows(rows: np.ndarray) -> np.ndarray:
    """`rows`, or an even sample of them if there are too many to search quickly."""
    return rows[sample_rows(len(rows), MAX_REFERENCE_ROWS)]


def nearest(
    reference: np.ndarray, queries: np.ndarray, k: int, progress: Progress = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and positions in `reference`, each (queries, at most k), nearest first."""
    from sklearn.neighbors import NearestNeighbors

    k = min(k, len(reference))
    index = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(reference)
    distances, found = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=np.int64)
    for start in range(0, len(queries), QUERY_BLOCK):
        progress(start / len(queries))
        block = slice(start, start + QUERY_BLOCK)
        with SERIAL_BLAS:
            distances[block], found[block] = index.kneighbors(queries[block])
    return distances, found


def vote(labels: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Class shares (rows, classes) among neighbours (rows, k). The nearer ones break a tie."""
    totals = np.zeros((len(labels), n_classes))
    for rank in range(labels.shape[1]):
        totals[np.arange(len(labels)), labels[:, rank]] += weights[:, rank] * (1 + 1e-6 / 2**rank)
    return totals / totals.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class NeighbourVote:
    """Settles close calls between contradicting rules. It holds training rows, as coordinates."""

    space: Space
    points: np.ndarray
    labels: np.ndarray  # indices into the target's values
    weights: np.ndarray
    k: int
    version: int = VOTE_VERSION
    description = "where rules contradict each other closely, the nearest training rows decide."

    def __call__(self, model: "RuleModel", X: Any, verdict: Verdict) -> Verdict:
        leaders = np.argsort(-verdict.probabilities, axis=1, kind="stable")[:, :2]
        first, second = np.take_along_axis(verdict.probabilities, leaders, axis=1).T
        rows = np.flatnonzero(verdict.matched & (first - second < CLOSE_CALL))
        X = X.tocsr() if sp.issparse(X) else X
        contradicted = np.zeros(len(rows), dtype=bool)
        for block in model.decider.matcher.blocks(X[rows]):
            named = np.zeros((len(model.prior), block.rules.shape[1]), dtype=np.uint64)
            np.bitwise_or.at(named, model.rules.targets, block.rules)
            by_row = block.unpack(named).T
            contradicted[block.rows] = np.take_along_axis(by_row, leaders[rows[block.rows]], 1).all(
                1
            )
        rows = rows[contradicted]
        if len(rows):
            _, found = nearest(self.points, self.space.points(X[rows]), self.k)
            shares = vote(self.labels[found], self.weights[found], len(model.prior))
            # One more vote, spread evenly, so that a few neighbours never mean certainty.
            verdict.probabilities[rows] = (self.k * shares + model.decider.even_shares) / (
                self.k + 1
            )
            verdict.values[rows] = shares.argmax(axis=1)
        return verdict
