"""Kernels that loosen an antibody into a rule, and choose among such rules."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.search.binned import (
    ABOVE,
    AMONG,
    AT_MOST,
    MISSING,
    NOT_AMONG,
    UNKNOWN,
)


@kernel
def merit(own: float, other: float, base: float, m: float) -> float:
    """With m > 0 the m-estimate around `base`; else own weight times the gain in log precision."""
    if m > 0:
        return (own + m * base) / (own + other + m)
    return own * np.log((own + 1e-9) / ((own + other + 1e-9) * base))


@kernel
def best_bound(
    codes: np.ndarray,  # uint8 (columns, rows)
    n_bins: np.ndarray,  # int32 (columns,)
    categorical: np.ndarray,  # bool (columns,)
    low: np.ndarray,  # uint8 (columns,): the least and the greatest code of the antibody
    high: np.ndarray,
    rows: np.ndarray,  # int64: those that meet the rule so far
    foreign: np.ndarray,  # uint8 (all rows,): 1 for other classes
    w: np.ndarray,  # float64 (all rows,)
    base: float,
    m: float,
) -> tuple[int, int, int, float]:
    """Column (or -1), kind, bin and merit of the best test that the whole antibody passes."""
    totals, counts = np.zeros(2), np.zeros((256, 2))
    for row in rows:
        totals[foreign[row]] += w[row]
    best, found = merit(totals[0], totals[1], base, m) + 1e-9, (-1, 0, 0)
    for column in range(len(codes)):
        n, first, last = n_bins[column], np.int64(low[column]), np.int64(high[column])
        if (first < last and last == MISSING) or (first == 0 and last == n - 1 and n > 1):
            continue  # a wildcard, or as good as one
        if categorical[column] and first < last:
            continue
        for code in range(n):
            counts[code, 0] = counts[code, 1] = 0.0
        counts[MISSING, 0] = counts[MISSING, 1] = 0.0
        for row in rows:
            counts[codes[column, row], foreign[row]] += w[row]
        known_own, known_other = totals[0] - counts[MISSING, 0], totals[1] - counts[MISSING, 1]
        if first == MISSING or categorical[column]:
            score = merit(counts[first, 0], counts[first, 1], base, m)
            if score > best + 1e-9:
                best, found = score, (column, UNKNOWN if first == MISSING else AMONG, first)
            for code in range(n if first != MISSING and n > 2 else 0):
                own, other = known_own - counts[code, 0], known_other - counts[code, 1]
                score = merit(own, other, base, m)
                if code != first and score > best + 1e-9:
                    best, found = score, (column, NOT_AMONG, code)
            continue
        own, other, previous = 0.0, 0.0, -1
        for code in range(n):
            if counts[code, 0] + counts[code, 1] == 0:
                continue
            # A cut between this bin and the previous; it pays only if it shuts out other classes.
            if previous >= 0:
                score, kind, cut = -np.inf, AT_MOST, (previous + code - 1) // 2
                if code > last and counts[code, 1] > 0:
                    score, cut = merit(own, other, base, m), max(cut, last)
                elif previous < first and counts[previous, 1] > 0:
                    score = merit(known_own - own, known_other - other, base, m)
                    kind, cut = ABOVE, min(cut, first - 1)
                if score > best + 1e-9:
                    best, found = score, (column, kind, cut)
            own, other, previous = own + counts[code, 0], other + counts[code, 1], code
    return found[0], found[1], found[2], best


@kernel
def rank_rules(
    keys: np.ndarray, chosen: np.ndarray, rows: np.ndarray, top: np.ndarray, top_keys: np.ndarray
) -> None:
    """For `rows`, set `top` and `top_keys` (rows, 2) to the two `chosen` rules of least key."""
    for row in rows:
        top[row, 0] = top[row, 1] = -1
        top_keys[row, 0] = top_keys[row, 1] = np.inf
    for rule in chosen:
        for row in rows:
            key = keys[rule, row]
            if key < top_keys[row, 0]:
                top[row, 1], top_keys[row, 1] = top[row, 0], top_keys[row, 0]
                top[row, 0], top_keys[row, 0] = rule, key
            elif key < top_keys[row, 1]:
                top[row, 1], top_keys[row, 1] = rule, key


@kernel
def find_move(
    start: int,
    stop: int,
    keys: np.ndarray,  # float32 (rules, rows): the rule of least key decides a row
    targets: np.ndarray,  # int32 (rules + 1,), ending in -1
    costs: np.ndarray,  # float64 (rules,)
    y: np.ndarray,  # int32 (rows,)
    w: np.ndarray,  # float64 (rows,)
    chosen: np.ndarray,  # int64
    top: np.ndarray,  # int64 (rows, 2)
    top_keys: np.ndarray,  # float32 (rows, 2)
) -> tuple[int, bool, int]:
    """The first rule from `start` at which errors plus costs can fall (or `stop`), whether to add
    it, and which chosen rule to remove (or -1)."""
    worth, change = np.zeros(len(keys)), np.zeros(len(keys))
    first_right, second_right = np.empty(len(y)), np.empty(len(y))
    for row in range(len(y)):
        first_right[row] = w[row] * (targets[top[row, 0]] == y[row])
        second_right[row] = w[row] * (targets[top[row, 1]] == y[row])
        worth[top[row, 0]] += first_right[row] - second_right[row]
    best, dropped = 1e-7, -1
    for rule in chosen:
        if len(chosen) > 1 and costs[rule] - worth[rule] > best:
            best, dropped = costs[rule] - worth[rule], rule
    if dropped >= 0:
        return start, False, dropped
    for new in range(start, stop):
        gain = -costs[new]
        for row in range(len(y)):
            if keys[new, row] < top_keys[row, 1]:
                right = w[row] * (targets[new] == y[row])
                if keys[new, row] < top_keys[row, 0]:
                    gain += right - first_right[row]
                    change[top[row, 0]] -= first_right[row] - second_right[row]
                else:
                    change[top[row, 0]] -= right - second_right[row]
        saving, dropped, present = 0.0, -1, False
        for rule in chosen:
            present |= rule == new
            if costs[rule] - worth[rule] - change[rule] > saving:
                saving, dropped = costs[rule] - worth[rule] - change[rule], rule
            change[rule] = 0.0
        if gain + saving > 1e-7 and not present:
            return new, True, dropped
    return stop, False, -1
