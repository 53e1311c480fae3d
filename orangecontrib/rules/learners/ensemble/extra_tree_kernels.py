"""Kernels for extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

No tree is kept: the rows to predict are split along with the training rows. Those stay in the
order of their classes, so that a class is summed in one run.
"""

from typing import Any

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.learners.ensemble.layout import ExtraTreeRows, ExtraTreeScratch
from orangecontrib.rules.search.layout import MISSING

HALF, ONE = np.uint64(32), np.uint64(1)


@kernel
def draw(state: np.ndarray, limit: Any) -> Any:
    """A whole number below `limit`, by xorshift. `state` is one uint64 other than 0."""
    word = state[0] ^ state[0] << np.uint64(13)
    word ^= word >> np.uint64(7)
    state[0] = word ^ word << np.uint64(17)
    return np.int64((state[0] >> HALF) * np.uint64(limit) >> HALF)


@kernel
def goes_left(code: Any, split: tuple[int, int, int]) -> bool:
    """A split takes the codes from its first number to its second, and its third."""
    return (np.uint64(code - split[0]) <= np.uint64(split[1] - split[0])) | (code == split[2])


@kernel
def partition(
    values: np.ndarray, rows: np.ndarray, split: tuple[int, int, int], spare: np.ndarray
) -> Any:
    """Move the rows that go left to the front, keeping the order on each side; count them."""
    n_left = n_right = np.uint64(0)
    for position in range(len(rows)):
        row = rows[position]
        is_left = np.uint64(goes_left(values[row], split))
        rows[n_left] = spare[n_right] = row
        n_left, n_right = n_left + is_left, n_right + ONE - is_left
    for position in range(n_right):
        rows[n_left + position] = spare[position]
    return np.int64(n_left)


@kernel
def random_split(
    values: np.ndarray, rows: np.ndarray, categorical: bool, state: np.ndarray
) -> tuple[int, int, int]:
    """One between two random rows that differ. Negative if none do."""
    first: Any = np.int64(values[rows[draw(state, len(rows))]])
    second = first
    start = draw(state, len(rows))
    for position in range(start, start + len(rows)):
        second = np.int64(values[rows[position - len(rows) * (position >= len(rows))]])
        if second != first:
            break
    if second == first:
        return -1, -1, -1
    if categorical:
        return first, first, -1
    if max(first, second) == MISSING:
        return MISSING, MISSING, -1
    high = min(first, second) + draw(state, abs(first - second))
    return 0, high, (MISSING + 1) * draw(state, np.int64(2)) - 1


@kernel
def sample_classes(data: ExtraTreeRows, rows: np.ndarray, scratch: ExtraTreeScratch) -> int:
    """Note the classes of `rows` with their weights, and evenly spaced rows of each, which stand
    for the others. Returns the number of classes."""
    y, w, n_classes, start, size = data.y, data.w, 0, 0, 0
    while start < len(rows):
        label, end, total, sampled = y[rows[start]], start, 0.0, 0.0
        while end < len(rows) and y[rows[np.uint64(end)]] == label:
            total, end = total + w[rows[np.uint64(end)]], end + 1
        first, stride = size, 1
        if end - start > data.n_sampled:
            stride = (end - start - 1) // data.n_sampled + 1
            start += draw(scratch.state, stride)
        while start < end:
            row = scratch.sample[np.uint64(size)] = rows[np.uint64(start)]
            scratch.weights[np.uint64(size)] = w[row]
            start, size, sampled = start + stride, size + 1, sampled + w[row]
        for position in range(first, size * (stride > 1)):
            scratch.weights[position] *= total / sampled
        scratch.labels[n_classes], scratch.totals[n_classes] = label, total
        scratch.starts[n_classes + 1], n_classes, start = size, n_classes + 1, end
    return n_classes


@kernel
def best_random_split(
    data: ExtraTreeRows, n_classes: int, scratch: ExtraTreeScratch
) -> tuple[int, tuple[int, int, int]]:
    """The column, or -1, and the split with the least Gini impurity among a few random ones."""
    columns, state, starts, weights = (
        scratch.columns,
        scratch.state,
        scratch.starts,
        scratch.weights,
    )
    rows = scratch.sample[: starts[n_classes]]
    best, column, chosen, n_found = 0.0, -1, (0, 0, 0), 0
    for turn in range(len(columns)):
        other = turn + draw(state, len(columns) - turn)
        columns[turn], columns[other] = columns[other], columns[turn]
        values = data.codes[columns[turn]]
        split = random_split(values, rows, data.categorical[columns[turn]], state)
        if split[0] < 0:
            continue
        inside = outside = inside_squares = outside_squares = 1e-30
        for place in range(n_classes):
            left = 0.0
            for i in range(np.uint64(starts[place]), np.uint64(starts[place + 1])):
                left += weights[i] * goes_left(values[rows[i]], split)
            rest = max(scratch.totals[place] - left, 0.0)
            inside, inside_squares = inside + left, inside_squares + left * left
            outside, outside_squares = outside + rest, outside_squares + rest * rest
        purity = inside_squares / max(inside, 1e-9) + outside_squares / max(outside, 1e-9)
        if purity > best * (1 + 1e-9):
            best, column, chosen = purity, columns[turn], split
        n_found += 1
        if n_found == data.n_tried:
            break
    return column, chosen


@kernel
def add_tree_votes(
    data: ExtraTreeRows,
    asked: np.ndarray,  # uint8 (columns, rows), of which `scratch.queries` are to be predicted
    scratch: ExtraTreeScratch,
    votes: np.ndarray,  # in and out: (those rows, classes); gets each one's leaf's shares
) -> None:
    stack, spare, n_waiting = scratch.stack, scratch.sample, 1
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, len(data.y), 0, len(scratch.queries)
    for position in range(len(data.y)):
        scratch.rows[position] = data.by_class[position]
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        rows, queries = scratch.rows[node[0] : node[1]], scratch.queries[node[2] : node[3]]
        if not len(queries):
            continue
        n_classes, column, split = sample_classes(data, rows, scratch), -1, (0, 0, 0)
        if n_classes > 1 and n_waiting < len(stack) - 1:
            column, split = best_random_split(data, n_classes, scratch)
        if column < 0:
            total = 0.0
            for place in range(n_classes):
                total += scratch.totals[place]
            for place in range(n_classes):
                label, share = scratch.labels[place], scratch.totals[place] / total
                for row in queries:
                    votes[row, label] += share
            continue
        right = stack[n_waiting + 1]
        right[1], right[3] = node[1], node[3]
        node[1] = right[0] = node[0] + partition(data.codes[column], rows, split, spare)
        node[3] = right[2] = node[2] + partition(asked[column], queries, split, spare)
        n_waiting += 2
