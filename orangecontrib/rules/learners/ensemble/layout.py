"""The numbers and arrays that the ensemble's kernels work on."""

from typing import NamedTuple

import numpy as np

# A node's summary. With classes balanced: the commonest, its weight, and that of all. Without:
# the weight of all, and whether the class that the tree gave the node is the commonest.
LEADER, LEAD, MASS, ROWS, BACKED = range(5)


class RefinementSpace(NamedTuple):
    codes: np.ndarray  # uint8 (columns, rows)
    facts: np.ndarray  # int64 (columns, 3): bins, whether categorical, the class that it rises for
    favour: np.ndarray  # (columns,): multiplies the gain of a rule that tests it
    open_columns: np.ndarray  # int64: those on which a test may be added
    y: np.ndarray  # int32 (rows,)
    real: np.ndarray  # (rows,): the weight of real training rows, 0 for others
    worths: np.ndarray  # by a rule's length: multiplies its gain
    ridge: float
    shares: np.ndarray  # (classes,): among the real rows; a rule must raise that of its class
    least: float  # real cases of its class that a rule needs
    is_new: np.ndarray  # bool (columns,): no rule tests it yet
    novelty: float  # multiplies a rule's gain for each new column


class RefinementScratch(NamedTuple):
    flags: tuple[np.ndarray, np.ndarray]  # for `cover`
    rows: np.ndarray  # uint32 (rows,)
    terms: np.ndarray  # (rows, 4)
    sums: np.ndarray  # (AT_ONCE, 256, 4) zeros
    moved: np.ndarray  # int64 (1,)


class SlopeSpace(NamedTuple):
    codes: np.ndarray  # uint8 (columns, rows)
    edges: np.ndarray  # as in `Binned`
    n_bins: np.ndarray  # int32 (columns,)
    least: float  # the weight that a range must hold


class SlopeScratch(NamedTuple):
    rows: np.ndarray  # uint32 (rows,)
    by_row: np.ndarray  # (rows, 4): descent, curvature, weight and 0
    sums: np.ndarray  # (AT_ONCE, 256, 4) zeros: the same by bin
    ends: np.ndarray  # int64 (quantiles + 2,): the bins at which a range may end
    running: np.ndarray  # (256, 7): each bin's value, and sums up to it


class ExtraTreeRows(NamedTuple):
    codes: np.ndarray  # uint8 (columns, rows)
    categorical: np.ndarray  # bool (columns,)
    y: np.ndarray  # int32 (rows,)
    w: np.ndarray  # (rows,)
    by_class: np.ndarray  # int64: the numbers of the rows, in the order of their classes
    n_tried: int  # columns at each node
    n_sampled: int  # rows of each class, at most, by which they are compared


class ExtraTreeScratch(NamedTuple):
    columns: np.ndarray  # int64: those to use, in any order
    state: np.ndarray  # uint64 (1,): of the random numbers
    rows: np.ndarray  # uint32: the numbers of the training rows
    queries: np.ndarray  # uint32: and of the rows to predict, in any order
    stack: np.ndarray  # int64 (depth, 4): each waiting node's spans in those two
    sample: np.ndarray  # uint32, as long as either: the rows that stand for a node
    weights: np.ndarray  # theirs
    labels: np.ndarray  # uint32 (classes,): those in the node
    totals: np.ndarray  # their weights
    starts: np.ndarray  # int64 (classes + 1,), from 0: their spans in `sample`
