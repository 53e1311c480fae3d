"""Kernels of the matcher. A set of rows is a run of uint64 words, with row 0 in the lowest bit."""

import numpy as np

from orangecontrib.rules.core.jit import kernel, lowest_bit
from orangecontrib.rules.core.strip_kernels import and_strip, prefetch

ONE = np.uint64(1)
FEW_CUTS = 16  # of a column: comparing a value with each is faster than a search
BATCH = 128  # rules whose strips fit the first cache
AHEAD = 4  # rules by which scores are fetched before they are added


@kernel
def cut_columns(
    values: np.ndarray,  # float64 (rows, any columns)
    columns: np.ndarray,  # int64 (used,), positions in `values`
    starts: np.ndarray,  # int64 (used + 1,), each column's span in `cuts`
    cuts: np.ndarray,  # float64; a column's first stands for unknowns, and the others rise
    tile: np.ndarray,  # scratch: float64 (used, 64)
    bins: np.ndarray,  # scratch: uint64 (64,)
    reached: np.ndarray,  # out: uint64 (cuts, words), zeros at first
) -> None:
    """For each cut, the rows whose value is at least that. All rows reach a column's first."""
    for word in range(reached.shape[1]):
        n_rows = min(64, len(values) - 64 * word)
        for row in range(n_rows):
            for slot in range(len(columns)):
                tile[slot, row] = values[np.uint64(64 * word + row), np.uint64(columns[slot])]
        for slot in range(len(columns)):
            start, left = starts[slot], starts[slot + 1] - starts[slot]
            reached[start, word] = ~np.uint64(0) >> np.uint64(64 - n_rows)
            if left <= FEW_CUTS:
                for cut in range(start + 1, start + left):
                    met, low = np.uint64(0), cuts[cut]
                    for row in range(n_rows):
                        met |= np.uint64(tile[slot, row] >= low) << np.uint64(row)
                    reached[cut, word] = met
                continue
            # Binary searches in step: they have no branches, and do not wait for each other.
            for row in range(n_rows):
                bins[row] = start
            while left > 1:
                half = np.uint64(left >> 1)
                for row in range(n_rows):
                    bins[row] += half * np.uint64(tile[slot, row] >= cuts[bins[row] + half])
                left -= left >> 1
            for row in range(n_rows):
                reached[bins[row], word] |= ONE << np.uint64(row)
    for slot in range(len(columns)):
        for cut in range(starts[slot + 1] - 1, starts[slot], -1):
            for word in range(reached.shape[1]):
                reached[np.uint64(cut - 1), word] |= reached[np.uint64(cut), word]


@kernel
def meet_conditions(
    reached: np.ndarray,  # as in `cut_columns`
    starts: np.ndarray,  # int64 (conditions + 1,), each condition's span in `flips`
    flips: np.ndarray,  # uint64: the cuts at which a condition begins or ceases to be met
    n_rows: int,
    bits: np.ndarray,  # out: uint64 (conditions + 1, words); the last has all rows
) -> None:
    for word in range(bits.shape[1]):
        bits[-1, word] = ~np.uint64(0) >> np.uint64(max(64 * (word + 1) - n_rows, 0))
    for condition in range(len(bits) - 1):
        for word in range(bits.shape[1]):
            bits[condition, word] = 0
        for position in range(starts[condition], starts[condition + 1]):
            cut = flips[position]
            for word in range(bits.shape[1]):
                bits[condition, word] ^= reached[cut, word]


@kernel
def conjoin(
    term_bits: np.ndarray,  # uint64 (terms, words)
    starts: np.ndarray,  # int64 (rules + 1,)
    members: np.ndarray,  # int32
    rows: np.ndarray,  # uint64 (words,), the rows that may match
    width: int,  # `strip_width(words)`
    bits: np.ndarray,  # out: uint64 (rules, words)
) -> None:
    for rule in range(len(bits)):
        start, stop = starts[rule], starts[rule + 1]
        for first in range(0, len(rows), width):
            word = min(first, len(rows) - width)
            and_strip(
                term_bits, members, start, stop, rows, word, width, bits, rule * len(rows) + word
            )


