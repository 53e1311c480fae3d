"""Kernels that grow, prune and apply C4.5 trees on binned columns.

Weights are whole numbers of small units, so entropies come from a table and sums are exact.
A tree is an int64 array with a row for each node, parents before children; see `trees.py`.
"""

import numpy as np

from orangecontrib.rules.core.jit import kernel, lowest_bit
from orangecontrib.rules.search.binned import (
    AMONG,
    AT_MOST,
    COLUMN_SHIFT,
    KIND_SHIFT,
    MAX_SET,
    MISSING,
    UNKNOWN,
)
from orangecontrib.rules.search.trees import CHILD, LABEL, MASK, PARENT, TEST

ONE = np.uint64(1)
ZERO = np.int64(0)  # a literal 0 would compile the kernels that it is passed to twice
EMPTY_SET = 0xFFFFFFFF
MANY_COLUMNS, MANY_ROWS = 100, 1000
FLIP = 1 << KIND_SHIFT


@kernel
def best_threshold(
    histogram: np.ndarray,  # int32 (256, classes) of one column in one node
    bins: np.ndarray,  # int64: the occupied bins, rising
    n_bins: int,
    sides: np.ndarray,  # int64 (2, classes): known weight by class, then scratch
    n_classes: int,
    least: int,  # weight that each branch needs
    xlogx: np.ndarray,
) -> tuple[float, int, int]:
    """The least weighted entropy of the branches, the left one's weight, and its last bin."""
    total, inner = 0, 0.0
    for label in range(n_classes):
        sides[1, label] = 0
        total += sides[0, label]
    best, best_left, best_code, left = np.inf, 0, 0, 0
    for position in range(n_bins - 1):
        code, inner = np.uint64(bins[position]), 0.0
        for label in range(n_classes):
            moved = histogram[code, label]
            held = sides[1, label] + moved
            sides[1, label] = held
            left += moved
            inner += xlogx[np.uint64(held)] + xlogx[np.uint64(sides[0, label] - held)]
        entropy = xlogx[np.uint64(left)] + xlogx[np.uint64(total - left)] - inner
        if entropy < best and left >= least and total - left >= least:
            best, best_left, best_code = entropy, left, position
    return best, best_left, (bins[best_code] + bins[best_code + 1] - 1) // 2


