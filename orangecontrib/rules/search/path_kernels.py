"""Kernels that follow the paths of grown trees; see `layout.py`."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.search.layout import (
    AMONG,
    CHILD,
    COLUMN_SHIFT,
    KIND_SHIFT,
    MASK,
    MISSING,
    PARENT,
    TEST,
    UNKNOWN,
)

FLIP = 1 << KIND_SHIFT


@kernel
def route(
    tree: np.ndarray,
    codes: np.ndarray,
    first: int,
    lists: np.ndarray,  # scratch: uint32 (2, rows in a block); a node deals from one to the other
    spans: np.ndarray,  # scratch: int64 (nodes, 3), each node's list, start and end
    reached: np.ndarray,  # out: int32, the last node of each row from `first` on
) -> None:
    for block in range(0, len(reached), lists.shape[1]):
        size = min(lists.shape[1], len(reached) - block)
        for i in range(size):
            lists[0, i] = block + i
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, 0, size
        for node in range(len(tree)):
            side, start, end, child = (
                spans[node, 0],
                spans[node, 1],
                spans[node, 2],
                tree[node, CHILD],
            )
            rows, dealt = lists[side], lists[1 - side]
            if child == 0:
                for i in range(np.uint64(start), np.uint64(end)):
                    reached[rows[i]] = node
                continue
            values, mask = codes[tree[node, TEST] >> COLUMN_SHIFT, first:], tree[node, MASK:]
            low, high = start, end
            for i in range(np.uint64(start), np.uint64(end)):
                row = rows[i]
                code = values[row]
                passes = mask[np.uint64(code >> 6)] >> (code & 63) & 1
                if code == MISSING and not passes:
                    reached[row] = node
                    continue
                dealt[np.uint64(low)] = dealt[np.uint64(high - 1)] = row
                low, high = low + passes, high + passes - 1
            spans[child, 0], spans[child, 1], spans[child, 2] = 1 - side, start, low
            spans[child + 1, 0], spans[child + 1, 1], spans[child + 1, 2] = 1 - side, high, end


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
def find_depths(forest: np.ndarray, depths: np.ndarray) -> None:
    for node in range(len(forest)):
        depths[node] = 0 if forest[node, PARENT] < 0 else depths[forest[node, PARENT]] + 1


@kernel
def add_depth_weights(
    forest: np.ndarray,
    offsets: np.ndarray,  # int64 (trees + 1,): each tree's span
    depths: np.ndarray,
    in_tree: np.ndarray,  # scratch: (columns,) zeros
    weights: np.ndarray,  # in and out: (columns,), gets 1 / sqrt(depth) of each tree's highest test
) -> None:
    for tree in range(len(offsets) - 1):
        for node in range(offsets[tree], offsets[tree + 1]):
            if forest[node, CHILD]:
                column = forest[node, TEST] >> COLUMN_SHIFT
                in_tree[column] = max(in_tree[column], 1 / np.sqrt(depths[node] + 1.0))
        for node in range(offsets[tree], offsets[tree + 1]):
            if forest[node, CHILD]:
                column = forest[node, TEST] >> COLUMN_SHIFT
                weights[column], in_tree[column] = weights[column] + in_tree[column], 0