@kernel
def claim_rows(
    bits: np.ndarray,
    order: np.ndarray,
    taken: np.ndarray,  # scratch: uint64 (words,), zeros at first
    claimed: np.ndarray,  # int64 (rows,)
) -> None:
    """Set `claimed` to the first rule in `order` that matches, if one does."""
    for rule in order:
        for word in range(len(taken)):
            fresh = bits[rule, word] & ~taken[word]
            taken[word] |= fresh
            while fresh:
                claimed[64 * word + lowest_bit(fresh)] = rule
                fresh &= fresh - ONE


@kernel
def add_scores(
    term_bits: np.ndarray,  # this and the next four are as in `conjoin`
    starts: np.ndarray,
    members: np.ndarray,
    rows: np.ndarray,
    width: int,
    scores: np.ndarray,  # float64 (at least rules, classes)
    totals: np.ndarray,  # float64 (rows, classes)
    strips: np.ndarray,  # scratch: uint64 (BATCH, width)
    hits: np.ndarray,  # scratch: int64 (BATCH + AHEAD, 2), a rule and its strip's filled words
    found: np.ndarray,  # out: uint64 (words,), zeros at first; the rows that match a rule
) -> None:
    """Add each rule's `scores` to the `totals` of the rows that it matches, in the rules' order."""
    n_rules, n_classes = len(starts) - 1, scores.shape[1]
    for first in range(0, len(rows), width):
        overlap = max(first + width - len(rows), 0)
        for batch in range(0, n_rules, BATCH):
            # Apart from the adding, whose branches cannot be predicted and would stall the loads.
            n_hits = 0
            for rule in range(batch, min(batch + BATCH, n_rules)):
                start, stop = starts[np.uint64(rule)], starts[np.uint64(rule + 1)]
                word, place = first - overlap, n_hits * width
                filled = and_strip(
                    term_bits, members, start, stop, rows, word, width, strips, place
                )
                hits[np.uint64(n_hits), 0], hits[np.uint64(n_hits), 1] = rule, filled >> overlap
                n_hits += filled >> overlap != 0
            for hit in range(n_hits):
                for column in range(0, n_classes + 7, 8):
                    prefetch(scores, hits[hit + AHEAD, 0] * n_classes + column)
                own, filled = np.uint64(hits[hit, 0]), hits[hit, 1]
                while filled:
                    offset = lowest_bit(filled)
                    filled &= filled - 1
                    rest = strips[hit, np.uint64(overlap + offset)]
                    found[np.uint64(first + offset)] |= rest
                    while rest:
                        row = np.uint64(64 * (first + offset) + lowest_bit(rest))
                        for column in range(n_classes):
                            totals[row, column] += scores[own, column]
                        rest &= rest - ONE


@kernel
def count_classes(bits: np.ndarray, y: np.ndarray, w: np.ndarray, counts: np.ndarray) -> None:
    """Add the weight `w` of each matched row to `counts` (rules, classes); `y` is int64."""
    for rule in range(len(bits)):
        for word in range(bits.shape[1]):
            rest = bits[rule, word]
            while rest:
                row = 64 * word + lowest_bit(rest)
                counts[rule, y[row]] += w[row]
                rest &= rest - ONE


@kernel
def settle(totals: np.ndarray, softmax: bool, tie: float, winners: np.ndarray) -> None:
    """Turn `totals` (rows, classes) into probabilities, in place, and name each row's winner."""
    n_classes = totals.shape[1]
    for row in range(len(totals)):
        best, mass = -np.inf, 0.0
        for column in range(n_classes):
            best = max(best, totals[row, column])
        floor = best - tie if softmax else best * (1 - tie)
        for column in range(n_classes - 1, -1, -1):
            value = totals[row, column]
            if value >= floor:
                winners[row] = column
                value = 1.0
            else:
                value = np.exp(value - best) if softmax else value / best
            totals[row, column] = value
            mass += value
        for column in range(n_classes):
            totals[row, column] /= mass
