"""Digests of a table's cells, by which rows are found again without storing their values.

Saved decisions and models hold these numbers, so they must never change. Digests do not depend on
the order of columns or categories, nor on whether a table is sparse.
"""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable

from orangecontrib.rules.core.data.layout import UNKNOWN, HashedColumns
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.tables import by_rows, column_of

BLOCK_CELLS = 1 << 18
CHECKSUM_COLUMNS, ROUGH_COLUMNS = 4, 64
ODD, HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
# Orange reads 17 as a number, a category or text, depending on the other rows of a file.
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def text_digest(text: str) -> int:
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def feature_digests(data: Table, progress: Progress = SILENT) -> np.ndarray:
    """Uint64 (rows,): equal for rows with equal features."""
    return _digests(data.X, _hashed_columns(data.domain.attributes, 1), 1, progress)[:, 0]


def partial_digests(X: Any, variables: Sequence[Variable], n_parts: int) -> np.ndarray:
    """Uint64 (rows, parts): a digest of each part of the columns, which are dealt out by name."""
    return _digests(X, _hashed_columns(variables, n_parts), n_parts, SILENT)


def rough_digests(X: Any) -> np.ndarray:
    """Equal at least for equal rows. It is quick, since it reads no names and only some columns."""
    X = X if sp.issparse(X) else X[:, :: X.shape[1] // ROUGH_COLUMNS + 1]
    salts, zeros = np.arange(X.shape[1], dtype=np.uint64), np.zeros(X.shape[1], dtype=np.int64)
    return _digests(X, HashedColumns(salts, zeros, zeros, zeros, salts), 1, SILENT)[:, 0]


def _digests(X: Any, columns: HashedColumns, n_parts: int, progress: Progress) -> np.ndarray:
    from orangecontrib.rules.core.data import row_kernels as kernels

    X = by_rows(X)
    digests = np.zeros((X.shape[0], n_parts), dtype=np.uint64)
    step = max(BLOCK_CELLS * X.shape[0] // max(X.size, 1), 1)
    for start in range(0, X.shape[0], step):
        progress(start / X.shape[0])
        block, out = X[start : start + step], digests[start : start + step]
        if sp.issparse(block):
            block.sum_duplicates()
            cells = block.indptr.astype(np.int64), block.indices.astype(np.int64)
            kernels.add_sparse_digests(*cells, block.data.astype(float), columns, out)
        else:
            values = np.ascontiguousarray(block, dtype=float).view()
            values.setflags(write=False)  # as a table's may be; the kernel compiles for one kind
            kernels.add_digests(values, columns, out)
    return digests


def column_digests(
    data: Table, variable: Variable, progress: Progress = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """Uint64 (rows,): equal for equal values of one column; and bool (rows,): which are known."""
    from orangecontrib.rules.core.data import row_kernels as kernels

    column = data.get_column(variable)
    if variable.is_primitive():
        return partial_digests(column[:, None], [variable], 1)[:, 0], _are_known(column, variable)
    tokens = np.empty(len(column), dtype=np.uint64)
    for start in range(0, len(column), step := 1 << 14):
        progress(start / len(column))
        tokens[start : start + step] = list(map(_text_token, column[start : start + step]))
    mix = kernels.mix.py_func  # type: ignore[attr-defined]  # compiled, it could make no array
    return mix(tokens, np.uint64(text_digest(variable.name))), tokens != UNKNOWN


def table_checksum(data: Table, domain: Domain) -> int:
    """One number for the target and a few features of `domain`, whatever the order of rows."""
    step = max(len(domain.attributes) // CHECKSUM_COLUMNS, 1)
    columns = []
    for variable in (*domain.attributes[::step], *domain.class_vars):
        if data.domain is domain or variable in data.domain:
            own = variable if data.domain is domain else data.domain[variable.name]
            columns.append(column_of(data, own))
    cells, hashes = np.array(columns), np.zeros(len(data), dtype=np.uint64)
    if not np.isfinite(cells).all():
        cells[np.isnan(cells)] = 0.0
        np.clip(cells, -sys.float_info.max, sys.float_info.max, out=cells)
    for bits in cells.view(np.uint64):
        hashes += bits
        hashes *= ODD
        hashes ^= hashes >> HALF
    return int(hashes.sum())


def _are_known(column: np.ndarray, variable: Variable) -> np.ndarray:
    known = ~np.isnan(column.astype(float))
    if variable.is_discrete and "" in variable.values:
        known &= column != variable.values.index("")
    return known


def _hashed_columns(variables: Sequence[Variable], n_parts: int) -> HashedColumns:
    names = [variable.name for variable in variables]
    tokens = [
        (*map(_category_token, v.values), UNKNOWN) if isinstance(v, DiscreteVariable) else ()
        for v in variables
    ]
    sizes = np.fromiter(map(len, tokens), np.int64, len(names))
    parts = np.zeros(len(names), dtype=np.int64)
    if n_parts > 1:
        parts[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names)) % n_parts
    return HashedColumns(
        np.fromiter(map(_name_digest, names), np.uint64, len(names)),
        parts,
        sizes.cumsum() - sizes,
        sizes,
        np.fromiter(chain.from_iterable(tokens), np.uint64),
    )


def _text_token(value: Any) -> int:
    if value is None or value != value or value == "":
        return UNKNOWN
    text = str(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return int(np.float64(text).view(np.uint64)) if whole else text_digest(text)


# Columns share categories, and the folds of a table share all names.
_category_token = lru_cache(maxsize=1 << 12)(_text_token)
_name_digest = lru_cache(maxsize=1 << 17)(text_digest)
