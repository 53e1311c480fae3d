"""Kernels of CN2+: scoring every refinement of a rule, for the beam search and for pruning."""

import math
from typing import Any

import numpy as np

from orangecontrib.rules.core.jit import kernel, lowest_bit
from orangecontrib.rules.learners.cn2plus.layout import (
    ANY,
    BLOCK_BINS,
    ENTROPY,
    GAIN,
    LAPLACE,
    M_ESTIMATE,
    MAX_OPTIONS,
    WRACC,
    Goal,
    Space,
)
from orangecontrib.rules.search.binned import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN_SHIFT,
    KIND_SHIFT,
    KNOWN,
    MISSING,
    NOT_AMONG,
    UNKNOWN,
)

TINY = 1e-10  # scores and weights this close are equal
EMPTY_SET = 0xFFFFFFFF
SET_COST = 0.5  # of each further category, as a share of the test's cost
ONE = np.uint64(1)
index = np.uint64  # an unsigned index is not checked for being negative


@kernel
def passes(test: int, code: int) -> bool:
    kind, first = test >> KIND_SHIFT & 0xFF, test & 0xFF
    if kind < AMONG:
        return (code != MISSING) & ((code > first) == (kind == ABOVE))
    if kind >= UNKNOWN:
        return (code == MISSING) == (kind == UNKNOWN)
    listed = (code == first) | (code == test >> 8 & 0xFF)
    listed |= (code == test >> 16 & 0xFF) | (code == test >> 24 & 0xFF)
    return (code != MISSING) & (listed == (kind == AMONG))


@kernel
def cost_share(test: int) -> float:
    """What a test costs, as a multiple of its column's cost."""
    if not AMONG <= test >> KIND_SHIFT & 0xFF <= NOT_AMONG:
        return 1.0
    further = (test >> 8 & 0xFF != MISSING) + (test >> 16 & 0xFF != MISSING)
    return 1.0 + SET_COST * (further + (test >> 24 & 0xFF != MISSING))


@kernel
def evidence(hits: float, total: float, chance: float) -> float:
    """The log-likelihood ratio of one class against the rest; -1 unless it beats `chance`."""
    if hits <= total * chance + TINY:
        return -1.0
    ratio, others = hits * math.log(hits / (total * chance)), total - hits
    return ratio + others * math.log(others / (total * (1 - chance))) if others > TINY else ratio


@kernel
def beats(score: float, total: float, node: Any) -> bool:
    """Of equal scores the wider rule wins, and then the one found first."""
    return score > node.score + TINY or (score >= node.score - TINY and total > node.total + TINY)


@kernel
def score_terms(goal: Goal, shares: np.ndarray, head: int) -> tuple[float, float, float, float]:
    """(b, c, d, e), with which a score is (hits + b * total + c) / (d * total + e).

    For entropy that is only an upper bound. `shares` has the classes' and then the whole weight.
    """
    if goal.measure == M_ESTIMATE:
        return 0.0, goal.m * shares[head], 1.0, goal.m
    if goal.measure == LAPLACE:
        return 0.0, 1.0, 1.0, len(shares) - 1.0 if goal.free_head else 2.0
    if goal.measure == WRACC:
        return -shares[head], 0.0, 0.0, shares[-1]
    if goal.measure == ENTROPY:
        return -1.0, 0.0, 0.5, 0.0
    return -0.5, 0.0, 0.0, 0.5


