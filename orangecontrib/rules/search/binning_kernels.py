"""Kernels that turn numbers into bins and find equal rows."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.search.layout import MISSING, ColumnBins

index = np.uint64  # an unsigned index is not checked for being negative
ONE, MIXED = index(1), -1
LONG_RUN = 24  # rows; bins that followed chance runs would know the labels of held-out rows


@kernel
def bin_columns(
    values: np.ndarray,  # float64 (columns, rows)
    order: np.ndarray,  # int64 (columns, rows): nearly sorts each column; it is overwritten
    y: np.ndarray,  # int32 (rows,)
    w: np.ndarray,  # float64 (rows,)
    columns: np.ndarray,  # int64: their places in `out`
    out: ColumnBins,
    scratch: tuple[np.ndarray, ...],  # by row: float64, int64, int32 and float64
) -> bool:
    """A bin for each distinct value if they fit, else bins of about equal weight. Long runs of
    one class stay whole then, so that clean boundaries are kept exactly.

    Gives up, and returns False, if `order` is far from right.
    """
    codes, edges, n_bins = out
    ordered, ends, labels, mass = scratch  # the last three, of each group of equal values
    n_rows, most = values.shape[1], edges.shape[1]
    for at in range(len(values)):
        column, n_known, n_moves = index(columns[at]), 0, 0
        # Scattered reads have short loops of their own, in which many can be under way at once.
        for position in range(n_rows):
            ordered[position] = values[at, index(order[at, position])]
            codes[column, position] = MISSING
        for position in range(n_rows):
            row, value, place = order[at, position], ordered[position], index(n_known)
            while place and value < ordered[place - ONE]:
                order[at, place], ordered[place] = order[at, place - ONE], ordered[place - ONE]
                place, n_moves = place - ONE, n_moves + 1
            if n_moves > n_rows:
                return False
            order[at, place], ordered[place] = row, value
            n_known += not np.isnan(value)
        for position in range(n_known):
            row = index(order[at, position])
            labels[position], mass[position] = y[row], w[row]

        # Without branches, which equal values would make unpredictable.
        n_groups, previous, label, weight = 0, np.nan, np.int32(MIXED), 0.0
        for position in range(n_known):
            opens = ordered[position] != previous
            previous, n_groups = ordered[position], n_groups + opens
            label = labels[position] if opens | (label == labels[position]) else np.int32(MIXED)
            weight = weight * (not opens) + mass[position]
            last = index(n_groups - 1)
            labels[last], mass[last], ends[last] = label, weight, position + 1

        if n_groups > most:
            group, n_merged = 0, 0
            while group < n_groups:
                end, run = group + 1, mass[group]
                while end < n_groups and labels[end] == labels[group] != MIXED:
                    end, run = end + 1, run + mass[end]
                for member in range(group if run < LONG_RUN else end - 1, end):
                    mass[n_merged] = mass[member] if run < LONG_RUN else run
                    ends[n_merged] = ends[member]
                    n_merged += 1
                group = end
            n_groups = n_merged

        if n_groups > most:
            remaining, filled, code = 0.0, 0.0, 0
            for group in range(n_groups):
                remaining += mass[group]
            quota = remaining / most
            for group in range(n_groups - 1):
                filled += mass[group]
                if code + 1 < most and (
                    n_groups - group <= most - code or max(filled, mass[group + 1]) >= quota
                ):
                    ends[code] = ends[group]
                    code, remaining, filled = code + 1, remaining - filled, 0.0
                    quota = remaining / (most - code)
            ends[code], n_groups = n_known, code + 1

        code = 0
        for position in range(n_known):
            codes[column, index(order[at, position])] = code
            code += position + 1 == ends[index(code)]
        start = 0
        for code in range(n_groups):
            edges[column, code, 0] = ordered[index(start)]
            start = ends[code]
            edges[column, code, 1] = ordered[index(start - 1)]
        n_bins[column] = n_groups
    return True


@kernel
def hash_rows(codes: np.ndarray, hashes: np.ndarray) -> None:
    """Mix each column of `codes` (uint8) into `hashes` (uint64, one a row)."""
    for column in range(len(codes)):
        for row in range(len(hashes)):
            mixed = (hashes[row] + np.uint64(codes[column, row])) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
