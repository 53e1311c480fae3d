"""The rows that the pool still gets wrong, and what their neighbours say. No label is changed."""

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table

from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import row_weights
from orangecontrib.rules.core.tables import with_metas
from orangecontrib.rules.learners.ensemble.boosting import PoolSettings
from orangecontrib.rules.learners.ensemble.neighbours import (
    NeighbourVote,
    Space,
    nearest,
    reference_rows,
    vote,
)
from orangecontrib.rules.learners.ensemble.pool import Pool, single_tree
from orangecontrib.rules.learners.ensemble.steps import LeftoversFound
from orangecontrib.rules.search.binned import Binned

ROWS_FOR_TRUST = 20  # with this many leftovers, their tree counts as much as the pool's trees


def find_leftovers(
    pool: Pool,
    binned: Binned,
    data: Table,
    predicted: np.ndarray,
    settings: PoolSettings,
    k: int,
    progress: Progress = SILENT,
) -> tuple[LeftoversFound, NeighbourVote]:
    """`binned` and `predicted` are of all of `data`; the pool may have grown on a sample of it."""
    usable = np.flatnonzero(binned.row_of >= 0)
    rows = usable[(predicted != data.Y)[usable] & bool(pool.members)]
    wrong = np.bincount(binned.row_of[rows], minlength=binned.n_rows) > 0
    space = Space.of(binned, _column_weights(pool, binned, wrong, settings))
    reference = reference_rows(usable)
    labels, weights = data.Y[reference].astype(int), row_weights(data)[reference]
    voters = NeighbourVote(space, space.points(data.X[reference]), labels, weights, k)

    _, found = nearest(voters.points, space.points(data.X[rows]), k + 1, progress)
    itself_last = np.argsort(reference[found] == rows[:, None], axis=1, kind="stable")
    found = np.take_along_axis(found, itself_last, axis=1)[:, :-1]
    shares = vote(labels[found], weights[found], len(data.domain.class_var.values))
    names = [data.domain.attributes[source].name for source in space.sources]
    columns = dict(zip(names, space.weights))
    return LeftoversFound(rows, reference[found], shares.argmax(1), shares.max(1), columns), voters


def _column_weights(
    pool: Pool, binned: Binned, wrong: np.ndarray, settings: PoolSettings
) -> np.ndarray:
    """Those of a tree on the leftovers. A tree on a handful of rows says little about columns,
    so the pool's own weights make up for it."""
    weights = pool.depth_weights()
    weights /= max(weights.sum(), 1e-12)
    if wrong.any():
        own = single_tree(binned.weighted(binned.w * wrong), settings).depth_weights()
        weights += own / max(own.sum(), 1e-12) * (binned.w @ wrong) / ROWS_FOR_TRUST
    return weights


def leftovers_table(found: LeftoversFound, data: Table) -> Table:
    """The leftover rows of `data`, with the proposed class and its share of the vote as metas."""
    target = data.domain.class_var
    proposed = DiscreteVariable(f"Proposed {target.name}", target.values), found.proposed
    agreement = ContinuousVariable("Neighbours agreeing", 2), found.agreement
    table = with_metas(data[found.rows], [proposed, agreement])
    table.name = "Leftovers"
    return table
