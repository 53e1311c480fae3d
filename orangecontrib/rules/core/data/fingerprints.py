"""Hashes of rows. Memory files depend on them, so they must never change."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table

from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.tables import are_categorical, column_blocks

ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(
    X: Any, y: np.ndarray, domain: Domain, columns: Any = None, progress: Progress = SILENT
) -> np.ndarray:
    """Uint64 (rows,): a hash of each row's class and `columns` (by default all).

    It goes by names, and is the same for dense and sparse rows.
    """
    variables = domain.attributes
    if columns is not None:
        X, variables = X[:, columns], [variables[column] for column in columns.tolist()]
    keys = _keys([variable.name for variable in variables])
    marks = _keys(domain.class_var.values)[y.astype(int)]
    # A category stands for its name. Code 0 adds nothing, as a sparse table leaves it out.
    starts, sizes = np.zeros((2, len(variables)), dtype=np.int64)
    categorical = are_categorical(variables).nonzero()[0]
    table = np.zeros(1, dtype=np.uint64)
    if len(categorical):
        listed = [variables[column].values for column in categorical.tolist()]
        lengths = np.array([len(values) + 1 for values in listed])  # with an unknown
        ends = lengths.cumsum()
        names = _keys([name for values in listed for name in (*values, "")])
        names[ends - 1] = ODD
        names = _mix(names, keys[categorical].repeat(lengths))
        zeros = names[ends - lengths]
        table = np.concatenate([table, names - zeros.repeat(lengths)])
        starts[categorical], sizes[categorical] = ends - lengths + 1, lengths - 1
        keys[categorical] = 0
        marks += zeros.sum()

    def hashed(cells: np.ndarray, columns: Any) -> np.ndarray:
        if not len(categorical):
            return _mix(_bits(cells), keys[columns])
        hashes = table.take(starts[columns] + np.fmin(np.abs(cells), sizes[columns]).astype(int))
        if len(categorical) < len(variables):
            hashes += _mix(_bits(cells), keys[columns])
        return hashes

    for block in column_blocks(len(y), max(X.size // max(len(y), 1), 1)):
        progress(block.start / len(y))
        part = X[block]
        if sp.issparse(part):
            sums = np.append(np.uint64(0), hashed(part.data, part.indices).cumsum())
            marks[block] += np.diff(sums[part.indptr])
        else:
            marks[block] += hashed(part, slice(None)).sum(axis=1)
    return marks


def text_tags(data: Table, rows: np.ndarray, id_columns: Sequence[str]) -> np.ndarray:
    """Uint64 (rows,): a hash of the named columns; 0 without any."""
    tags = np.zeros(len(rows), dtype=np.uint64)
    for name in id_columns:
        tags = _mix(tags + _keys(list(map(str, data.get_column(name)[rows]))), ODD)
    return tags


def _keys(names: Sequence[str]) -> np.ndarray:
    sums = [zlib.crc32(name.encode("utf-8", "surrogatepass")) + 1 for name in names]
    return _mix(np.array(sums, dtype=np.uint64), ODD) | np.uint64(1)


def _bits(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # one NaN, one zero


def _mix(bits: np.ndarray, key: Any) -> np.ndarray:
    """Scramble, except that 0 stays 0, as the cells that a sparse table leaves out."""
    mixed = (bits ^ bits >> np.uint64(32)) * key
    mixed ^= mixed >> np.uint64(29)
    mixed *= ODD
    return mixed ^ mixed >> np.uint64(32)
