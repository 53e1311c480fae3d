"""Kernels of 1R, PRISM and RIPPER, and the list of all refinements that a replay shows."""

import math

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.learners.cn2plus.kernels import (
    TINY,
    cost_share,
    count_bins,
    goes_against,
    index,
    list_tests,
    purity_of,
)
from orangecontrib.rules.learners.cn2plus.layout import ANY, COUNTED, Growth, SearchSpace
from orangecontrib.rules.search.condition_kernels import passes
from orangecontrib.rules.search.layout import COLUMN_SHIFT, KIND_SHIFT, NO_TEST, UNKNOWN


@kernel
def take_rows(space: SearchSpace, rows: np.ndarray, w: np.ndarray, head: int) -> int:
    """Put the `rows` with weight into `space`, labelled by class or, given a `head`, 1 and 0."""
    n, y = np.int64(0), space.y
    for place in range(len(rows)):
        row = index(rows[place])
        space.rows[index(n)], space.weights[index(n)] = row, w[row]
        space.labels[index(n)] = y[row] if head == ANY else y[row] == head
        n += w[row] > 0
    return int(n)


@kernel
def keep_passing(space: SearchSpace, n_rows: int, test: int) -> int:
    """Of the `n_rows` rows in `space`, keep those that pass `test`. Returns their number."""
    rows, labels, weights = space.rows, space.labels, space.weights
    n, values = np.int64(0), space.codes[test >> COLUMN_SHIFT]
    for i in range(n_rows):
        row = rows[i]
        rows[index(n)], labels[index(n)], weights[index(n)] = row, labels[i], weights[i]
        n += passes(test, np.int64(values[row]))
    return int(n)


@kernel
def hits_and_total(space: SearchSpace, n_rows: int) -> tuple[float, float]:
    hits, total = 0.0, 0.0
    for i in range(n_rows):
        hits, total = hits + space.weights[i] * space.labels[i], total + space.weights[i]
    return hits, total


@kernel
def best_test(
    space: SearchSpace,
    growth: Growth,
    n_rows: int,  # in `space`; or COUNTED, if `space.counts` has the bins of all columns already
    head: int,
    own: float,
    whole: float,
) -> int:
    """Of equals the one with more hits, and then the one found first."""
    if own < TINY or own > whole - TINY:
        return NO_TEST
    starts, hits, totals = space.starts, space.counts[1], space.counts[-1]
    tests, sums, odds, ceiling = space.tests, space.sums, whole / own, math.log(whole / own)
    found, best, most, first = NO_TEST, 0.0, np.inf if growth.by_gain else 0.0, np.int64(0)
    while first < len(space.costs):
        stop = (
            len(space.costs) if n_rows == COUNTED else count_bins(space, n_rows, np.int64(2), first)
        )
        for column in range(first, stop):
            start, n_bins = starts[column] - starts[first], starts[column + 1] - starts[column] - 1
            max_set = growth.max_set if space.categorical[column] else -1
            for option in range(list_tests(hits, totals, start, n_bins, max_set, tests, sums)):
                p, t = sums[0, option], sums[1, option]
                if growth.by_gain and (
                    p * ceiling < best - TINY or p * (p * odds - t) < (best - TINY) * t
                ):
                    continue  # bounds on the gain, which spare most logarithms
                kind = tests[option] >> KIND_SHIFT
                if p < max(growth.least_hits - TINY, TINY) or t > whole - TINY:
                    continue
                if kind >= UNKNOWN and not growth.tests_unknowns:
                    continue
                score = p * math.log(p * odds / t) if growth.by_gain else p / t
                if (
                    score > best + TINY or (score >= best - TINY and p > most + TINY)
                ) and not goes_against(space.rises_for[column], kind, head):
                    found, best, most = tests[option] | column << COLUMN_SHIFT, score, p
        first = np.int64(stop)
    return found


@kernel
def grow(
    space: SearchSpace,
    growth: Growth,
    rows: np.ndarray,  # int64: those that pass the rule so far
    w: np.ndarray,  # float64 (rows,)
    head: int,
    tests: np.ndarray,  # out: int64, room for further tests
) -> int:
    """Add the best test until the rule is pure, none helps or `tests` is full; their number."""
    n_rows = take_rows(space, rows, w, head)
    for place in range(len(tests)):
        own, whole = hits_and_total(space, n_rows)
        tests[place] = best_test(space, growth, n_rows, head, own, whole)
        if tests[place] == NO_TEST:
            return place
        n_rows = keep_passing(space, n_rows, tests[place])
    return len(tests)


