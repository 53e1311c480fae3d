"""Kernels that choose among candidate rules, and refine their tests, under the objective."""

from typing import Any

import numpy as np

from orangecontrib.rules.core.jit import kernel, lowest_bit
from orangecontrib.rules.learners.ensemble.histogram_kernels import (
    AT_ONCE,
    clear_bins,
    list_rows,
    sum_by_bin,
)
from orangecontrib.rules.learners.ensemble.layout import RefinementScratch, RefinementSpace
from orangecontrib.rules.search.condition_kernels import cover
from orangecontrib.rules.search.layout import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN_SHIFT,
    EMPTY_SET,
    KIND_SHIFT,
    KNOWN,
    MAX_SET,
    MISSING,
    NO_DIRECTION,
    UNKNOWN,
    Loss,
)
from orangecontrib.rules.search.objective_kernels import (
    derivatives,
    gain_exceeds,
    newton_gain,
    of_row,
)

ONE = np.uint64(1)
SET_PENALTY = 0.95  # multiplies the gain for each further category in a set
TIE = 1 + 1e-12  # the first column wins one, however it is rounded
MAX_TURNS = 30  # after these, a rule may only lose tests


@kernel
def cover_all(
    codes: np.ndarray, starts: np.ndarray, tests: np.ndarray, flags: tuple, bits: np.ndarray
) -> None:
    for rule in range(len(bits)):
        cover(codes, tests[starts[rule] : starts[rule + 1]], len(tests), flags, bits[rule])


@kernel
def score_candidates(
    bits: np.ndarray,  # (candidates, words)
    labels: np.ndarray,
    worths: np.ndarray,  # (candidates,): multiplies the gain
    chosen: np.ndarray,  # int64: those to score
    everyone: np.ndarray,  # (words,)
    ridge: float,
    loss: Loss,
    overall: np.ndarray,  # in and out: (classes, 2), `derivatives` on all rows, or 0 to find them
    gains: np.ndarray,  # out: (candidates,)
) -> None:
    for candidate in chosen:
        label = labels[candidate]
        if overall[label, 1] == 0:
            overall[label, 0], overall[label, 1] = derivatives(everyone, label, loss)
            overall[label, 1] += 1e-9
        descent, curvature = derivatives(bits[candidate], label, loss)
        found = newton_gain(descent, curvature, overall[label, 0], overall[label, 1], ridge)
        gains[candidate] = found * worths[candidate]


@kernel
def backed_gain(
    descent: float, curvature: float, excess: float, own: float, terms: tuple[float, ...]
) -> float:
    """The gain of rows that raise their class's share and hold enough of it; else 0.

    `terms` are the descent and curvature on all rows, the ridge, and the least cases.
    """
    if excess <= 1e-9 or own < terms[3]:
        return 0.0
    return newton_gain(descent, curvature, terms[0], terms[1], terms[2])


