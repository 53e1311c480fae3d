"""Conditions as cuts of their columns, so that a value is looked up once for all of them."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from Orange.data import Domain

from orangecontrib.rules.core import match_kernels as kernels
from orangecontrib.rules.core.bits import aligned_empty
from orangecontrib.rules.core.conditions import Condition, Op

UNKNOWN = math.nan  # as a cut, it lies below all numbers


class Cuts:
    """A condition is met by the values that reach an odd number of its cuts."""

    def __init__(
        self, conditions: Sequence[Condition | None], slots: Mapping[str, int], domain: Domain
    ) -> None:
        """`slots` numbers the columns. Each must have a MISSING condition. None is never met."""
        codes: dict[str, dict[str, int]] = {}
        own = [() if c is None else _cuts_of(c, domain, codes) for c in conditions]
        lengths = np.fromiter(map(len, own), np.int64, len(own))
        values = np.fromiter(chain.from_iterable(own), float)
        columns = np.array([0 if c is None else slots[c.column] for c in conditions], float)
        # Complex numbers sort by their real part first. An unknown goes half a slot ahead.
        unknown, keys = np.isnan(values), np.empty(len(values), complex)
        keys.real, keys.imag = columns.repeat(lengths) - 0.5 * unknown, np.where(unknown, 0, values)
        distinct, flips = np.unique(keys, return_inverse=True)
        self._cuts = distinct.imag.copy()
        self._column_starts = distinct.real.searchsorted(np.arange(-0.5, len(slots)))
        self._starts, self._flips = np.append(0, lengths.cumsum()), flips.view(np.uint64)
        self.n_sets = max(len(own), len(distinct))  # of rows, in the largest array of `meet`

    def meet(self, values: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Packed rows (conditions + 1, words), of which the last has all.

        `positions` has each slot's column in `values`.
        """
        n_words = -(-len(values) // 64)
        reached = np.zeros((len(self._cuts), n_words), dtype=np.uint64)
        scratch = np.empty((len(positions), 64)), np.empty(64, dtype=np.uint64)
        kernels.cut_columns(values, positions, self._column_starts, self._cuts, *scratch, reached)
        met = aligned_empty((len(self._starts), n_words), np.uint64)
        kernels.meet_conditions(reached, self._starts, self._flips, len(values), met)
        return met


def _cuts_of(
    condition: Condition, domain: Domain, known: dict[str, dict[str, int]]
) -> tuple[float, ...]:
    """Where the condition begins or ceases to be met, as the value rises.

    `known` keeps the codes of each column's categories from one call to the next.
    """
    op = condition.op
    if op in (Op.IN, Op.NOT_IN):
        if (codes := known.get(condition.column)) is None:
            values = domain[condition.column].values
            codes = known[condition.column] = {value: code for code, value in enumerate(values)}
        listed = [codes[value] for value in condition.value if value in codes]
        ends = set(listed) ^ {code + 1 for code in listed}
        return tuple(ends if op == Op.IN else ends ^ {0} ^ {len(codes)})
    if op == Op.MISSING:
        return UNKNOWN, -math.inf
    if op in (Op.KNOWN, Op.SLOPE):
        return (UNKNOWN,) if op == Op.SLOPE and condition.value.fill is not None else (-math.inf,)
    low, high = condition.interval()
    if not low <= high:  # a comparison with NaN
        return ()
    inside = (low,) if high == math.inf else (low, math.nextafter(high, math.inf))
    return (-math.inf, *inside) if op == Op.NE else inside
