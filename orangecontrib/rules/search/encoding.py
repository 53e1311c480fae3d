"""Binned rows as points, for models that measure distances or add up columns."""

import numpy as np

from orangecontrib.rules.core.tables import column_blocks
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import MISSING

MOST_CATEGORIES = 24  # of one column get an axis; the rarer ones share the origin
NUMERIC_SCALE = 0.7  # at which two typical numbers differ as much as two categories
FARTHEST = 4.0  # standard deviations
TAIL = 0.005  # of a column's rows at each end does not count towards its scale
COUNTED_ROWS = 20_000
CACHED_CELLS = 1 << 15  # whose indices stay in the processor's cache


class RowEncoder:
    """A centred axis for each numeric column and for each common category. It reads no labels.

    Numbers are z-scores of their values or, `by_rank`, of their bins. An unknown sits at the mean.
    """

    def __init__(
        self, binned: Binned, columns: np.ndarray | None = None, by_rank: bool = False
    ) -> None:
        columns = np.arange(binned.n_columns) if columns is None else columns
        tables, owners = [np.empty((0, 256), dtype=np.float32)], [columns[:0]]
        for block in column_blocks(len(columns), min(max(binned.n_rows, 256), COUNTED_ROWS)):
            chosen = columns[block]
            shares = _shares(binned.codes[chosen, :COUNTED_ROWS])
            categorical = binned.categorical[chosen]
            if by_rank:
                tables.append(_rank_scores(shares[~categorical]))
            else:
                tables.append(
                    _value_scores(binned.edges[chosen[~categorical]], shares[~categorical])
                )
            shares = shares[categorical]
            common = np.argsort(-shares, axis=1, kind="stable")[:, :MOST_CATEGORIES]
            common_shares = np.take_along_axis(shares, common, axis=1)
            which, place = common_shares.nonzero()
            indicators = common[which, place, None] == np.arange(256)
            tables.append((indicators - common_shares[which, place, None]).astype(np.float32))
            owners += [chosen[~categorical], chosen[categorical][which]]
        self.tables = np.concatenate(tables)  # (axes, 256): the coordinate of each code
        self.columns = np.concatenate(owners)  # (axes,)

    def points(self, codes: np.ndarray, axes: np.ndarray | None = None) -> np.ndarray:
        """Float32 (rows, axes) for `codes` (columns, rows) of the same binning."""
        axes = np.arange(len(self.columns)) if axes is None else axes
        points = np.empty((len(axes), codes.shape[1]), dtype=np.float32)
        for block in column_blocks(len(axes), max(codes.shape[1], 1), CACHED_CELLS):
            some = axes[block]
            points[block] = self.tables.take(256 * some[:, None] + codes[self.columns[some]])
        return points.T

    def weighted_axes(self, weights: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `most` axes of the columns with the greatest `weights`, and their scales."""
        own = weights[self.columns]
        axes = np.argsort(-own, kind="stable")[: min(most, np.count_nonzero(own))]
        return axes, np.sqrt(own[axes]).astype(np.float32)


def _shares(codes: np.ndarray) -> np.ndarray:
    cells = codes + 256 * np.arange(len(codes))[:, None]
    return np.bincount(cells.ravel(), minlength=256 * len(codes)).reshape(-1, 256) / codes.shape[1]


def _rank_scores(shares: np.ndarray) -> np.ndarray:
    codes, known = np.arange(256.0), np.maximum(1 - shares[:, MISSING], 1e-12)
    codes[MISSING] = 0
    mean = shares @ codes / known
    spread = np.sqrt(np.maximum(shares @ codes**2 / known - mean**2, 0))
    table = codes.astype(np.float32) - mean.astype(np.float32)[:, None]
    table *= (NUMERIC_SCALE / np.where(spread > 1e-6, spread, np.inf)).astype(np.float32)[:, None]
    table[:, MISSING] = spread <= 1e-6  # then only being unknown tells rows apart
    return table


def _value_scores(edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each bin's middle as a z-score, which neither infinities nor a few outliers upset."""
    n_bins = edges.shape[1]
    shares = shares[:, :n_bins] / np.maximum(1 - shares[:, MISSING:], 1e-12)
    with np.errstate(all="ignore"):
        middles = edges[:, :, 0] / 2 + edges[:, :, 1] / 2
        finite = np.isfinite(middles) & (shares > 0)
        above = shares.cumsum(axis=1)
        inner = finite & (above > TAIL) & (above - shares < 1 - TAIL)
        inner = np.where(inner.sum(axis=1, keepdims=True) > 1, inner, finite)
        low = np.where(inner, middles, np.inf).min(axis=1, keepdims=True)
        high = np.where(inner, middles, -np.inf).max(axis=1, keepdims=True)
        scaled = np.nan_to_num((middles / 2 - low / 2) / (high / 2 - low / 2))
        tamed = scaled.clip(0, 1)
        mean = (tamed * shares).sum(axis=1, keepdims=True)
        spread = np.sqrt(((tamed - mean) ** 2 * shares).sum(axis=1, keepdims=True))
        scores = np.where(spread > 0, (scaled - mean) / spread, 0)
    table = np.zeros((len(edges), 256), dtype=np.float32)  # an unknown sits at the mean
    table[:, :n_bins] = NUMERIC_SCALE * scores.clip(-FARTHEST, FARTHEST)
    return table
