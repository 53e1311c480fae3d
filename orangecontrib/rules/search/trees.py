"""C4.5 trees (Quinlan, 1993) with two-way splits, on binned columns.

A tree is an int64 array (nodes, FIELDS) with parents before their children. Rows that pass a
node's TEST go to its CHILD, the others to the node after that; a leaf's CHILD is 0. MASK starts
four words with a bit for each code that passes.
"""

from statistics import NormalDist

import numpy as np

from orangecontrib.rules.search.binned import KIND_SHIFT, MISSING, Binned

CHILD, TEST, PARENT, LABEL, MASK = range(5)
FIELDS = MASK + 4
MAX_DEPTH = 40
SHARES_OF_A_ROW = 8  # a row with an unknown value is shared among branches in eighths
PREFERENCE = 1.25  # how much more a preferred column's gain counts


class TreeGrower:
    """Grows trees on samples of at most `sample_size` rows. Threads may share one."""

    def __init__(
        self, binned: Binned, sample_size: int, min_leaf: float, confidence: float
    ) -> None:
        self.binned, self.confidence = binned, confidence
        self.unit = SHARES_OF_A_ROW if binned.codes.max(initial=0) == MISSING else 1
        self.least = max(round(min_leaf * self.unit), 1)
        self.favour = np.where(binned.preferred, PREFERENCE, 1.0)
        amounts = np.arange(max(sample_size * self.unit + 2, 256), dtype=float)
        self.xlogx = amounts * np.log2(np.maximum(amounts, 1))
        self.max_nodes = 2 * min(sample_size * self.unit // self.least, 2 * binned.n_rows) + 1
        self.z = NormalDist().inv_cdf(1 - confidence) if confidence else 0.0

    def grow(self, sample: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`sample` has `unit` for each time that a row was drawn; both arrays are int64."""
        from orangecontrib.rules.search import tree_kernels

        data = self.binned
        tree = np.empty((self.max_nodes, FIELDS), dtype=np.int64)
        errors = np.empty((self.max_nodes, 2))
        size = tree_kernels.grow(
            *(data.codes, data.categorical, self.favour, data.y, data.n_classes, columns),
            *(sample, self.unit, self.least, MAX_DEPTH, self.xlogx),
            *(tree, errors),
        )
        if self.confidence:
            size = tree_kernels.prune(tree[:size], errors, self.confidence, self.z)
        return tree[:size].copy()


def route(tree: np.ndarray, codes: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
    """Int32 (rows,): the leaf of each row, or the node whose column it does not know."""
    from orangecontrib.rules.search import tree_kernels

    span = range(codes.shape[1])[rows]
    reached = np.empty(len(span), dtype=np.int32)
    tree_kernels.route(tree, codes, span.start, reached)
    return reached


def path(tree: np.ndarray, node: int) -> list[int]:
    """The tests that lead to a node, from the root on."""
    tests = []
    while node:
        parent = tree.item(node, PARENT)
        failed = node != tree.item(parent, CHILD)  # each kind of test is followed by its opposite
        tests.append(tree.item(parent, TEST) + (failed << KIND_SHIFT))
        node = parent
    return tests[::-1]