@kernel
def best_test(
    sums: np.ndarray,  # (256, 4) by bin: the first arguments of `backed_gain`
    n_bins: int,
    categorical: bool,
    allowed: int,  # a bit for AT_MOST and one for ABOVE
    terms: tuple[float, ...],
    whole: tuple[float, ...],  # the `sums` of all bins, with the unknown
    best: float,  # the gain to beat
) -> tuple[float, int]:
    """The best `backed_gain` of a test on one column, and the test; -1 if none beats `best`."""
    test, unknown = -1, sums[MISSING]
    descent, curvature = whole[0] - unknown[0], whole[1] - unknown[1]
    excess, own = whole[2] - unknown[2], whole[3] - unknown[3]
    if unknown[1] > 0:
        found = backed_gain(unknown[0], unknown[1], unknown[2], unknown[3], terms)
        if found > best:
            best, test = found, UNKNOWN << KIND_SHIFT
        found = backed_gain(descent, curvature, excess, own, terms)
        if found > best:
            best, test = found, KNOWN << KIND_SHIFT
    for side in range(2 * categorical):  # the rows inside a growing set of bins, then the others
        sign, packed, worth = 1.0 - 2 * side, EMPTY_SET, 1.0
        d, c, e, o = side * descent, side * curvature, side * excess, side * own
        for _ in range(min(MAX_SET, n_bins - 1)):
            top, chosen = -1.0, 0
            for code in range(n_bins):
                taken = False
                for member in range(MAX_SET):
                    taken |= packed >> 8 * member & 0xFF == code
                with_d, with_c = d + sign * sums[code, 0], c + sign * sums[code, 1]
                found = newton_gain(with_d, with_c, terms[0], terms[1], terms[2])
                if found > top and not taken:
                    top, chosen = found, code
            d, c = d + sign * sums[chosen, 0], c + sign * sums[chosen, 1]
            e, o = e + sign * sums[chosen, 2], o + sign * sums[chosen, 3]
            packed = (packed << 8 | chosen) & EMPTY_SET
            found = backed_gain(d, c, e, o, terms) * worth
            if found > best:
                best, test = found, AMONG + side << KIND_SHIFT | packed
            worth *= SET_PENALTY
    if categorical:
        return best, test

    first, last = 0, n_bins - 1
    while first < last and sums[first, 1] == 0:
        first += 1
    while first < last and sums[last, 1] == 0:
        last -= 1
    d = c = e = o = 0.0
    for code in range(np.uint64(first), np.uint64(last)):
        d, c, e, o = d + sums[code, 0], c + sums[code, 1], e + sums[code, 2], o + sums[code, 3]
        below = gain_exceeds(best, d, c, terms[0], terms[1], terms[2])
        above = gain_exceeds(best, descent - d, curvature - c, terms[0], terms[1], terms[2])
        if not below | above or sums[code, 1] == 0:
            continue
        following = np.int64(code) + 1
        while sums[following, 1] == 0:
            following += 1
        middle: Any = (np.int64(code) + following - 1) // 2
        found = backed_gain(d, c, e, o, terms) * (allowed & 1)
        if found > best:
            best, test = found, AT_MOST << KIND_SHIFT | middle
        found = backed_gain(descent - d, curvature - c, excess - e, own - o, terms) * (allowed >> 1)
        if found > best:
            best, test = found, ABOVE << KIND_SHIFT | middle
    return best, test


@kernel
def count_new_columns(tests: np.ndarray, skipped: int, is_new: np.ndarray) -> int:
    n_new = 0
    for slot in range(len(tests)):
        counts = slot != skipped and is_new[tests[slot] >> COLUMN_SHIFT]
        for other in range(slot):
            if other != skipped and tests[other] >> COLUMN_SHIFT == tests[slot] >> COLUMN_SHIFT:
                counts = False
        n_new += counts
    return n_new


