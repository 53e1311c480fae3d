"""The bookkeeping of a round of boosting, without the GIL."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.search.trees import LABEL


@kernel
def draw(
    weights: np.ndarray,  # (rows,), summing to 1
    spacings: np.ndarray,  # (draws + 1,), exponential, so that their sums are uniform and sorted
    unit: int,
    sample: np.ndarray,  # out: int64 (rows,), `unit` for each time that a row is drawn
) -> None:
    span = 0.0
    for spacing in spacings:
        span += spacing
    row, end, point = 0, weights[0] * span, 0.0
    for index in range(len(spacings) - 1):
        point += spacings[index]
        while end <= point and row + 1 < len(weights):
            row += 1
            end += weights[row] * span
        sample[row] += unit


@kernel
def judge(
    tree: np.ndarray,
    reached: np.ndarray,  # int32 (rows,)
    y: np.ndarray,
    w: np.ndarray,  # (rows,): how many rows each stands for
    weights: np.ndarray,  # (rows,): of boosting
    wrong: np.ndarray,  # out: bool (rows,)
    counts: np.ndarray,  # out: (nodes, classes)
) -> float:
    """The tree's weighted error."""
    error = 0.0
    for row in range(len(y)):
        wrong[row] = tree[reached[row], LABEL] != y[row]
        error += weights[row] * wrong[row]
        counts[reached[row], y[row]] += w[row]
    return error


@kernel
def reweight(
    weights: np.ndarray,
    wrong: np.ndarray,
    error: float,
    factor: float,
    w: np.ndarray,
    changed: np.ndarray,
) -> float:
    """Multiply the right rows by `factor` and normalise; return the effective number of rows."""
    scale, squares = 1 / (error + (1 - error) * factor), 0.0
    for row in range(len(weights)):
        changed[row] = weights[row] * (scale if wrong[row] else scale * factor)
        squares += changed[row] ** 2 / max(w[row], 1.0)
    return 1 / squares


@kernel
def best_chi_squares(
    codes: np.ndarray,
    n_bins: np.ndarray,
    categorical: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    sizes: np.ndarray,  # (classes,)
    scores: np.ndarray,  # out: (columns,), the best of any threshold or category for any class
) -> None:
    counts, masses, total = np.zeros((len(sizes), 256)), np.zeros(256), 0.0
    for size in sizes:
        total += size
    for column in range(len(codes)):
        for row in range(len(y)):
            counts[y[row], codes[column, row]] += w[row]
            masses[codes[column, row]] += w[row]
        adding = 0.0 if categorical[column] else 1.0
        for label in range(len(sizes)):
            share, own, rows = sizes[label] / total, 0.0, 0.0
            for code in range(n_bins[column]):
                own, rows = adding * own + counts[label, code], adding * rows + masses[code]
                counts[label, code] = 0
                # One row more in the variance, or a lone row of a rare class would stand out.
                variance = rows * (1 - rows / total) * share * (1 - share) + 1
                scores[column] = max(scores[column], (own - rows * share) ** 2 / variance)
        for code in range(n_bins[column]):
            masses[code] = 0
