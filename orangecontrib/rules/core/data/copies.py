"""Telling copies of a row from rows that are equal by chance."""

import numpy as np
from Orange.data import Table

from orangecontrib.rules.core.data.digests import (
    ROUGH_COLUMNS,
    feature_digests,
    partial_digests,
    rough_digests,
)
from orangecontrib.rules.core.tables import by_rows

LEAST_COPIES, LEAST_DISTINCT = 5, 10
CONTRADICTING = 1 / 3  # if more sets of equal rows have several classes, they are no copies
# Equal rows that chance gives, for each one found, under which they are copies. Real columns
# depend on each other, so that must be very few, unless most distinct rows of a class repeat.
RARELY, OFTEN, MOST_REPEAT = 0.002, 0.6, 0.55
DENSE = 2.5  # equal rows that chance gives each row, at which nothing is a copy
ASKED_ROWS, COMPARED_ROWS, COMPARED_COLUMNS = 15, 20_000, 32


def find_copies(data: Table, rows: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """A number for each of `rows`, shared by those with equal features; None if chance explains
    all that are equal, as it does where a few categorical columns describe many people."""
    is_wide = data.X.shape[1] > ROUGH_COLUMNS
    if is_wide and _n_repeats(np.sort(rough_digests(data.X)[rows])) < LEAST_COPIES:
        return None
    digests = feature_digests(data)[rows]
    ordered = np.sort(digests)
    n_repeats = _n_repeats(ordered)
    if n_repeats < LEAST_COPIES or len(rows) - n_repeats < LEAST_DISTINCT:
        return None
    order = digests.argsort()
    opens = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    starts, sets, y = opens.nonzero()[0], opens.cumsum() - 1, y[order]
    sizes, labels = np.bincount(sets), y[starts]
    repeated, strays = sizes > 1, (y != labels[sets]).nonzero()[0]
    if np.count_nonzero(np.bincount(sets[strays])) / np.count_nonzero(repeated) > CONTRADICTING:
        return None
    np.minimum.at(labels, sets[strays], y[strays])

    n_distinct = np.bincount(labels)
    repeating = np.bincount(labels, repeated) > MOST_REPEAT * n_distinct
    oversampled = repeated & (repeating & (n_distinct >= LEAST_DISTINCT))[labels]
    asked = (oversampled if oversampled.any() else repeated).nonzero()[0][:ASKED_ROWS]
    expected = _expected_equals(data, rows[order[starts]], sizes, asked)
    limit = OFTEN if oversampled.any() else RARELY
    if 2 * np.count_nonzero(expected < np.minimum(limit * (sizes[asked] - 1), DENSE)) <= len(asked):
        return None
    numbers = np.empty(len(rows), dtype=np.int64)
    numbers[order] = sets
    return numbers


def _n_repeats(ordered: np.ndarray) -> int:
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _expected_equals(
    data: Table, distinct: np.ndarray, sizes: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    from orangecontrib.rules.core.data import row_kernels as kernels

    is_other = np.ones(len(distinct), dtype=bool)
    is_other[asked] = False
    compared = np.concatenate([asked, is_other.nonzero()[0][:COMPARED_ROWS]])
    features = data.domain.attributes
    width = min(len(features), COMPARED_COLUMNS)
    cells = partial_digests(by_rows(data.X)[distinct[compared]], features, width)
    counts, expected = np.zeros((width, kernels.N_SLOTS), dtype=np.uint32), np.empty(len(asked))
    kernels.expect_equal_rows(cells, sizes[compared], np.arange(len(asked)), counts, expected)
    return expected * sizes.sum() / sizes[compared].sum()
