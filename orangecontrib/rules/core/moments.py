"""Means and spreads of a numeric target, which stand where classes have their counts."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

DIGITS = 3  # of the target's standard deviation, to which a model's means and spreads are kept
RANGE_SHARE = 0.9  # of new rows, that a prediction's range should hold
MOST_EXTREME, EXTREME_GAP = 0.05, 5.0


class Tally(NamedTuple):
    """Arrays have an entry for each rule, one for the default, and a last one for all rows."""

    rows: np.ndarray
    moments: np.ndarray  # (entries, 2): the mean and the standard deviation; NaN without rows


def mean_and_spread(y: np.ndarray, w: np.ndarray) -> tuple[float, float]:
    """Exact for a constant, and finite for any finite values."""
    y, w = y[w > 0], w[w > 0]
    if not len(y):
        return math.nan, math.nan
    centre = float(np.median(y / 2)) * 2
    scale = float(np.abs(y / 2 - centre / 2).max()) or 1.0
    z = (y / 2 - centre / 2) / scale
    mean = float(np.average(z, weights=w))
    return centre + 2 * mean * scale, 2 * math.sqrt(np.average((z - mean) ** 2, weights=w)) * scale


def tally(sum_by_rule: Callable[[np.ndarray], np.ndarray], y: np.ndarray, w: np.ndarray) -> Tally:
    """`sum_by_rule` sums an amount for each row over the rows of each rule, and of the default."""
    mean, spread = mean_and_spread(y, w)
    z = np.where(w > 0, (y - mean) / (spread or 1.0), 0.0)
    rows, first, second = (np.append(sum_by_rule(a), a.sum()) for a in (w, w * z, w * z * z))
    first, second = (part / np.where(rows > 0, rows, np.nan) for part in (first, second))
    deviations = np.sqrt(np.maximum(second - first**2, 0))
    return Tally(rows, np.column_stack([mean + spread * first, spread * deviations]))


def shortened(value: float, scale: float, digits: int = DIGITS) -> float:
    """Rounded at the place where `scale` has that many significant digits."""
    if not (0 < scale < math.inf and math.isfinite(value)):
        return float(value)
    return round(float(value), digits - 1 - math.floor(math.log10(scale))) + 0.0


def error_range(
    errors: np.ndarray, w: np.ndarray, n_cases: float, absent: float = 0.0
) -> tuple[float, float]:
    """What to add to a prediction for its range, from the errors on rows that a model did not see.

    These are their quantiles, moved outwards for few cases as in conformal prediction. `absent`
    is the share of rows that were left out as outliers, which no range holds.
    """
    order = errors.argsort()
    shares = (w[order].cumsum() - w[order] / 2) / w.sum()
    tail = max(((1 - RANGE_SHARE / (1 - absent)) / 2 * (n_cases + 1) - 0.5) / n_cases, 0.0)
    low, high = np.interp([tail, 1 - tail], shares, errors[order]).tolist()
    return shortened(low, high - low), shortened(high, high - low)


def extreme_rows(y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Bool: the few rows that are several times as far from the median as all the others.

    A long tail has no such gap, and neither have the rare values of a target that is mostly 0.
    """
    distances = np.where(w > 0, np.abs(y - np.median(y[w > 0])), 0.0) if w.any() else w
    most = int(MOST_EXTREME * np.count_nonzero(w))
    top = -np.sort(np.partition(-distances, most)[: most + 1]) if len(w) else w
    gaps = np.flatnonzero((top[:-1] > EXTREME_GAP * top[1:]) & (top[1:] > 0))
    return distances >= top[gaps[-1]] if len(gaps) else np.zeros(len(w), dtype=bool)


def natural_floor(targets: np.ndarray, lowest_prediction: float) -> float | None:
    """0 for a target that is never negative, if a model or its range could go below that."""
    return 0.0 if lowest_prediction < 0 <= targets.min() else None
