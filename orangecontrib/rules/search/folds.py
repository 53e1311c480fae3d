"""Stratified folds of weighted rows."""

import numpy as np


def deal_folds(y: np.ndarray, w: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Float64 (folds, rows): the weight that each fold holds out.

    A row that stands for several is dealt out as that many, as its copies would be.
    """
    order = rng.permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    copies = np.clip(np.rint(w[order]), 1, 1e12).astype(np.int64)
    first = np.cumsum(copies) - copies
    turns = (np.arange(n_folds)[:, None] - first) % n_folds
    held = np.empty((n_folds, len(y)))
    held[:, order] = (copies // n_folds + (turns < copies % n_folds)) * (w[order] / copies)
    return held
