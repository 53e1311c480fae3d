"""Binned rows as points, for models that measure distances."""

import numpy as np

from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.search.binned import MISSING, Binned
from orangecontrib.rules.search.screening import column_blocks

MOST_CATEGORIES = 24  # of one column get an axis; the rarer ones share the origin
FARTHEST = 4.0  # standard deviations
NUMERIC_SCALE = 0.7  # at which two typical numbers differ as much as two categories
TAIL = 0.005  # of a column's rows at each end does not count towards its scale


class Geometry:
    """An axis for each numeric column and for each common category. It reads no labels."""

    def __init__(self, binned: Binned, progress: Progress = SILENT) -> None:
        self.codes = binned.codes
        tables, columns = [np.empty((0, 256), dtype=np.float32)], [np.empty(0, dtype=np.int64)]
        step = max(binned.n_rows // 20_000, 1)
        for block in column_blocks(binned.n_columns, max(binned.n_rows // step, 256)):
            progress(block.start / binned.n_columns)
            shares = _shares(binned.codes[block, ::step])
            numeric = np.flatnonzero(~binned.categorical[block])
            tables.append(_standardise(binned.edges[block][numeric], shares[numeric]))
            columns.append(block.start + numeric)
            for offset in np.flatnonzero(binned.categorical[block]).tolist():
                common = np.argsort(-shares[offset], kind="stable")[:MOST_CATEGORIES]
                common = common[shares[offset, common] > 0]
                table = (common[:, None] == np.arange(256)) - shares[offset, common, None]
                tables.append(table.astype(np.float32))
                columns.append(np.full(len(common), block.start + offset))
        self.tables = np.concatenate(tables)  # (axes, 256): the coordinate of each code
        self.columns = np.concatenate(columns)  # (axes,)

    def points(self, rows: np.ndarray) -> np.ndarray:
        """Float32 (rows, axes), centred."""
        axes = np.arange(len(self.columns))
        points = np.empty((len(axes), len(rows)), dtype=np.float32)
        for block in column_blocks(len(axes), max(len(rows), 1)):
            codes = self.codes[np.ix_(self.columns[axes[block]], rows)]
            points[block] = self.tables.take(256 * axes[block, None] + codes)
        return points.T

    def weighted_axes(self, weights: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The axes of the `most` columns with the greatest `weights`, and their scales."""
        best = np.argsort(-weights, kind="stable")[:most]
        axes = np.flatnonzero(np.isin(self.columns, best[weights[best] > 0]))
        return axes, np.sqrt(weights[self.columns[axes]]).astype(np.float32)


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = points @ others.T
    distances *= -2
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)


def _shares(codes: np.ndarray) -> np.ndarray:
    cells = codes + 256 * np.arange(len(codes))[:, None]
    return np.bincount(cells.ravel(), minlength=256 * len(codes)).reshape(-1, 256) / codes.shape[1]


def _standardise(edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each bin's middle as a z-score, which neither infinities nor a few outliers upset."""
    n_bins = edges.shape[1]
    shares = shares[:, :n_bins] / np.maximum(1 - shares[:, MISSING:], 1e-12)
    with np.errstate(all="ignore"):
        middles = (edges / 2).sum(axis=2)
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
