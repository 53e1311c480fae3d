"""Slopes on binned columns: finding them, and writing them with few digits."""

import math
from typing import NamedTuple

import numpy as np
from Orange.data import Variable
from Orange.preprocess.transformation import Normalizer

from orangecontrib.rules.core.conditions import Condition, Op, Slope
from orangecontrib.rules.core.moments import shortened
from orangecontrib.rules.learners.ensemble import slope_kernels as kernels
from orangecontrib.rules.learners.ensemble.layout import (
    RefinementScratch,
    SlopeScratch,
    SlopeSpace,
)
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import NO_DIRECTION, Loss

RANGE_DIGITS = 2
PLAIN_SPANS = 0.5, 1000  # in between, points are given for a step of 1


class BinnedSlope(NamedTuple):
    """Its value is `(clip(x, low, high) - zero) / scale`. A falling one has a negative scale."""

    column: int
    low: float
    high: float
    zero: float
    scale: float

    def values(self, data: Binned, codes: np.ndarray) -> np.ndarray:
        """For the `codes` of its column."""
        n_bins, by_code = data.n_bins.item(self.column), np.zeros(256)
        ends = data.edges[self.column, :n_bins].clip(self.low, self.high) - self.zero
        by_code[:n_bins] = (ends[:, 0] + ends[:, 1]) / (2 * self.scale)
        return by_code.take(codes)

    def condition(self, data: Binned) -> tuple[Condition, float]:
        """As a model holds it, and what its points are to be multiplied by."""
        variable = data.variable(self.column)
        factor = math.prod(step.factor for step in _scalings(variable))
        span, per = (self.high - self.low) / factor, factor
        if not PLAIN_SPANS[0] <= span <= PLAIN_SPANS[1]:
            per *= float(f"1e{math.floor(math.log10(span)) - 1}")
        slope = Slope(self.low, self.high, self.zero, per)
        return Condition(variable.name, Op.SLOPE, slope), per / self.scale


class SlopeFinder:
    def __init__(
        self, data: Binned, codes: np.ndarray, least: float, scratch: RefinementScratch
    ) -> None:
        self.data, self._space = data, SlopeSpace(codes, data.edges, data.n_bins, least)
        n_ends = len(kernels.QUANTILES) + 2
        self._scratch = SlopeScratch(*scratch[1:4], np.empty(n_ends, np.int64), np.empty((256, 7)))
        self._is_open = ~data.categorical & (data.n_bins > 2)
        self._is_open[list(data.cuts)] = False

    def best(
        self, loss: Loss, label: int, bits: np.ndarray, columns: np.ndarray, n_slopes: int
    ) -> list[BinnedSlope]:
        """The best slope on each of the best columns, for the points of `label` in those rows."""
        columns = columns[self._is_open[columns]]
        slopes: list[BinnedSlope] = []
        found = np.empty((len(columns), 4))
        kernels.best_slopes(self._space, loss, self._scratch, label, bits, columns, found)
        for place in np.argsort(-np.abs(found[:, 0]), kind="stable").tolist():
            column, (gain, *points) = columns.item(place), found[place].tolist()
            if not gain or len(slopes) == n_slopes:
                break
            variable, span = self.data.variable(column), points[1] - points[0]
            self._is_open[column] = _measures_amounts(variable)
            low, high, zero = (_short(variable, point, span) for point in points)
            slope = BinnedSlope(column, low, high, zero, math.copysign((high - low) / 2, gain))
            if self._is_open[column] and low < high and self.obeys_direction(slope, label):
                slopes.append(slope)
        return slopes

    def obeys_direction(self, slope: BinnedSlope, label: int) -> bool:
        rises_for = self.data.rises_for.item(slope.column)
        return rises_for == NO_DIRECTION or (slope.scale > 0) == (label == rises_for)


class Trends:
    """A quick way to rank very many columns: by a slope over their bins, under squared error."""

    def __init__(self, codes: np.ndarray, w: np.ndarray) -> None:
        self._rows = np.flatnonzero(w)
        self._codes = codes.T.take(self._rows, axis=0)
        total, wx, wxx = self._moments(w) + 1e-12
        self._means = wx / total
        self._spreads = np.maximum(wxx - wx * self._means, 0) + 1e-3 * total

    def gains(self, descents: np.ndarray) -> np.ndarray:
        g, gx, _ = self._moments(descents)
        return (gx - g * self._means) ** 2 / self._spreads

    def _moments(self, amounts: np.ndarray) -> np.ndarray:
        sums = np.zeros((3, self._codes.shape[1]), dtype=np.float32)
        kernels.add_moments(self._codes, amounts[self._rows].astype(np.float32), *sums)
        return sums


def _measures_amounts(variable: Variable) -> bool:
    """Neither dates, whose step would be a second, nor the codes of categories."""
    source = getattr(variable.compute_value, "variable", None)
    is_plain = variable.is_continuous and not variable.is_time
    return is_plain and (source is None or _measures_amounts(source))


def _scalings(variable: Variable) -> list[Normalizer]:
    """Those that the column has been through, the last first."""
    step = variable.compute_value
    earlier = _scalings(step.variable) if hasattr(step, "variable") else []
    return [step, *earlier] if isinstance(step, Normalizer) and step.factor > 0 else earlier


def _short(variable: Variable, value: float, span: float) -> float:
    """A value nearby that has few digits in the column's original units."""
    steps = _scalings(variable)
    for step in steps:
        value, span = value / step.factor + step.offset, span / step.factor
    value = shortened(value, span, RANGE_DIGITS)
    for step in reversed(steps):
        value = float(step.transform(value))
    return value
