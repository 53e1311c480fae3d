"""Kernels that follow the paths of grown trees; `trees.py` has their layout."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.search.binned import AMONG, COLUMN_SHIFT, KIND_SHIFT, MISSING, UNKNOWN
from orangecontrib.rules.search.trees import CHILD, MASK, PARENT, TEST

FLIP = 1 << KIND_SHIFT


@kernel
def route(
    tree: np.ndarray,
    codes: np.ndarray,
    first: int,
    moving: np.ndarray,  # scratch: uint32, for so many rows a level at a time that loads overlap
    reached: np.ndarray,  # out: int32, the last node of each row from `first` on
) -> None:
    n_rows = len(reached)
    for start in range(0, n_rows, len(moving)):
        n_moving = min(len(moving), n_rows - start)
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
