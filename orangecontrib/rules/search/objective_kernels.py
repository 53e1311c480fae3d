"""The objective under which points are fitted: the log loss or the squared error.

These step one rule at a time, which only the log loss needs; `objective.py` steps all at once.

A set of rows is a run of uint64 words.
"""

import numpy as np

from orangecontrib.rules.core.jit import kernel, lowest_bit
from orangecontrib.rules.search.layout import Loss

ONE = np.uint64(1)
MAX_STEP = 2.0


@kernel
def of_row(fitted: float, wanted: float, weight: float, is_squared: bool) -> tuple[float, float]:
    """The negative gradient and the curvature of one row's loss, in the points of one class."""
    return wanted - weight * fitted, weight * (1.0 if is_squared else fitted * (1 - fitted) + 1e-12)


@kernel
def derivatives(
    bits: np.ndarray,
    label: int,
    loss: Loss,
) -> tuple[float, float]:
    """The negative gradient and the curvature, for points that `label` gets in the rows `bits`."""
    odds, mass, wanted, w, is_squared = loss
    descent = curvature = 0.0
    for word in range(len(bits)):
        rest = bits[word]
        while rest:
            row = np.uint64(64 * word + lowest_bit(rest))
            first, second = of_row(
                odds[label, row] / mass[row], wanted[label, row], w[row], is_squared
            )
            descent, curvature = descent + first, curvature + second
            rest &= rest - ONE
    return descent, curvature


@kernel
def shift(bits: np.ndarray, label: int, points: float, loss: Loss) -> None:
    """Give `label` more points in the rows `bits`."""
    odds, mass = loss.odds, loss.mass
    growth = np.exp(points) - 1
    for word in range(len(bits)):
        rest = bits[word]
        while rest:
            row = np.uint64(64 * word + lowest_bit(rest))
            added = odds[label, row] * growth
            odds[label, row] += added
            mass[row] += added
            rest &= rest - ONE


@kernel
def refit(
    bits: np.ndarray,  # (rules, words); a class's starting points are a rule on all rows
    labels: np.ndarray,  # int64 (rules,)
    points: np.ndarray,  # in and out: (rules,)
    floors: np.ndarray,  # (rules,): the least points
    ridges: np.ndarray,  # (rules,)
    order: np.ndarray,  # int64: the rules to step, one after the other
    loss: Loss,
) -> None:
    for rule in order:
        descent, curvature = derivatives(bits[rule], labels[rule], loss)
        step = (descent - ridges[rule] * points[rule]) / (curvature + ridges[rule])
        step = max(min(step, MAX_STEP), -MAX_STEP, floors[rule] - points[rule])
        if abs(step) > 0.01:
            points[rule] += step
            shift(bits[rule], labels[rule], step, loss)


@kernel
def newton_gain(
    descent: float, curvature: float, all_descent: float, all_curvature: float, ridge: float
) -> float:
    """Twice the fall in loss from new points, if the class's starting points move with them."""
    part = curvature / all_curvature
    net = max(descent - part * all_descent, 0.0)
    return net * net / (curvature * (1 - part) + ridge)


@kernel
def gain_exceeds(
    gain: float,
    descent: float,
    curvature: float,
    all_descent: float,
    all_curvature: float,
    ridge: float,
) -> bool:
    """Whether `newton_gain` does. It neither divides nor branches, so a scan is quick."""
    part = curvature * (1 / all_curvature)
    net = descent - part * all_descent
    return net * abs(net) > gain * (curvature * (1 - part) + ridge)


@kernel
def assess(
    totals: np.ndarray,  # (classes, rows)
    y: np.ndarray,
    w: np.ndarray,
    ceilings: np.ndarray,  # in and out: no other class than a row's own has a higher total
    rivals: np.ndarray,  # in and out: int32, one that had the highest when they were last compared
    changed: np.ndarray,  # int64: the classes whose totals may have risen since the last call
) -> float:
    """The weight of the rows whose own class leads. A tie counts as a draw among the tied.

    Only a row that neither its ceiling nor its rival settles is compared with all classes.
    """
    for label in changed:
        of_class = totals[label]
        for row in range(len(w)):
            is_higher = (of_class[row] > ceilings[row]) & (y[row] != label)
            rivals[row] = label if is_higher else rivals[row]
            ceilings[row] = of_class[row] if is_higher else ceilings[row]
    right = 0.0
    for row in range(len(w)):
        own, tied = totals[y[row], row], 1
        if own <= ceilings[row]:
            if totals[rivals[row], row] > own:
                continue
            ceilings[row] = -np.inf
            for label in range(len(totals)):
                other = totals[label, row] if y[row] != label else -np.inf
                tied += other == own
                if other > ceilings[row]:
                    ceilings[row], rivals[row] = other, label
        right += w[row] / tied * (own >= ceilings[row])
    return right
