"""Kernels that loosen an antibody into a rule, and choose among such rules."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.search.binned import (
    ABOVE,
    AMONG,
    AT_MOST,
    KNOWN,
    MISSING,
    NOT_AMONG,
    UNKNOWN,
)

TINY = 1e-9


@kernel
def merit(own: float, other: float, base: float, m: float, rival: float) -> float:
    """With m > 0 the m-estimate around precision `base`; with m = 0 FOIL's gain over it.

    What cannot beat `rival` may be returned as `rival`.
    """
    if m > 0:
        return (own + m * base) / (own + other + m)
    lift = (own + TINY) / ((own + other + TINY) * base)
    if own * (lift - 1) * (lift + 5) < rival * (4 * lift + 2):  # a bound on the logarithm
        return rival
    return own * np.log(lift)


@kernel
def best_bound(
    codes: np.ndarray,  # uint8 (columns, all rows)
    n_bins: np.ndarray,  # int32 (columns,)
    categorical: np.ndarray,  # bool (columns,)
    box: np.ndarray,  # int64 (2, columns): the least and the greatest code of the antibody
    rows: np.ndarray,  # int64: those that meet the rule so far
    foreign: np.ndarray,  # uint8 (all rows,): 1 for other classes
    w: np.ndarray,  # float64 (all rows,)
    base: float,
    m: float,
) -> tuple[int, int, int]:
    """Column, kind and bin of the best test that the whole antibody passes; -1 if none pays."""
    totals, counts = np.zeros(2), np.zeros((256, 2))
    for row in rows:
        totals[foreign[row]] += w[row]
    best, found = merit(totals[0], totals[1], base, m, -np.inf), (-1, 0, 0)
    for column in range(len(codes)):
        n, first, last = n_bins[column], box[0, column], box[1, column]
        if first < last and (last == MISSING or categorical[column]):
            continue  # a wildcard
        for code in range(n):
            counts[code, 0] = counts[code, 1] = 0.0
        counts[MISSING, 0] = counts[MISSING, 1] = 0.0
        for row in rows:
            counts[codes[column, row], foreign[row]] += w[row]
        known_own, known_other = totals[0] - counts[MISSING, 0], totals[1] - counts[MISSING, 1]
        if first != MISSING and counts[MISSING, 1] > 0:
            score = merit(known_own, known_other, base, m, best)
            if score > best + TINY:
                best, found = score, (column, KNOWN, 0)
        if first == MISSING or categorical[column]:
            score = merit(counts[first, 0], counts[first, 1], base, m, best)
            if score > best + TINY:
                best, found = score, (column, UNKNOWN if first == MISSING else AMONG, first)
            for code in range(n if first != MISSING and n > 2 else 0):
                score = merit(
                    known_own - counts[code, 0], known_other - counts[code, 1], base, m, best
                )
                if code != first and score > best + TINY:
                    best, found = score, (column, NOT_AMONG, code)
            continue
        own, other, previous = 0.0, 0.0, -1
        for code in range(n):
            if counts[code, 0] + counts[code, 1] == 0:
                continue
            if previous >= 0:  # a cut midway between the two pays only if it shuts others out
                score, kind, cut = -np.inf, AT_MOST, (previous + code - 1) // 2
                if code > last and counts[code, 1] > 0:
                    score, cut = merit(own, other, base, m, best), max(cut, last)
                elif previous < first and counts[previous, 1] > 0:
                    score = merit(known_own - own, known_other - other, base, m, best)
                    kind, cut = ABOVE, min(cut, first - 1)
                if score > best + TINY:
                    best, found = score, (column, kind, cut)
            own, other, previous = own + counts[code, 0], other + counts[code, 1], code
    return found


@kernel
def rank_rules(
    keys: np.ndarray, chosen: np.ndarray, rows: np.ndarray, top: np.ndarray, top_keys: np.ndarray
) -> None:
    """For `rows`, set `top` and `top_keys` to the two `chosen` rules of least key."""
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
    keys: np.ndarray,  # float32 (rules, rows): the least decides a row; negative if it matches
    earnings: np.ndarray,  # float64 (rules + 1, classes, 2), for a near and a matched row
    costs: np.ndarray,  # float64 (rules,)
    y: np.ndarray,  # int32 (rows,)
    w: np.ndarray,  # float64 (rows,)
    chosen: np.ndarray,  # int64
    top: np.ndarray,  # int64 (rows, 2)
    top_keys: np.ndarray,  # float32 (rows, 2)
) -> tuple[int, int]:
    """A rule to add, from `start` to `stop`, and one to remove, that raise earnings less costs.

    Either may be -1. Knowing each row's two best rules, one pass tries a rule against all the
    chosen ones, as FasterPAM does with medoids.
    """
    worth, change, earned = np.zeros(len(keys)), np.zeros(len(keys)), np.empty((len(y), 2))
    for row in range(len(y)):
        for place in range(2):
            matched = int(top_keys[row, place] < 0)
            earned[row, place] = w[row] * earnings[top[row, place], y[row], matched]
        worth[top[row, 0]] += earned[row, 0] - earned[row, 1]
    saving, dropped = TINY, -1
    for rule in chosen:
        if len(chosen) > 1 and costs[rule] - worth[rule] > saving:
            saving, dropped = costs[rule] - worth[rule], rule
    if dropped >= 0:
        return -1, dropped
    for new in range(start, stop):
        gain = -costs[new]
        for row in range(len(y)):
            if keys[new, row] < top_keys[row, 1]:
                offer = w[row] * earnings[new, y[row], int(keys[new, row] < 0)]
                if keys[new, row] < top_keys[row, 0]:
                    gain += offer - earned[row, 0]
                    offer = earned[row, 0]
                change[top[row, 0]] -= offer - earned[row, 1]
        saving, dropped, present = 0.0, -1, False
        for rule in chosen:
            present |= rule == new
            if costs[rule] - worth[rule] - change[rule] > saving:
                saving, dropped = costs[rule] - worth[rule] - change[rule], rule
            change[rule] = 0.0
        if gain + saving > 1e-6 and not present:
            return new, dropped
    return -1, -1
