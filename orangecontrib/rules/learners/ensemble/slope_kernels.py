"""Kernels that find the range over which a column's slope helps the most."""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.learners.ensemble.histogram_kernels import (
    AT_ONCE,
    clear_bins,
    list_rows,
    sum_by_bin,
)
from orangecontrib.rules.learners.ensemble.layout import SlopeScratch, SlopeSpace
from orangecontrib.rules.search.layout import MISSING, Loss
from orangecontrib.rules.search.objective_kernels import of_row

# The quantiles at which a range's ends are first tried. So are the extremes, unless far out.
QUANTILES = 0.015, 0.08, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92, 0.985
NARROWEST = 0.05  # share of the rows inside a range
FARTHEST_END = 0.5  # beyond the outer quantiles, as a share of the span between them


@kernel
def best_slopes(
    space: SlopeSpace,
    loss: Loss,
    scratch: SlopeScratch,
    label: int,
    bits: np.ndarray,  # the rows in which the slope would count
    columns: np.ndarray,  # int64
    found: np.ndarray,  # out: (columns, 4), as `best_range` gives them
) -> None:
    odds, mass, wanted, w, is_squared = loss
    inside, by_row = scratch.rows[: list_rows(bits, w, scratch.rows)], scratch.by_row
    for row in inside:
        first, second = of_row(odds[label, row] / mass[row], wanted[label, row], w[row], is_squared)
        by_row[row, 0], by_row[row, 1], by_row[row, 2], by_row[row, 3] = first, second, w[row], 0
    for place in range(len(columns)):
        if place % AT_ONCE == 0:
            sum_by_bin(space.codes, columns[place : place + AT_ONCE], inside, by_row, scratch.sums)
        column, sums = columns[place], scratch.sums[place % AT_ONCE]
        edges, n_bins = space.edges[column], space.n_bins[column]
        gain, low, high, mean = best_range(sums, edges, n_bins, space.least, scratch)
        found[place, 0], found[place, 1], found[place, 2], found[place, 3] = gain, low, high, mean
        clear_bins(sums, np.int64(n_bins))


@kernel
def choose_ends(
    sums: np.ndarray, edges: np.ndarray, n_bins: int, least: float, ends: np.ndarray
) -> int:
    """Fill `ends` with rising bins of finite values, and count them."""
    total = 0.0
    for code in range(n_bins):
        total += sums[code, 2] * np.isfinite(edges[code, 0] + edges[code, 1])
    n_ends, quantile, below, first, last = 1, 0, 0.0, -1, -1
    for code in range(n_bins * (total >= 2 * least)):
        if sums[code, 2] > 0 and np.isfinite(edges[code, 0] + edges[code, 1]):
            first, last, below = code if first < 0 else first, code, below + sums[code, 2]
            reached = quantile
            while reached < len(QUANTILES) and below >= min(
                max(QUANTILES[reached] * total, 2.0), total - 1
            ):
                reached += 1
            if reached > quantile:
                ends[n_ends], n_ends, quantile = code, n_ends + 1, reached
    if n_ends < 3:
        return 0
    low, high = edges[ends[1], 0], edges[ends[n_ends - 1], 1]
    reach = FARTHEST_END * (high - low)
    ends[0] = first if edges[first, 0] >= low - reach else ends[1]
    ends[n_ends] = last if edges[last, 1] <= high + reach else ends[n_ends - 1]
    return n_ends + 1


@kernel
def best_range(
    sums: np.ndarray, edges: np.ndarray, n_bins: int, least: float, scratch: SlopeScratch
) -> tuple[float, float, float, float]:
    """For the descent, curvature and weight by bin in `sums`: the greatest gain, negative
    for a falling slope; the ends of its range; and the mean of the values cut off at those."""
    ends, running = scratch.ends, scratch.running
    n_ends = choose_ends(sums, edges, n_bins, least, ends)
    if not n_ends:
        return 0.0, 0.0, 0.0, 0.0
    origin = edges[ends[0], 0]
    span = edges[ends[n_ends - 1], 1] - origin
    g = gx = h = hx = hxx = weight = 0.0
    for code in range(n_bins):  # x runs from 0 to 1, whatever the column's size
        x = (edges[code, 0] / 2 + edges[code, 1] / 2 - origin) / span
        x = min(max(x, 0.0), 1.0) if np.isfinite(x) else 0.0
        g, gx, weight = g + sums[code, 0], gx + sums[code, 0] * x, weight + sums[code, 2]
        h, hx, hxx = h + sums[code, 1], hx + sums[code, 1] * x, hxx + sums[code, 1] * x * x
        at = running[code]
        at[0], at[1], at[2], at[3], at[4], at[5], at[6] = x, g, gx, h, hx, hxx, weight
    best, low, high = 0.0, 0, 0
    for first in range(n_ends):
        for second in range(first + 1, n_ends):
            gain = abs(range_gain(running, ends[first], ends[second], n_bins, least)[0])
            if gain > best * (1 + 1e-9):
                best, low, high = gain, ends[first], ends[second]
    for side in range(2 * (best > 0)):  # then each end may move to any bin
        for code in range(ends[0], ends[n_ends - 1] + 1):
            first, second = (low, code) if side else (code, high)
            gain = abs(range_gain(running, first, second, n_bins, least)[0])
            if gain > best * (1 + 1e-9):
                best, low, high = gain, first, second
    gain, centre = range_gain(running, low, high, n_bins, least)
    x_low, x_high = running[low, 0], running[high, 0]
    return gain, origin + x_low * span, origin + x_high * span, origin + centre * span


@kernel
def range_gain(
    running: np.ndarray, low: int, high: int, n_bins: int, least: float
) -> tuple[float, float]:
    """The signed gain of a slope from one bin to another, and its mean."""
    g, h, weight = running[n_bins - 1, 1], running[n_bins - 1, 3], running[n_bins - 1, 6]
    if high - low < 2 or running[high, 6] - running[low, 6] < max(least, NARROWEST * weight):
        return 0.0, 0.0  # a step says that more simply, or too few rows bear it out
    a, b = running[low], running[high]
    descent = a[0] * a[1] + b[2] - a[2] + b[0] * (g - b[1])
    centre = (a[0] * a[3] + b[4] - a[4] + b[0] * (h - b[3])) / h
    squares = a[0] ** 2 * a[3] + b[5] - a[5] + b[0] ** 2 * (h - b[3]) - h * centre**2
    net = descent - g * centre
    return net * abs(net) / (squares + 1e-9 * h), centre


@kernel
def add_moments(
    codes: np.ndarray,  # uint8 (rows, columns), so that many columns are summed at once
    amounts: np.ndarray,  # float32 (rows,)
    totals: np.ndarray,  # in and out: float32 (columns,), get the amounts where the code is known
    firsts: np.ndarray,  # the same times the code
    seconds: np.ndarray,  # and times its square
) -> None:
    for row in range(len(codes)):
        values, amount = codes[row], amounts[row]
        for column in range(len(values)):
            known = amount if values[column] != MISSING else np.float32(0)
            x = np.float32(values[column])
            totals[column] += known
            firsts[column] += known * x
            seconds[column] += known * x * x
