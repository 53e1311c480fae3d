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
    WRACC,
    SearchCriteria,
    SearchSpace,
)
from orangecontrib.rules.search.condition_kernels import count_misses, passes
from orangecontrib.rules.search.layout import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN_SHIFT,
    EMPTY_SET,
    KIND_SHIFT,
    KNOWN,
    MISSING,
    NO_TEST,
    NOT_AMONG,
    UNKNOWN,
)

TINY = 1e-10  # scores and weights this close are equal
SET_COST = 0.5  # of each further category, as a share of the test's cost
BATCH_ROWS, CACHED_CELLS = 128, 1 << 21
ONE = np.uint64(1)
index = np.uint64  # an unsigned index is not checked for being negative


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
def score_terms(
    goal: SearchCriteria, shares: np.ndarray, head: int
) -> tuple[float, float, float, float]:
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
def count_bins(space: SearchSpace, n_rows: int, n_labels: int, first: int) -> int:
    """Fill `space.counts` for as many columns from `first` on as fit; returns the next column."""
    by_row, starts, counts, totals = space.by_row, space.starts, space.counts, space.counts[-1]
    rows, labels, weights = space.rows, space.labels, space.weights
    stop, origin = first, starts[first]
    while stop < len(space.costs) and starts[stop + 1] - origin <= BLOCK_BINS:
        stop += 1
    used = starts[stop] - origin
    for label in range(len(counts)):
        if label < n_labels or label == len(counts) - 1:
            for code in range(used):
                counts[label, code] = 0.0
    shift, low, high = np.uint16(origin), index(first), index(stop)
    for start in range(0, n_rows, BATCH_ROWS):
        batch = range(index(start), index(min(start + BATCH_ROWS, n_rows)))
        if by_row.size > CACHED_CELLS:  # touch the rows first: their waits for memory overlap
            for i in batch:
                space.tests[0] = by_row[rows[i], low] + by_row[rows[i], high - ONE]
        for i in batch:
            row, own, weight = rows[i], labels[i], weights[i]
            for at in range(low, high):
                counts[own, np.uint16(by_row[row, at] - shift)] += weight
    for label in range(n_labels):
        for code in range(used):
            totals[code] += counts[label, code]
    return stop


@kernel
def goes_against(rises_for: int, kind: int, head: int) -> bool:
    """Whether the expert's direction for a column forbids this kind of test for this class."""
    return rises_for >= 0 and kind < AMONG and (kind == ABOVE) != (rises_for == head)


@kernel
def refine(
    space: SearchSpace,  # with the parent's `n_rows` rows, labels and weights
    goal: SearchCriteria,
    n_rows: int,
    parent: Any,
    slot: int,
    shares: np.ndarray,  # float64 (2, classes + 1): among the rows searched, and by chance
    beam: np.ndarray,  # in and out: NODE, best first; gets each column's best test of each kind
    best: np.ndarray,  # in and out: NODE (2,), the best rule that passes the tests, and a spare
) -> None:
    starts, counts, costs = space.starts, space.counts, space.costs
    any_head = parent.head == ANY or (goal.free_head > 0)
    n_labels = len(counts) - 1 if any_head else np.int64(2)
    tests, sums, mass = space.tests, space.sums, space.mass
    whole, totals, node = 0.0, counts[-1], best[1]
    n_present = 0
    floor = parent.score + 2 * TINY if goal.climbing and parent.length else -1e30
    first = np.int64(0)
    while first < len(costs):
        stop, origin = count_bins(space, n_rows, n_labels, first), starts[first]
        for label in range(0 if first else n_labels):  # any one column has all the rows
            weight = 0.0
            for code in range(starts[1]):
                weight += counts[label, code]
            mass[label], whole, n_present = weight, whole + weight, n_present + (weight > 0)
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
                if reach < bar * e - c + goal.penalty * (parent.cost + costs[column]):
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
                    score = (p + b * t + c - goal.penalty * cost) / (d * t + e)
                    if score < bar or score < min(node.score, best[0].score) - TINY:
                        continue
                    if p < TINY or t < goal.min_coverage - TINY or t > whole - TINY:
                        continue
                    if goes_against(rises_for, kind, head):
                        continue
                    if goal.measure == ENTROPY:
                        wider = min(max(option + 1 - 2 * kind, 0), n_tests - 1)
                        more_hits, more = sums[0, wider] - p, sums[1, wider] - t
                        if kind < AMONG and TINY < more < min(more_hits + TINY, whole - t - TINY):
                            continue  # the next cut adds only hits
                        score = 2 * (p / t - 1)
                        if 2 * p > t:
                            score = evidence(p, t, 0.5) / (t * math.log(2)) - 1
                        if goal.free_head and n_present > 2 and p < t - TINY:
                            if score < max(bar, min(node.score, best[0].score) - TINY):
                                continue  # telling the other classes apart only adds entropy
                            score = purity_of(counts, mass, start, n_bins, test, p, t)
                        elif goal.free_head and 2 * p < t:
                            continue
                        score -= 2 * goal.penalty * cost / t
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
                    # The beam is for rules that could still lead to a significant, better one.
                    if (
                        beats(score, t, node)
                        and goal.min_precision * goal.min_coverage < p < t - TINY
                        and (p + b * p + c - goal.penalty * cost) / (d * p + e) >= best[0].score
                        and (needed <= 0 or evidence(p, p, shares[1, head]) >= needed)
                    ):
                        describe(node, parent, slot, test, head, score, p, t, cost)
                if node.score > -np.inf:
                    enter(beam, node)
        first = stop


