"""Choosing the columns to search when a table is too large to bin whole."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import rel_entr

from orangecontrib.rules.core.notes import Note
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.tables import column_blocks

MAX_CELLS = 1 << 26  # a byte each once binned
MIN_COLUMNS = 256
SLICES = 16  # of half a standard deviation each, which start again after the last
_ENDING = "columns that say the most about the target."


def screen_columns(
    X: Any,
    rows: np.ndarray,
    columns: np.ndarray,
    favoured: np.ndarray,  # bool (features,)
    y: np.ndarray,
    w: np.ndarray,
    progress: Progress,
) -> tuple[np.ndarray, list[Note]]:
    """All `columns` if they fit MAX_CELLS; else those that differ most between classes.

    The limit is on cells, stored or not, so that sparse and dense tables give the same rules.
    """
    room = max(MAX_CELLS // len(rows), MIN_COLUMNS)
    if len(columns) <= room:
        return columns, []
    membership = sp.csr_array((w, (y, rows)), shape=(y.max() + 1, X.shape[0]))
    scores = np.empty(len(columns))
    for block in column_blocks(len(columns), len(rows), MAX_CELLS // 8):
        progress(block.start / len(columns))
        scores[block] = _association(X[:, columns[block]], membership)
    scores[favoured[columns]] = np.inf
    best = np.argsort(-scores.round(6), kind="stable")[:room]
    return columns[np.sort(best)], [Note(f"Searched the {room:,} of {len(columns):,} {_ENDING}")]


def is_screening_note(note: Note) -> bool:
    return note.text.endswith(_ENDING)


@np.errstate(all="ignore")
def _association(block: Any, membership: sp.csr_array) -> np.ndarray:
    """By how many standard deviations a column's means, or its histograms, differ beyond chance."""
    block = sp.csc_array(block, dtype=float)
    is_unknown = np.isnan(block.data)
    block.data = np.nan_to_num(block.data, posinf=0, neginf=0)
    sizes = membership.sum(axis=1)
    n, n_classes, n_columns = sizes.sum(), len(sizes), block.shape[1]
    sums = (membership @ block).toarray()
    shared = sums.sum(axis=0) ** 2 / n
    total = membership.sum(axis=0) @ block.power(2) - shared
    varies = total > 1e-9 * shared
    explained = np.nan_to_num(((sums**2 / sizes[:, None]).sum(axis=0) - shared) / total) * varies

    owners = np.repeat(np.arange(n_columns), np.diff(block.indptr))
    widths = np.where(varies, np.sqrt(total / n) / 2, np.inf)[owners]
    slices = np.nan_to_num(np.ceil(block.data / widths) % SLICES).astype(np.int64)
    slices[is_unknown] = SLICES
    entries, labels = membership.tocoo(), np.zeros(membership.shape[1], dtype=np.int64)
    labels[entries.col], weights = entries.row, membership.sum(axis=0)
    cells = (owners * (SLICES + 1) + slices) * n_classes + labels[block.indices]
    shape = n_columns, SLICES + 1, n_classes
    counts = np.bincount(cells, weights[block.indices], np.prod(shape)).reshape(shape)
    counts[:, 0] += (sizes - counts.sum(axis=1)).clip(0)  # the zeros, which are not stored
    rows = counts.sum(axis=2, keepdims=True)
    ratio = 2 * rel_entr(counts * (rows > 1e-6), rows * sizes / n).sum(axis=(1, 2))
    degrees = (np.count_nonzero(rows > 1e-6, axis=(1, 2)) - 1) * (n_classes - 1)
    return np.maximum(_deviations(n * explained, n_classes - 1), _deviations(ratio, degrees))


def _deviations(chi_squared: np.ndarray, degrees: Any) -> np.ndarray:
    """By Fisher's approximation."""
    return np.sqrt(2 * chi_squared.clip(0)) - np.sqrt(2 * np.maximum(degrees, 1) - 1)
