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