@kernel
def list_tests(
    hits: np.ndarray,  # float64: by bin from `start` on, the weight of the rule's class
    totals: np.ndarray,  # float64: and of all classes
    start: int,
    n_bins: int,
    max_set: int,  # negative for a numeric column
    tests: np.ndarray,  # out: int64 (MAX_OPTIONS,), without the column
    sums: np.ndarray,  # out: float64 (2, MAX_OPTIONS), the hits and total of each test
) -> int:
    n, last, known_hits, known, n_filled = 0, 0, 0.0, 0.0, 0
    for code in range(n_bins):
        p, t = hits[index(start + code)], totals[index(start + code)]
        if t > 0:
            if max_set < 0 and n_filled:  # a cut lies midway between the bins that have rows
                tests[index(n)] = AT_MOST << KIND_SHIFT | (last + code - 1) >> 1
                sums[0, index(n)], sums[1, index(n)] = known_hits, known
                n += 1
            elif max_set >= 0 and code < MISSING - 1:  # the last bin pools rare categories
                tests[n] = AMONG << KIND_SHIFT | EMPTY_SET << 8 & EMPTY_SET | code
                sums[0, n], sums[1, n] = p, t
                n += 1
            last, known_hits, known, n_filled = code, known_hits + p, known + t, n_filled + 1
    singles = n
    if max_set < 0 or (max_set > 0 and n_filled > 2):
        for option in range(singles):
            tests[index(n)] = tests[option] + (1 << KIND_SHIFT)  # ABOVE or NOT_AMONG
            sums[0, index(n)] = known_hits - sums[0, option]
            sums[1, index(n)] = known - sums[1, option]
            n += 1
    for side in range(2):  # sets of the purest categories, then all but the least pure
        members, set_hits, set_total = EMPTY_SET, 0.0, 0.0
        largest = min(max_set, (singles - side) // 2)
        for size in range(largest if largest > 1 else 0):
            chosen, most = 0, -np.inf
            for option in range(singles):
                purity = (1 - 2 * side) * (sums[0, option] - sums[1, option] * known_hits / known)
                purity /= sums[1, option] + 2
                if purity > most and not passes(AMONG << KIND_SHIFT | members, tests[option] & 255):
                    chosen, most = option, purity
            members = members << 8 & EMPTY_SET | tests[chosen] & 0xFF
            set_hits, set_total = set_hits + sums[0, chosen], set_total + sums[1, chosen]
            if size:
                tests[n] = (AMONG + side) << KIND_SHIFT | members
                sums[0, n] = known_hits - set_hits if side else set_hits
                sums[1, n] = known - set_total if side else set_total
                n += 1
    if known > 0 and totals[start + n_bins] > 0:
        tests[n], sums[0, n] = UNKNOWN << KIND_SHIFT, hits[start + n_bins]
        sums[1, n] = totals[start + n_bins]
        tests[n + 1], sums[0, n + 1], sums[1, n + 1] = KNOWN << KIND_SHIFT, known_hits, known
        n += 2
    return n


@kernel
def enter(beam: np.ndarray, node: Any) -> None:
    """Put `node` in its place in the beam, unless it is there with its tests in another order."""
    place = len(beam)
    for slot in range(len(beam) - 1, -1, -1):
        other = beam[slot]
        gap = abs(other.total - node.total) + abs(other.hits - node.hits)
        if other.key == node.key and gap < TINY:
            return
        if beats(node.score, node.total, other):
            place = slot
    for slot in range(len(beam) - 1, place, -1):
        beam[slot] = beam[slot - 1]
    if place < len(beam):
        beam[place] = node


@kernel
def refine(
    space: Space,  # with the parent's `n_rows` rows, labels and weights
    goal: Goal,
    n_rows: int,
    parent: Any,
    slot: int,
    shares: np.ndarray,  # float64 (2, classes + 1): among the rows searched, and by chance
    beam: np.ndarray,  # in and out: NODE, best first; gets each column's best test of each kind
    best: np.ndarray,  # in and out: NODE (2,), the best rule that passes the tests, and a spare
) -> None:
    by_row, starts, counts, costs = space.by_row, space.starts, space.counts, space.costs
    rows, labels, weights = space.rows, space.labels, space.weights
    any_head = parent.head == ANY or (goal.free_head > 0)
    n_labels = len(counts) - 1 if any_head else 2
    tests, sums = np.empty(MAX_OPTIONS, np.int64), np.empty((2, MAX_OPTIONS))
    mass, whole, totals, node = np.zeros(n_labels), 0.0, counts[-1], best[1]
    for i in range(n_rows):
        mass[labels[i]] += weights[i]
        whole += weights[i]
    floor = parent.score + 2 * TINY if goal.climbing and parent.length else -1e30
    first = 0
    while first < len(costs):
        stop, origin = first, starts[first]
        while stop < len(costs) and starts[stop + 1] - origin <= BLOCK_BINS:
            stop += 1
        used = starts[stop] - origin
        for label in range(len(counts)):
            if label < n_labels or label == len(counts) - 1:
                for code in range(used):
                    counts[label, code] = 0.0
        for i in range(n_rows):
            row, own, weight = rows[i], labels[i], weights[i]
            for at in range(index(first), index(stop)):
                counts[own, index(starts[at] - origin + by_row[row, at])] += weight
        for label in range(n_labels):
            for code in range(used):
                totals[code] += counts[label, code]

        for label in range(0 if any_head else 1, n_labels):
            if mass[label] <= 0:
                continue
            head, hits = label if any_head else parent.head, counts[label]
            b, c, d, e = score_terms(goal, shares[0], head)
            for column in range(first, stop):
                start, n_bins = starts[column] - origin, starts[column + 1] - starts[column] - 1
                # To reach the bar, a test must cover bins whose hits - slope * total add up.
                bar = max(min(beam[-1].score, best[0].score), floor) - TINY
                slope, run, high, low, rising = bar * d - b, 0.0, 0.0, 0.0, 0.0
                for at in range(index(start), index(start + n_bins)):
                    margin = hits[at] - slope * totals[at]
                    run += margin
                    high, low, rising = max(high, run), min(low, run), rising + max(margin, 0.0)
                reach = rising if space.categorical[column] else max(high, run - low)
                reach = max(reach, hits[start + n_bins] - slope * totals[start + n_bins])
                if reach < bar * e - c + goal.charge * (parent.cost + costs[column]):
                    continue

                max_set = int(goal.max_set) if space.categorical[column] else -1
                n_tests = list_tests(hits, totals, start, n_bins, max_set, tests, sums)
                rises_for, node.score = space.rises_for[column], -np.inf
                for option in range(n_tests):
                    test, p, t = tests[option], sums[0, option], sums[1, option]
                    kind = test >> KIND_SHIFT
                    if node.score > -np.inf and kind != node.test >> KIND_SHIFT & 0xFF:
                        enter(beam, node)
                        node.score = -np.inf
                    cost = parent.cost + costs[column] * cost_share(test)
                    score = (p + b * t + c - goal.charge * cost) / (d * t + e)
                    if score < bar or score < min(node.score, best[0].score) - TINY:
                        continue
                    if p < TINY or t < goal.min_coverage - TINY or t > whole - TINY:
                        continue
                    if rises_for >= 0 and kind < AMONG and (kind == ABOVE) != (rises_for == head):
                        continue
                    if goal.measure == ENTROPY:
                        if goal.free_head:
                            score = purity_of(counts, start, n_bins, test, p, t)
                        elif 2 * p > t:
                            score = evidence(p, t, 0.5) / (t * math.log(2)) - 1
                        else:
                            score = 2 * (p / t - 1)
                        score -= 2 * goal.charge * cost / t
                    if score < bar or (
                        goal.parent_evidence > 0
                        and evidence(p, t, mass[label] / whole) < goal.parent_evidence
                    ):
                        continue
                    test |= column << COLUMN_SHIFT
                    needed = max(goal.default_evidence, goal.evidence_per_cost * cost)
                    if (
                        beats(score, t, best[0])
                        and p > goal.min_precision * t + TINY
                        and (goal.measure == GAIN or evidence(p, t, shares[1, head]) >= needed)
                    ):
                        describe(best[0], parent, slot, test, head, score, p, t, cost)
                    if beats(score, t, node):
                        describe(node, parent, slot, test, head, score, p, t, cost)
                if node.score > -np.inf:
                    enter(beam, node)
        first = stop


@kernel
def purity_of(
    counts: np.ndarray, start: int, n_bins: int, test: int, hits: float, total: float
) -> float:
    """Minus the entropy of the classes that pass `test`; -inf if one has more than `hits`."""
    purity = 0.0
    if hits < total - TINY:
        for label in range(len(counts) - 1):
            weight = counts[label, start + n_bins] * passes(test, MISSING + 0 * test)
            for code in range(n_bins):
                weight += counts[label, index(start + code)] * passes(test, code)
            if weight > hits + TINY:
                return -np.inf
            if weight > TINY:
                purity += weight / total * math.log2(weight / total)
    return purity


@kernel
def describe(
    node: Any,
    parent: Any,
    slot: int,
    test: int,
    head: int,
    score: float,
    hits: float,
    total: float,
    cost: float,
) -> None:
    node.score, node.hits, node.total, node.cost = score, hits, total, cost
    node.head, node.test, node.parent, node.length = head, test, slot, parent.length + 1
    node.key = parent.key + ((test >> KIND_SHIFT) + (head << 24) + 1) ** 3  # whatever the order


@kernel
def expand(
    space: Space,
    goal: Goal,
    w: np.ndarray,  # float64 (rows,)
    shares: np.ndarray,
    beams: np.ndarray,  # in and out: NODE (lengths, width)
    covers: np.ndarray,  # in and out: uint64 (2, width, words), by the parity of a node's length
    best: np.ndarray,
    length: int,
    first: int,
    stop: int,
) -> None:
    """Refine the candidates `beams[length, first:stop]` into `beams[length + 1]`."""
    codes, y, rows, labels, weights = space.codes, space.y, space.rows, space.labels, space.weights
    for slot in range(first, stop):
        node = beams[length, slot]
        if node.score == -np.inf:
            return
        if length:  # skip it if not even keeping all its hits and nothing else would win
            b, c, d, e = score_terms(goal, shares[0], node.head)
            ideal = (node.hits * (1 + b) + c - goal.charge * node.cost) / (d * node.hits + e)
            if node.hits > node.total - TINY or not beats(ideal, node.hits, best[0]):
                continue
        n, test, column = 0, node.test, node.test >> COLUMN_SHIFT
        for word in range(covers.shape[2]):
            bits, kept = covers[(length + 1) % 2, node.parent, word], np.uint64(0)
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - ONE
                rows[index(n)] = 64 * word + bit
                met = passes(test, np.int64(codes[column, index(64 * word + bit)])) | (length == 0)
                kept |= np.uint64(met) << np.uint64(bit)
                n += met
            covers[length % 2, slot, word] = kept
        any_head = node.head == ANY or (goal.free_head > 0)
        for i in range(n):
            labels[i], weights[i] = y[rows[i]] if any_head else y[rows[i]] == node.head, w[rows[i]]
        refine(space, goal, n, node, slot, shares, beams[length + 1], best)


@kernel
def count_misses(codes: np.ndarray, test: int, step: int, misses: np.ndarray) -> None:
    """Add `step` to `misses` (int8) for each row that fails `test`."""
    column, low = codes[test >> COLUMN_SHIFT], np.uint8(0)
    kind, span, change = test >> KIND_SHIFT & 0xFF, np.uint8(test & 0xFF), np.int8(step)
    if kind == ABOVE:
        low, span = np.uint8(span + 1), np.uint8(MISSING - 2 - span)
    if kind < AMONG:  # in bytes, so that many rows are compared at once
        for row in range(len(misses)):
            misses[row] += change * (np.uint8(column[row] - low) > span)
    else:
        for row in range(len(misses)):
            misses[row] += change * (not passes(test, np.int64(column[row])))


@kernel
def gather_stakes(
    space: Space,
    w: np.ndarray,  # float64 (rows,)
    head: int,
    reaching: np.ndarray,  # int64: the rows that the rule may decide
    otherwise: np.ndarray,  # int8 (rows,): 1 if a row is got right without the rule, else 0
    misses: np.ndarray,  # int8 (rows,): how many of the rule's tests each row fails
    test: int,  # one of those tests, or -1
) -> tuple[int, float, float]:
    """Fill `space` with the rows that the rule less `test` would win (label 1) or lose (0).

    Returns their number, and the weight won less that lost without the test and with it.
    """
    y, rows, labels, weights = space.y, space.rows, space.labels, space.weights
    column, near = space.codes[max(test, 0) >> COLUMN_SHIFT], 0
    for row in reaching:
        rows[index(near)] = row
        near += misses[index(row)] <= (test >= 0)
    n, without, current = 0, 0.0, 0.0
    for i in range(near):
        at = rows[i]
        if misses[at] == 0 or not passes(test, np.int64(column[at])):
            gain = w[at] * (np.int64(y[at] == head) - otherwise[at])
            without, current = without + gain, current + gain * (misses[at] == 0)
            rows[n], labels[n], weights[n] = at, gain > 0, abs(gain)
            n += gain != 0
    return n, without, current