@kernel
def refine_rule(
    space: RefinementSpace,
    loss: Loss,
    scratch: RefinementScratch,
    label: int,
    room: int,  # new columns that it may test
    tests: np.ndarray,  # in and out: int64 (most conditions,)
    length: int,
    bits: np.ndarray,  # out: the rule's rows
) -> tuple[int, float]:
    """Move, drop and add tests for as long as the rule's worth rises; return its length and worth.

    The worth is 0 unless the real rows that it matches back it, as `backed_gain` says.
    """
    codes, facts, favour, open_columns, y, real, worths, ridge, shares, least, _, _ = space
    odds, mass, wanted, w, is_squared = loss
    flags, rows, by_row, sums, moved = scratch
    all_descent, all_curvature, usual = 0.0, 1e-9, shares[label]
    own_odds, own_wanted = odds[label], wanted[label]
    for row in range(len(w)):
        first, second = of_row(own_odds[row] / mass[row], own_wanted[row], w[row], is_squared)
        hit = real[row] * (is_squared | (y[row] == label))
        by_row[row, 0], by_row[row, 1] = first, second
        by_row[row, 2], by_row[row, 3] = hit - usual * real[row], hit
        all_descent, all_curvature = all_descent + first, all_curvature + second
    terms = all_descent, all_curvature, ridge, least
    worth, slot, idle, turns, matched = 0.0, length, 0, 0, 0
    while True:  # each slot in turn; the one after the last stands for a further test
        cover(codes, tests[:length], slot, flags, bits)
        if slot == length and idle > length:
            return length, worth
        inside = rows[: list_rows(bits, w, rows)]
        n_real, descent, curvature, excess, own = 0, 0.0, 0.0, 0.0, 0.0
        for row in inside:
            descent, curvature = descent + by_row[row, 0], curvature + by_row[row, 1]
            excess, own = excess + by_row[row, 2], own + by_row[row, 3]
            n_real += real[row] > 0
        n_new, liking = count_new_columns(tests[:length], slot, space.is_new), 1.0
        for other in range(length):
            if other != slot:
                liking = max(liking, favour[tests[other] >> COLUMN_SHIFT])
        adding, discount = slot == length, space.novelty**n_new
        without = backed_gain(descent, curvature, excess, own, terms) * liking
        without *= worths[length - 1 + adding] * discount
        if adding:
            worth, matched = without, n_real
        idle, turns = idle + 1, turns + 1
        if not adding and length > 1 and (n_real == matched or without >= max(worth, 1e-12)):
            length -= 1  # it excludes no real row, or is not worth reading
            tests[slot], slot, idle = tests[length], length, 0
            continue

        best, found_test = worth * (1 + 1e-3), -1
        moved[0] = 0 if adding else tests[slot] >> COLUMN_SHIFT
        columns = open_columns if adding else moved
        for position in range(len(columns) * (turns <= MAX_TURNS) * (slot < len(tests))):
            if position % AT_ONCE == 0:
                sum_by_bin(codes, columns[position : position + AT_ONCE], inside, by_row, sums)
            column, by_bin, taken = columns[position], sums[position % AT_ONCE], False
            for other in range(length):
                taken |= other != slot and tests[other] >> COLUMN_SHIFT == column
            is_new = space.is_new[column] and not taken
            n_bins, categorical, rises_for = (
                facts[column, 0],
                facts[column, 1] > 0,
                facts[column, 2],
            )
            if not (taken and adding and categorical) and n_new + is_new <= room:
                allowed = 3 if rises_for == NO_DIRECTION else 2 if rises_for == label else 1
                factor = max(liking, favour[column]) * worths[length + adding] * discount
                factor *= space.novelty if is_new else 1.0
                whole, to_beat = (descent, curvature, excess, own), best / factor * TIE + 1e-12
                found, test = best_test(by_bin, n_bins, categorical, allowed, terms, whole, to_beat)
                if test >= 0 and (adding or column << COLUMN_SHIFT | test != tests[slot]):
                    best, found_test = found * factor, column << COLUMN_SHIFT | test
            clear_bins(by_bin, n_bins)
        if found_test >= 0:
            tests[slot], length = found_test, length + adding
            slot, idle = length, 0
        else:
            slot = (slot + 1) % (length + 1)


@kernel
def repeats(
    bits: np.ndarray, labels: np.ndarray, new: int, real: np.ndarray, n_classes: int
) -> bool:
    """Whether an earlier rule says the same of the real rows (with two classes, also by its
    opposite). The ridge would otherwise reward sharing one rule's points between two."""
    for rule in range(new):
        if labels[rule] != labels[new] and n_classes > 2:
            continue
        differs = False
        for word in range(bits.shape[1]):
            rest = bits[rule, word] ^ bits[new, word]
            rest = rest if labels[rule] == labels[new] else ~rest
            while rest and not differs:
                differs = real[64 * word + lowest_bit(rest)] > 0
                rest &= rest - ONE
        if not differs:
            return True
    return False
