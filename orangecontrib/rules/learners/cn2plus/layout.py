"""The arrays and numbers that the kernels of CN2+ work on."""

from typing import NamedTuple

import numpy as np

# GAIN, the rows won less the rows lost, serves pruning.
M_ESTIMATE, ENTROPY, LAPLACE, WRACC, GAIN = range(5)
ANY = -1  # as a head: the class is not settled yet
COUNTED = -1  # as a number of rows: their histograms are at hand
BLOCK_BINS = 2048  # counted at a time, so that the histograms stay in the processor's cache
MAX_OPTIONS = 2 * 256 + 16  # tests of one column

# A candidate rule: its last test and the slot of its parent, which is one level up in the beam.
NODE = np.dtype(
    [(name, np.float64) for name in ("score", "hits", "total", "cost")]
    + [(name, np.int64) for name in ("head", "test", "parent", "length", "key")]
)


class BinnedRule(NamedTuple):
    """A rule in terms of `Binned`."""

    tests: tuple[int, ...]
    head: int


class SearchSpace(NamedTuple):
    """The rows and columns of one fit, and room to work in."""

    codes: np.ndarray  # uint8 (columns, rows), as in `Binned`
    by_row: np.ndarray  # uint16 (rows, columns): start + bin, modulo 2¹⁶; an unknown is last
    y: np.ndarray  # int32 (rows,)
    starts: np.ndarray  # int64 (columns + 1,): each column's first bin, were all laid end to end
    categorical: np.ndarray  # bool (columns,)
    costs: np.ndarray  # float64 (columns,): nats that it takes to name a test of the column
    rises_for: np.ndarray  # int32 (columns,)
    rows: np.ndarray  # uint32 (rows,): those that the rule being refined covers
    labels: np.ndarray  # uint32 (rows,): their classes, or 1 for the rule's and 0 for others
    weights: np.ndarray  # float64 (rows,): their weights
    near: np.ndarray  # uint32 (rows,): those that fail at most one test of the rule being revised
    tests: np.ndarray  # int64 (MAX_OPTIONS,): those of one column, without the column's number
    sums: np.ndarray  # float64 (2, MAX_OPTIONS): their hits and totals
    mass: np.ndarray  # float64 (classes,): the weight of each label
    counts: np.ndarray  # float64 (classes + 1, BLOCK_BINS): by label, and last of all labels


class Growth(NamedTuple):
    """How a rule is grown by one best test at a time."""

    by_gain: bool  # FOIL's information gain, which must be positive; otherwise precision
    tests_unknowns: bool
    max_set: int
    least_hits: float


class SearchCriteria(NamedTuple):
    """What makes a rule good. All are floats, so that kernels compile once."""

    measure: float
    m: float
    penalty: float  # rows taken off a rule's hits for each nat of its cost
    min_coverage: float
    min_precision: float  # exceeded by the rule found, though not by those that lead to it
    default_evidence: float  # the log-likelihood ratio that a rule needs against chance
    parent_evidence: float  # and against its parent
    evidence_per_cost: float  # the stopping test: the ratio needed for each nat of cost
    max_set: float  # categories in a test; 0 allows equality only
    free_head: float  # whether a rule's class may change as it grows
    climbing: float  # whether each further condition must raise the score
