"""Kernels that hash, compare and sample rows. Stored files hold the digests."""

from typing import Any

import numpy as np

from orangecontrib.rules.core.data.layout import UNKNOWN, HashedColumns
from orangecontrib.rules.core.jit import kernel

FIRST, SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
SHIFT = np.uint64(31)
SLOT_SHIFT, N_SLOTS = np.uint64(53), 1 << 11  # values are counted by their digests' top bits


@kernel
def mix(token: Any, salt: Any) -> Any:
    """Two rounds of SplitMix64's finaliser, plus its input so that it cannot be run backwards."""
    mixed = salted = token ^ salt
    for _ in range(2):
        mixed = (mixed ^ mixed >> SHIFT) * FIRST
        mixed = (mixed ^ mixed >> SHIFT) * SECOND
    return (mixed ^ mixed >> SHIFT) + salted


@kernel
def token_of(value: float, start: int, size: int, tokens: np.ndarray) -> np.uint64:
    if size:
        return tokens[np.uint64(start + (max(int(value), 0) if value < size else size - 1))]
    return np.uint64(UNKNOWN) if np.isnan(value) else np.float64(value + 0.0).view(np.uint64)


@kernel
def add_digests(X: np.ndarray, columns: HashedColumns, digests: np.ndarray) -> None:
    salts, parts, starts, sizes, tokens = columns
    for row in range(len(X)):
        for at in range(len(salts)):
            token = token_of(X[row, at], starts[at], sizes[at], tokens)
            digests[row, np.uint64(parts[at])] += mix(token, salts[at])


@kernel
def add_sparse_digests(
    ends: np.ndarray,  # the three arrays of a CSR matrix
    indices: np.ndarray,
    values: np.ndarray,
    columns: HashedColumns,
    digests: np.ndarray,  # out: zeros at first
) -> None:
    salts, parts, starts, sizes, tokens = columns
    for at in range(len(salts)):
        digests[0, parts[at]] += mix(token_of(0.0, starts[at], sizes[at], tokens), salts[at])
    for row in range(len(digests) - 1, -1, -1):  # the first holds the digests of zeros until last
        for part in range(digests.shape[1]):
            digests[row, part] = digests[0, part]
        for cell in range(ends[row], ends[row + 1]):
            at = indices[cell]
            zero = mix(token_of(0.0, starts[at], sizes[at], tokens), salts[at])
            token = token_of(values[cell], starts[at], sizes[at], tokens)
            digests[row, parts[at]] += mix(token, salts[at]) - zero


@kernel
def expect_equal_rows(
    cells: np.ndarray,  # uint64 (distinct rows, columns)
    sizes: np.ndarray,  # int64 (distinct rows,): how often each occurs
    asked: np.ndarray,  # int64: positions in `cells`
    counts: np.ndarray,  # scratch: uint32 (columns, N_SLOTS), zeros
    expected: np.ndarray,  # out: float64, for each of `asked`
) -> None:
    """How many rows chance would make equal to each: the most that independent columns give,
    judged by all rows, by those that differ in one column, and by those that differ in two."""
    n_rows = 0
    for row in range(len(cells)):
        n_rows += sizes[row]
        for column in range(cells.shape[1]):
            counts[column, cells[row, column] >> SLOT_SHIFT] += sizes[row]
    for position, own in enumerate(asked):
        overall, one_off, two_off, n_one_off, n_two_off = float(n_rows), 0.0, 0.0, 0, 0
        for column in range(cells.shape[1]):
            share = counts[column, cells[own, column] >> SLOT_SHIFT] / n_rows
            odds = (1 - share) / share
            overall, one_off, two_off = overall * share, one_off + odds, two_off + one_off * odds
        for row in range(len(cells)):
            distance = 0
            for column in range(cells.shape[1]):
                distance += cells[row, column] != cells[np.uint64(own), column]
            n_one_off += sizes[row] * (distance == 1)
            n_two_off += sizes[row] * (distance == 2)
        expected[position] = max(
            overall, n_one_off / (one_off + 1e-9), n_two_off / (two_off + 1e-9)
        )


@kernel
def sum_classes(y: np.ndarray, w: np.ndarray, sizes: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(y)):
        sizes[y[row]] += w[row] > 0
        totals[y[row]] += w[row]


@kernel
def take_first(y: np.ndarray, w: np.ndarray, quotas: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` with each class's first `quotas` rows that have weight."""
    row = 0
    for place in range(len(rows)):
        while w[row] == 0 or quotas[y[row]] == 0:
            row += 1
        quotas[y[row]] -= 1
        rows[place], row = row, row + 1
