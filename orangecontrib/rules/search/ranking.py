"""Ranking the columns of a wide table, where some split the rows well by luck."""

import numpy as np

from orangecontrib.rules.core.tables import column_blocks
from orangecontrib.rules.search.binned import Binned

MANY_COLUMNS = 100


def is_wide(binned: Binned) -> bool:
    """Whether there are so many columns that some split the rows well by luck."""
    return binned.n_columns > max(binned.n_rows, MANY_COLUMNS)


def rank_costs(binned: Binned, w: np.ndarray, head: int) -> np.ndarray:
    """Float64 (columns,): the log of each column's place by rank correlation with the class.

    A lucky split rests on a few rows near its threshold; the correlation asks all of them.
    """
    strength = _correlations(binned, w, binned.y == head)
    places = np.empty(binned.n_columns)
    places[np.argsort(-strength.astype(np.float32), kind="stable")] = np.arange(len(places)) + 1
    places[binned.categorical & (binned.n_bins > 2)] = np.sqrt(len(places))  # they have no order
    places[binned.preferred] = 1
    return np.log(places)


def leading_columns(binned: Binned, w: np.ndarray, values: np.ndarray, limit: int) -> np.ndarray:
    """Rising: the `limit` columns whose ranks follow `values` most closely, as many whose distances
    from their median do, and those that have no order or are preferred."""
    is_leading = binned.categorical & (binned.n_bins > 2) | binned.preferred
    for folded in (False, True):
        strength = _correlations(binned, w, values, folded).astype(np.float32)
        is_leading[np.argsort(-strength, kind="stable")[:limit]] = True
    return is_leading.nonzero()[0]


def _correlations(
    binned: Binned, w: np.ndarray, values: np.ndarray, folded: bool = False
) -> np.ndarray:
    """Float64 (columns,): squared, and times a factor that all share."""
    own, total = w * values, w.sum()
    contrast = own * total - w * own.sum()
    strength = np.empty(binned.n_columns)
    for block in column_blocks(binned.n_columns, binned.n_rows, 1 << 15):
        n_bins = binned.n_bins[block, None]
        ranks = np.minimum(binned.codes[block], n_bins.astype(np.uint8)).astype(float)
        if folded:
            np.abs(np.subtract(ranks, (n_bins - 1) / 2, out=ranks), out=ranks)
        sums, leaning = ranks @ w, ranks @ contrast
        spread = np.square(ranks, out=ranks) @ w * total - sums**2
        strength[block] = leaning**2 / np.maximum(spread, 1e-9)
    return strength