@kernel
def shift_counts(
    space: SearchSpace,  # its `counts` (3, all bins) are of other classes, of `head`, and of both
    w: np.ndarray,
    head: int,
    rows: np.ndarray,  # int64
    tests: np.ndarray,  # int64
    sign: int,
    sizes: np.ndarray,  # in and out: int32 (2, all bins), the number of rows behind the first two
) -> tuple[float, float]:
    """Add those of `rows` that pass `tests` to the histograms of all columns, or take them away.

    Returns the weight that is then in them, of `head` and of all classes.
    """
    by_row, starts, counts = space.by_row, space.starts, space.counts
    for row in rows:
        label, weight = index(space.y[row] == head), sign * w[row]
        for test in tests:
            weight *= passes(test, np.int64(space.codes[test >> COLUMN_SHIFT, row]))
        for column in range(by_row.shape[1] if weight else 0):
            at = index(starts[column] + np.uint16(by_row[row, column] - starts[column]))
            sizes[label, at] += sign
            # Rounding must leave nothing in an empty bin.
            counts[label, at] = counts[label, at] + weight if sizes[label, at] else 0.0
            counts[2, at] = counts[0, at] + counts[1, at]
    own = whole = 0.0
    for code in range(starts[1]):
        own, whole = own + counts[1, code], whole + counts[2, code]
    return own, whole


@kernel
def count_prefixes(
    space: SearchSpace,
    rows: np.ndarray,
    w: np.ndarray,
    head: int,
    tests: np.ndarray,
    sums: np.ndarray,  # out: float64 (tests, 2), the hits and total of the first 1, 2, ... tests
) -> None:
    n_rows = take_rows(space, rows, w, head)
    for place in range(len(tests)):
        n_rows = keep_passing(space, n_rows, tests[place])
        sums[place, 0], sums[place, 1] = hits_and_total(space, n_rows)


@kernel
def hold_out_thirds(
    own: np.ndarray,  # bool (rows,): whether each is of the class sought
    w: np.ndarray,
    order: np.ndarray,  # int64: a permutation of the rows
    held: np.ndarray,  # out: float64 (rows,)
) -> None:
    """Every third case of the class, and of the others. A row that stands for several is shared."""
    own_cases, other_cases = 0.0, 0.0
    for row in order:
        start = own_cases if own[row] else other_cases
        cycles = math.floor((start + w[row]) / 3)
        end = start + w[row] - 3 * cycles
        part = cycles + max(end - 2, 0.0) - max(start - 2, 0.0)
        held[row] = 0.0 if part < TINY else w[row] if part > w[row] - TINY else part
        own_cases, other_cases = (end, other_cases) if own[row] else (own_cases, end)


@kernel
def label_bins(
    counts: np.ndarray,  # float64 (bins + 1, classes); the last bin is of unknown values
    is_numeric: bool,
    least: float,  # rows of its commonest class that an interval needs, unless it is the last
    ranks: np.ndarray,  # int64 (classes,): the classes in the order in which they win ties
    tally: np.ndarray,  # scratch: float64 (classes,)
    labels: np.ndarray,  # out: int64 (bins + 1,), the class that 1R gives each bin
) -> float:
    """Returns the weight of the rows that are right."""
    right, start, last = 0.0, 0, len(counts) - 1
    for code in range(len(counts)):
        for label in range(len(tally)):
            tally[label] = counts[code, label] + (tally[label] if code > start else 0.0)
        leader = ranks[0]
        for label in ranks:
            leader = label if tally[label] > tally[leader] + TINY else leader
        if is_numeric and code < last - 1:
            most = 0.0
            for label in range(len(tally)):
                most = max(most, counts[code + 1, label])
            if tally[leader] < least - TINY or counts[code + 1, leader] > most - TINY:
                continue  # too small yet, or its class is the commonest at the next value too
        for member in range(start, code + 1):
            labels[member] = leader
        right, start = right + tally[leader], code + 1
    return right


@kernel
def list_refinements(
    space: SearchSpace,  # with `n_rows` rows, labelled by class, and their `mass`
    n_rows: int,
    head: int,  # or ANY, for every class
    max_set: int,
    with_entropy: bool,
    first: int,
    names: np.ndarray,  # out: int64 (2, room), each refinement's test and class
    figures: np.ndarray,  # out: float64 (4, room), its hits, total, test's cost and `purity_of`
) -> tuple[int, int]:
    """For a block of columns from `first` on. Returns their number, and the next column."""
    starts, counts, tests, sums, n = space.starts, space.counts, space.tests, space.sums, 0
    stop = count_bins(space, n_rows, len(counts) - 1, first)
    for label in range(len(counts) - 1):
        if space.mass[label] <= 0 or (head != ANY and label != head):
            continue
        for column in range(first, stop):
            start, n_bins = starts[column] - starts[first], starts[column + 1] - starts[column] - 1
            most = max_set if space.categorical[column] else -1
            for option in range(
                list_tests(counts[label], counts[-1], start, n_bins, most, tests, sums)
            ):
                test, p, t = tests[option], sums[0, option], sums[1, option]
                if p < TINY or goes_against(space.rises_for[column], test >> KIND_SHIFT, label):
                    continue
                names[0, n], names[1, n] = test | column << COLUMN_SHIFT, label
                figures[0, n], figures[1, n] = p, t
                figures[2, n] = space.costs[column] * cost_share(test)
                if with_entropy:
                    figures[3, n] = purity_of(counts, space.mass, start, n_bins, test, p, t)
                n += 1
    return n, stop