@kernel
def best_subset(
    histogram: np.ndarray,
    bins: np.ndarray,
    n_bins: int,
    sides: np.ndarray,
    n_classes: int,
    least: int,
    xlogx: np.ndarray,
    charge: float,  # entropy that each further category must save
) -> tuple[float, int, int]:
    """As `best_threshold`, for a set of categories that is grown greedily; packed as in a test."""
    total = 0
    for label in range(n_classes):
        sides[1, label] = 0
        total += sides[0, label]
    best, best_left, packed = np.inf, 0, EMPTY_SET
    for size in range(min(MAX_SET, n_bins // 2)):
        chosen, to_beat = -1, best - charge
        for position in range(size, n_bins):
            left, inner = 0, 0.0
            for label in range(n_classes):
                held = sides[1, label] + histogram[bins[position], label]
                left += held
                inner += xlogx[np.uint64(held)] + xlogx[np.uint64(sides[0, label] - held)]
            entropy = xlogx[np.uint64(left)] + xlogx[np.uint64(total - left)] - inner
            if entropy < to_beat and left >= least and total - left >= least:
                chosen, to_beat, best_left = position, entropy, left
        if chosen < 0:
            break
        code, best = bins[chosen], to_beat
        bins[chosen], bins[size] = bins[size], code
        packed = (packed << 8 | code) & EMPTY_SET
        for label in range(n_classes):
            sides[1, label] += histogram[code, label]
    return best, best_left, packed


@kernel
def grow(
    codes: np.ndarray,  # uint8 (columns, rows)
    categorical: np.ndarray,  # bool (columns,)
    favour: np.ndarray,  # float64 (columns,): multiplies a column's gain
    y: np.ndarray,  # int32 (rows,)
    n_classes: int,
    columns: np.ndarray,  # int64: those that this tree may use
    sample: np.ndarray,  # int64 (rows,): units of weight
    unit: int,  # units in one row
    least: int,
    max_depth: int,
    xlogx: np.ndarray,  # x log2(x), up to the sample's sum
    tree: np.ndarray,  # out: int64 (enough, FIELDS)
    errors: np.ndarray,  # out: float64 (enough, 2): rows at each node, and those of other classes
) -> int:
    """Returns the number of nodes."""
    capacity = len(xlogx)  # a row that is shared among branches takes a unit to each
    rows = np.empty((2, capacity), dtype=np.uint32)
    weights = np.empty((2, capacity), dtype=np.int32)
    labels = np.empty(len(y), dtype=np.uint32)
    histogram = np.zeros((256, n_classes), dtype=np.int32)
    seen = np.zeros(256, dtype=np.uint8)
    seen_words = seen.view(np.uint64)
    bins = np.zeros(256, dtype=np.int64)
    totals = np.zeros(n_classes, dtype=np.int64)
    local = np.zeros(n_classes, dtype=np.int64)
    sides = np.zeros((2, n_classes), dtype=np.int64)
    offers = np.empty((len(columns), 3))  # gain, gain ratio, share of the left branch
    tests = np.empty(len(columns), dtype=np.int64)
    stack = np.empty((max_depth + 2, 4), dtype=np.int64)

    # Among hundreds of columns some split always gains by chance, and with many rows such splits
    # would go on for long. So there, naming the column costs too.
    costly = len(columns) > MANY_COLUMNS and len(y) > MANY_ROWS
    column_cost = unit * np.log2(len(columns)) * costly
    end = 0
    for row in range(len(y)):
        rows[0, end], weights[0, end] = row, sample[row]
        end += sample[row] > 0
    n_nodes, height = 1, 1
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, end, 0
    tree[0, PARENT] = -1
    while height:
        height -= 1
        node, start, end, depth = (
            stack[height, 0],
            stack[height, 1],
            stack[height, 2],
            stack[height, 3],
        )
        size = np.uint64(end - start)
        node_rows, node_weights = rows[0, start:end], weights[0, start:end]
        for label in range(n_classes):
            totals[label] = 0
        for i in range(size):
            totals[y[node_rows[i]]] += node_weights[i]
        total, top, present, entropy = ZERO, ZERO, ZERO, 0.0
        for label in range(n_classes):
            local[label] = present
            if totals[label]:
                present += 1
                total += totals[label]
                entropy -= xlogx[totals[label]]
                top = label if totals[label] > totals[top] else top
        entropy += xlogx[total]
        tree[node, CHILD], tree[node, LABEL] = 0, top
        errors[node, 0], errors[node, 1] = total / unit, (total - totals[top]) / unit
        if present < 2 or total < 2 * least or depth == max_depth or n_nodes + 2 > len(tree):
            continue
        for label in range(n_classes):  # only the classes that are here are counted
            if totals[label]:
                totals[local[label]] = totals[label]
        for i in range(size):
            labels[i] = local[y[node_rows[i]]]

        n_offers, mean_gain = 0, 0.0
        for column in columns:
            values = codes[column]
            for i in range(size):
                code = values[node_rows[i]]
                histogram[code, labels[i]] += node_weights[i]
                seen[code] = 1
            n_bins, has_unknowns = ZERO, seen[MISSING]
            seen[MISSING] = 0
            for word in range(32):
                rest, seen_words[word] = seen_words[word], 0
                while rest:
                    bins[n_bins] = 8 * word + (lowest_bit(rest) >> 3)
                    n_bins += 1
                    rest &= rest - ONE
            known, known_entropy, unknown_entropy = 0, 0.0, 0.0
            for label in range(present):
                sides[0, label] = totals[label] - histogram[MISSING, label]
                known += sides[0, label]
                known_entropy -= xlogx[sides[0, label]]
                unknown_entropy -= xlogx[histogram[MISSING, label]]
                histogram[MISSING, label] = 0
            known_entropy += xlogx[known]
            unknown_entropy += xlogx[total - known]

            gain, left, test, shared = 0.0, 0, 0, total - known
            if n_bins > 1:
                cost = unit * xlogx[n_bins - 1] / (n_bins - 1)  # of naming one among them
                if categorical[column]:
                    after, left, test = best_subset(
                        histogram, bins, n_bins, sides, present, least, xlogx, unit + 2 * cost
                    )
                    test |= AMONG << KIND_SHIFT
                else:
                    after, left, test = best_threshold(
                        histogram, bins, n_bins, sides, present, least, xlogx
                    )
                    test |= AT_MOST << KIND_SHIFT
                gain = known_entropy - after - cost - column_cost
            for position in range(n_bins):
                for label in range(present):
                    histogram[bins[position], label] = 0
            if has_unknowns and min(known, total - known) >= least:
                by_absence = entropy - known_entropy - unknown_entropy - 2 * unit - column_cost
                above = tree[node, PARENT]
                while above >= 0 and tree[above, TEST] >> COLUMN_SHIFT != column:
                    above = tree[above, PARENT]
                if by_absence > gain and above < 0:
                    gain, left, test, shared = by_absence, total - known, UNKNOWN << KIND_SHIFT, 0
            if gain > 1e-7:
                right = total - shared - left
                spread = xlogx[total] - xlogx[left] - xlogx[right] - xlogx[shared]
                gain *= favour[column]
                offers[n_offers, 0], offers[n_offers, 1] = gain, gain / spread
                offers[n_offers, 2] = left / (left + right)
                tests[n_offers] = column << COLUMN_SHIFT | test
                mean_gain += gain
                n_offers += 1
        if n_offers == 0:
            continue
        winner = -1  # C4.5: the best gain ratio among gains of at least the average
        for offer in range(n_offers):
            if offers[offer, 0] * n_offers >= mean_gain * (1 - 1e-9) and (
                winner < 0 or offers[offer, 1] > offers[winner, 1]
            ):
                winner = offer

        test = tests[winner]
        kind = test >> KIND_SHIFT & 0xFF
        tree[node, TEST], tree[node, CHILD] = test, n_nodes
        for word in range(4):
            below = (test & 0xFF) + 1 - 64 * word if kind == AT_MOST else 0
            tree[node, MASK + word] = -1 if below >= 64 else (1 << max(below, 0)) - 1
        for member in range(MAX_SET if kind != AT_MOST else 0):
            code = test >> 8 * member & 0xFF if kind == AMONG else MISSING
            if kind == UNKNOWN or code != MISSING:
                tree[node, MASK + (code >> 6)] |= 1 << (code & 63)

        values, n_left, n_right = codes[test >> COLUMN_SHIFT], 0, 0
        for i in range(size):
            row, weight = node_rows[i], node_weights[i]
            code = values[row]
            to_left = weight * (tree[node, MASK + (code >> 6)] >> (code & 63) & 1)
            if code == MISSING and kind != UNKNOWN:
                to_left = np.int64(weight * offers[winner, 2] + 0.5)
            node_rows[n_left], node_weights[n_left] = row, to_left
            rows[1, n_right], weights[1, n_right] = row, weight - to_left
            n_left += to_left > 0
            n_right += to_left < weight
        for i in range(n_right):
            rows[0, start + n_left + i], weights[0, start + n_left + i] = rows[1, i], weights[1, i]
        for side in range(2):
            tree[n_nodes, PARENT] = node
            stack[height, 0], stack[height, 3] = n_nodes, depth + 1
            stack[height, 1] = start + side * n_left
            stack[height, 2] = start + n_left + side * n_right
            n_nodes += 1
            height += 1
    return n_nodes


@kernel
def prune(tree: np.ndarray, errors: np.ndarray, confidence: float, z: float) -> int:
    """Make a leaf of each node whose pessimistic error is no more than that of its subtree,
    and close the gaps. `z` is the normal quantile of `confidence`. Returns the nodes left."""
    for node in range(len(tree) - 1, -1, -1):
        n, wrong = errors[node, 0], errors[node, 1]
        rate = min((max(wrong, 1.0) + 0.5) / n, 1.0)
        margin = z * np.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
        bound = n * (rate + z * z / (2 * n) + margin) / (1 + z * z / n)
        if wrong < 1:  # the normal approximation fails here
            spotless = n * (1 - confidence ** (1 / n))
            bound = spotless + wrong * (bound - spotless)
        child = tree[node, CHILD]
        if child and errors[child, 1] + errors[child + 1, 1] + 0.1 < bound:
            bound = errors[child, 1] + errors[child + 1, 1]
        else:
            tree[node, CHILD] = 0
        errors[node, 1] = bound
    moved_to = np.zeros(len(tree), dtype=np.int64)
    n_kept = 1
    for node in range(1, len(tree)):
        parent = moved_to[tree[node, PARENT]]
        if parent < 0 or tree[parent, CHILD] == 0:
            moved_to[node] = -1
            continue
        if tree[parent, CHILD] == node:
            tree[parent, CHILD] = n_kept
        for field in range(tree.shape[1]):
            tree[n_kept, field] = tree[node, field]
        tree[n_kept, PARENT], moved_to[node] = parent, n_kept
        n_kept += 1
    return n_kept


@kernel
def route(tree: np.ndarray, codes: np.ndarray, first: int, reached: np.ndarray) -> None:
    """Set `reached` (int32) to the last node of each row from `first` on."""
    n_rows = len(reached)
    moving = np.empty(256, dtype=np.uint32)
    for start in range(0, n_rows, 256):  # many rows a level at a time, so that loads overlap
        n_moving = min(256, n_rows - start)
        for i in range(n_moving):
            moving[i], reached[start + i] = start + i, 0
        while n_moving and tree[0, CHILD]:
            still = np.uint64(0)
            for i in range(n_moving):
                row = moving[i]
                node = np.uint32(reached[row])
                code = codes[np.uint64(tree[node, TEST] >> COLUMN_SHIFT), np.uint64(first + row)]
                passes = tree[node, np.uint64(MASK + (code >> 6))] >> (code & 63) & 1
                if code == MISSING and not passes:
                    continue
                child = np.uint32(tree[node, CHILD] + 1 - passes)
                reached[row], moving[still] = child, row
                still += np.uint64(tree[child, CHILD] != 0)
            n_moving = np.int64(still)


@kernel
def trace_paths(
    forest: np.ndarray,  # trees end to end, with PARENT and CHILD shifted to match
    nodes: np.ndarray,  # int64
    starts: np.ndarray,  # out: int64 (nodes + 1,)
    tests: np.ndarray,  # out: int64 (enough,)
    hashes: np.ndarray,  # out: int64 (nodes,), equal for equal sets of tests
    overlaps: np.ndarray,  # out: bool (nodes,), whether a column has several sets of categories
) -> None:
    """The tests that lead to each node, by column, without those that a later one implies."""
    end = 0
    for index in range(len(nodes)):
        node, start = nodes[index], end
        starts[index], hashes[index], overlaps[index] = start, 0, False
        while forest[node, PARENT] >= 0:
            parent = forest[node, PARENT]
            test = forest[parent, TEST] + (node - forest[parent, CHILD] << KIND_SHIFT)
            node, kind = parent, test >> KIND_SHIFT & 0xFF
            implied = False
            for later in tests[start:end]:
                if (later ^ test) >> COLUMN_SHIFT == 0:
                    later_kind = later >> KIND_SHIFT & 0xFF
                    implied |= kind > UNKNOWN or later_kind == AMONG or kind == later_kind < AMONG
                    overlaps[index] |= not implied and kind >= AMONG
            if implied:
                continue
            position = end  # flipping the kind's last bit puts a lower bound before the upper
            while position > start and tests[position - 1] ^ FLIP > test ^ FLIP:
                tests[position] = tests[position - 1]
                position -= 1
            tests[position] = test
            end += 1
            mixed = (test ^ test >> 29) * 0x2545F4914F6CDD1D
            hashes[index] += (mixed ^ mixed >> 32) * 0x2545F4914F6CDD1D
    starts[len(nodes)] = end


@kernel
def add_votes(votes: np.ndarray, reached: np.ndarray, totals: np.ndarray) -> None:
    """Add the `votes` (nodes, classes) of the node that each row reached to its `totals`."""
    for row in range(len(reached)):
        node = np.uint32(reached[row])
        for label in range(totals.shape[1]):
            totals[row, label] += votes[node, label]
