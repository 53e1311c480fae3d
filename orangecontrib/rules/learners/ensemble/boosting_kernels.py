"""The bookkeeping of a round of boosting, without the GIL."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.learners.ensemble.layout import BACKED, LEAD, LEADER, MASS, ROWS
from orangecontrib.rules.search.layout import CHILD, LABEL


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
def summarise(
    tree: np.ndarray,
    counts: np.ndarray,  # (nodes, classes) that end at each node; become those that pass through it
    balance: np.ndarray,  # (classes,)
    summary: np.ndarray,  # out: (nodes, 5), as `boosting.Member` describes it and the next two
    cells: np.ndarray,  # out: int64 (enough,)
    amounts: np.ndarray,  # out: (enough,)
) -> int:
    """Returns the number of cells."""
    n_classes, n_cells = len(balance), 0
    for node in range(len(tree) - 1, -1, -1):
        child, leader, lead, mass, rows, most = tree[node, CHILD], 0, 0.0, 0.0, 0.0, 0.0
        for label in range(n_classes):
            count = counts[node, label]
            if child:
                count += counts[child, label] + counts[child + 1, label]
                counts[node, label] = count
            else:
                cells[n_cells], amounts[n_cells] = node * n_classes + label, count
                n_cells += count > 0
            weight = count * balance[label]
            leader = label if weight > lead else leader
            lead, mass = max(lead, weight), mass + weight
            most, rows = max(most, count), rows + count
        summary[node, LEADER], summary[node, LEAD], summary[node, MASS] = leader, lead, mass
        summary[node, ROWS] = rows
        summary[node, BACKED] = counts[node, tree[node, LABEL]] == most > 0
    return n_cells


@kernel
def add_votes(
    starts: np.ndarray,  # int64 (nodes + 1,): each node's span in `labels` and `votes`
    labels: np.ndarray,  # int64
    votes: np.ndarray,
    reached: np.ndarray,  # int32 (rows,)
    totals: np.ndarray,  # in and out: (rows, classes)
) -> None:
    for row in range(len(reached)):
        node = np.uint32(reached[row])
        for cell in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            totals[row, np.uint64(labels[cell])] += votes[cell]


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
    counts: np.ndarray,  # scratch: (classes + 1, 256) zeros
    scores: np.ndarray,  # out: (columns,), the best of any threshold or category for any class
) -> None:
    masses, total = counts[-1], 0.0
    for size in sizes:
        total += size
    for column in range(len(codes)):
        for row in range(len(y)):
            counts[np.uint32(y[row]), codes[column, row]] += w[row]
            masses[codes[column, row]] += w[row]
        is_alone, best = categorical[column], 0.0
        for label in range(1 if len(sizes) == 2 else len(sizes)):  # two mirror each other
            share, own, rows = sizes[label] / total, 0.0, 0.0
            spread = share * (1 - share) / total
            for code in range(np.uint64(n_bins[column])):
                if is_alone:
                    own = rows = 0.0
                own, rows = own + counts[label, code], rows + masses[code]
                # One row more in the variance, or a lone row of a rare class would stand out.
                variance = rows * (total - rows) * spread + 1
                if (own - rows * share) ** 2 > best * variance:
                    best = (own - rows * share) ** 2 / variance
        scores[column] = best
        for label in range(len(counts)):
            for code in range(np.uint64(n_bins[column])):
                counts[label, code] = 0