@kernel
def purity_of(
    counts: np.ndarray,
    mass: np.ndarray,
    start: int,
    n_bins: int,
    test: int,
    hits: float,
    total: float,
) -> float:
    """Minus the entropy of the classes that pass `test`; -inf if one has more than `hits`."""
    purity, kind = 0.0, test >> KIND_SHIFT
    low, high = ((test & 0xFF) + 1, n_bins) if kind == ABOVE else (0, (test & 0xFF) + 1)
    for label in range(len(mass)):
        weight = 0.0
        if mass[label] > 0 and kind < AMONG:
            for at in range(index(start + low), index(start + high)):
                weight += counts[label, at]
        elif mass[label] > 0:
            for code in range(n_bins + 1):
                met = passes(test, code if code < n_bins else MISSING)
                weight += counts[label, index(start + code)] * met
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
def least_cost(costs: np.ndarray) -> float:
    least = np.inf
    for cost in costs:
        least = min(least, cost)
    return least


@kernel
def expand(
    space: SearchSpace,
    goal: SearchCriteria,
    w: np.ndarray,  # float64 (rows,)
    shares: np.ndarray,
    beams: np.ndarray,  # in and out: NODE (lengths, width)
    covers: np.ndarray,  # in and out: uint64 (2, width, words), by the parity of a node's length
    best: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Refine the candidates from `first` to `stop`, counted through the beams level by level.

    The first is the empty rule. Each one's refinements compete for the next level.
    """
    codes, y, rows, labels, weights = space.codes, space.y, space.rows, space.labels, space.weights
    further = least_cost(space.costs)
    for position in range(first, stop):
        length, slot = position // beams.shape[1], position % beams.shape[1]
        node = beams[length, slot]
        if node.score == -np.inf:
            continue
        if length:  # skip it if not even keeping all its hits and nothing else would win
            b, c, d, e = score_terms(goal, shares[0], node.head)
            ideal = (node.hits * (1 + b) + c - goal.penalty * node.cost) / (d * node.hits + e)
            if not beats(ideal, node.hits, best[0]):
                continue
            if ideal - goal.penalty * further / (d * node.hits + e) < best[0].score - 2 * TINY:
                continue
        n, test, column = np.int64(0), node.test, node.test >> COLUMN_SHIFT
        for word in range(covers.shape[2]):
            bits, kept = covers[(length + 1) % 2, node.parent, word], np.uint64(0)
            if not length:
                bits = ~kept >> index(max(64 * (word + 1) - len(w), 0))
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - ONE
                rows[index(n)] = row = index(64 * word + bit)
                met = passes(test, np.int64(codes[column, row])) if length else w[row] > 0
                kept |= np.uint64(met) << np.uint64(bit)
                n += met
            covers[length % 2, slot, word] = kept
        any_head = node.head == ANY or (goal.free_head > 0)
        for i in range(n):
            labels[i], weights[i] = y[rows[i]] if any_head else y[rows[i]] == node.head, w[rows[i]]
        refine(space, goal, n, node, slot, shares, beams[length + 1], best)


@kernel
def revise(
    space: SearchSpace,
    goal: SearchCriteria,  # with the measure GAIN
    tests: np.ndarray,  # in and out: int64, the rule's tests; NO_TEST where one may be added
    fixed: np.ndarray,  # bool (columns,): their tests may be dropped, but not replaced
    slack: float,  # if positive, the share of the gain that a new test may lose; none is dropped
    stakes: np.ndarray,  # float64 (rows,): the weight that the rule wins or loses by covering each
    misses: np.ndarray,  # scratch: int8 (rows,), zeros at first
    nodes: np.ndarray,  # NODE (4,): the rule's class, a beam that nothing enters, and two spares
    shares: np.ndarray,
) -> tuple[float, float]:
    """Put the best test, or none, in the place of each. Returns the rule's gain and cost."""
    codes, near, rows = space.codes, space.near, space.rows
    for test in tests:
        count_misses(codes, test, np.int64(1), misses)
    found, n_near, gain, cost = nodes[2], -1, 0.0, 0.0
    least_penalty = 2 * goal.penalty * least_cost(space.costs)
    for place in range(len(tests) - 1, -1, -1):
        if n_near < 0:
            n_near = 0
            for row in range(len(misses)):
                near[index(n_near)] = row
                n_near += (misses[row] <= 1) & (stakes[row] != 0)
        old, column = tests[place], max(tests[place], 0) >> COLUMN_SHIFT
        n, without, gain, ideal = np.int64(0), 0.0, 0.0, 0.0
        for i in range(n_near):
            at = near[i]
            if misses[at] == 0 or (old >= 0 and not passes(old, np.int64(codes[column, at]))):
                without, gain = without + stakes[at], gain + stakes[at] * (misses[at] == 0)
                rows[n], space.labels[n], space.weights[n] = at, stakes[at] > 0, abs(stakes[at])
                n, ideal = n + 1, ideal + max(stakes[at], 0.0)
        found.test, found.total = old, np.inf
        found.score = gain - 2 * goal.penalty * space.costs[column] * cost_share(old)
        if slack > 0:
            found.score = max(gain - max(slack * gain, 1.5), (without + gain) / 2, 0.0)
        elif old < 0 or without >= found.score - TINY:
            found.test, found.score, gain = NO_TEST, without, without
        if (old < 0 or not fixed[column]) and ideal - least_penalty > found.score:
            refine(space, goal, n, nodes[0], n, shares, nodes[1:2], nodes[2:])
        if found.total < np.inf:
            gain = 2 * found.hits - found.total
        if found.test != old:
            count_misses(codes, old, np.int64(-1), misses)
            count_misses(codes, found.test, np.int64(1), misses)
            tests[place], n_near = found.test, -1
        if found.test >= 0:
            cost += space.costs[found.test >> COLUMN_SHIFT] * cost_share(found.test)
    return gain, cost
