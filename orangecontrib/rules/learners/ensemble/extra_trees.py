"""Extremely randomised trees, as a smooth part of the teacher."""

import math

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.ensemble.extra_tree_kernels import add_tree_votes
from orangecontrib.rules.learners.ensemble.layout import ExtraTreeRows, ExtraTreeScratch
from orangecontrib.rules.search.binned import Binned

MAX_DEPTH, MAX_SAMPLE = 64, 8192
SAMPLED = 32  # rows of each class in a node, which are enough to choose among random splits


def extra_tree_votes(
    data: Binned,
    columns: np.ndarray,
    codes: np.ndarray,
    n_trees: int,
    rng: np.random.Generator,
    progress: Progress,
    rows: slice = slice(None),
) -> np.ndarray:
    """The probabilities (rows, classes) of `codes[:, rows]`, by trees on `columns` of `data`."""
    data = data.sample(MAX_SAMPLE, keep_total=True)
    n_tried = math.ceil(2 * math.sqrt(len(columns)))
    by_class = np.argsort(data.y, kind="stable")
    asked = np.arange(codes.shape[1], dtype=np.uint32)[rows].copy()
    known = ExtraTreeRows(data.codes, data.categorical, data.y, data.w, by_class, n_tried, SAMPLED)
    scratch = ExtraTreeScratch(
        columns.copy(),
        rng.integers(1, 2**63, 1, dtype=np.uint64),
        np.empty(data.n_rows, dtype=np.uint32),
        asked,
        np.empty((MAX_DEPTH, 4), dtype=np.int64),
        np.empty(max(data.n_rows, len(asked)), dtype=np.uint32),
        np.empty(data.n_rows),
        np.empty(data.n_classes, dtype=np.uint32),
        np.empty(data.n_classes),
        np.zeros(data.n_classes + 1, dtype=np.int64),
    )
    votes = np.zeros((codes.shape[1], data.n_classes))
    for tree in range(n_trees):
        progress(tree / n_trees)
        add_tree_votes(known, codes, scratch, votes)
    return votes[rows] / n_trees
