"""A decision list of rules that change a class's share, whether or not it becomes the majority.

Rules are judged by the log-likelihood of the classes, a proper score, rather than by accuracy.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from orangecontrib.rules.learners import risk_kernels as kernels
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import COLUMN_SHIFT

type Tests = tuple[int, ...]
type Draft = tuple[Tests, int]  # with its class

# Nats that a condition must gain for each nat that it takes to name it: the first on its column,
# and any other.
SIGNIFICANT, LENIENT = 0.85, 0.25
NOTABLE = 0.01  # and the share of the classes' entropy that it must explain, to be worth reading
RARE = 0.15
OUTSIDE = 0.5  # how much it counts that the remaining rows get purer too


def has_rare_class(binned: Binned) -> bool:
    """Whether all but the commonest class are so rare that accuracy says little."""
    sizes = binned.class_weights().tolist()
    return bool(max(sizes) > (1 - RARE) * sum(sizes))


def log_likelihood(counts: list[float], sizes: list[float]) -> float:
    """Of class counts under the shares of `sizes`."""
    total = sum(sizes)
    return sum([count * math.log(size / total) for count, size in zip(counts, sizes) if count])


def leave_one_out(
    binned: Binned, tests: Tests, head: int, w: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `counts` and the `gains` that the kernel of this name describes."""
    counts, gains = np.zeros((len(tests) + 1, binned.n_classes)), np.empty(len(tests))
    rows, misses = (binned.codes, binned.y, w), np.zeros(len(w), dtype=np.int8)
    kernels.leave_one_out(np.array(tests, np.int64), head, rows, misses, counts, gains)
    return counts, gains


def split_gains(insides: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """For class counts (parts, classes), the log-likelihood ratio of splitting each off `whole`."""
    gains = np.empty(len(insides))
    kernels.split_gains(np.ascontiguousarray(insides), whole, gains)
    return gains


def counts_by_bin(binned: Binned, column: int) -> np.ndarray:
    """Class weights (bins + 1, classes) of all rows; the last bin is of unknown values."""
    n_bins = int(binned.n_bins[column])
    cells = np.minimum(binned.codes[column], n_bins) * np.int64(binned.n_classes) + binned.y
    return np.bincount(cells, binned.w, (n_bins + 1) * binned.n_classes).reshape(n_bins + 1, -1)


class RiskList:
    """`costs` has the nats that it takes to name a test of each column."""

    def __init__(
        self, binned: Binned, costs: np.ndarray, least: float, lenient: bool = True
    ) -> None:
        self._known_share = LENIENT if lenient else SIGNIFICANT
        self.binned, self.costs, self.least = binned, costs, max(least, 1e-6) - 1e-9
        sizes = binned.class_weights().tolist()
        self._notable = -NOTABLE * log_likelihood(sizes, sizes)
        self._trusted: set[int] = set()
        self._alone: dict[int, bool] = {}

    def grow(
        self, w: np.ndarray, propose: Callable[[np.ndarray], Iterable[Draft]], is_first: bool
    ) -> Iterator[Draft]:
        """Rules for the rows that have weight in `w`; each takes its rows away.

        If there `is_first` no rule above them, the first need not be notable, but must convince.
        """
        w = w * (self.binned.w > 0)
        least_price = self._known_share * self.costs.min()
        while np.count_nonzero(sizes := self.binned.class_weights(w)) > 1:
            left = sizes.tolist()
            if -log_likelihood(left, left) < max(least_price, self._notable * (not is_first)):
                return  # not even a perfect split would pay
            pruned = dict(self._pruned(*draft, w, is_first) for draft in dict.fromkeys(propose(w)))
            merits = {
                draft: self._merit(*draft, inside, sizes, is_first)
                for draft, inside in pruned.items()
            }
            best = max(merits, key=merits.__getitem__, default=None)
            if best is None or merits[best] == -np.inf:
                return
            yield best
            self._trusted |= {test >> COLUMN_SHIFT for test in best[0]}
            w[self.binned.cover(best[0])], is_first = 0, False

    def _pruned(
        self, tests: Tests, head: int, w: np.ndarray, is_first: bool
    ) -> tuple[Draft, np.ndarray]:
        """Without the tests that say too little among the rows that pass the others;
        and the class weights of its rows."""
        while True:
            counts, gains = leave_one_out(self.binned, tests, head, w)
            margins = [gain - self._price(t, is_first) for t, gain in zip(tests, gains.tolist())]
            if len(tests) <= 1 or min(margins) >= 0:
                return (tests, head), counts[-1]
            weakest = min(range(len(tests)), key=lambda place: round(margins[place], 9))
            tests = tests[:weakest] + tests[weakest + 1 :]

    def _price(self, test: int, is_first: bool) -> float:
        column = test >> COLUMN_SHIFT
        is_lenient = self._known_share < SIGNIFICANT and (
            column in self._trusted or self._tells_alone(column)
        )
        cost = self.costs.item(column) * (LENIENT if is_lenient else SIGNIFICANT)
        return cost if is_first else max(cost, self._notable)

    def _merit(
        self, tests: Tests, head: int, inside: np.ndarray, sizes: np.ndarray, is_first: bool
    ) -> float:
        counts, left = inside.tolist(), sizes.tolist()
        if counts[head] < self.least or counts[head] * sum(left) <= left[head] * sum(counts):
            return -np.inf
        gain = kernels.split_gain(inside, sizes)
        price = sum(self._price(test, is_first) for test in tests)
        cost = sum(self.costs.item(test >> COLUMN_SHIFT) for test in tests)
        if gain < (SIGNIFICANT * cost if is_first else price):
            return -np.inf
        own = log_likelihood(counts, counts) - log_likelihood(counts, left)
        return round(float(own + OUTSIDE * (gain - own) - price), 9)

    def _tells_alone(self, column: int) -> bool:
        if column not in self._alone:
            self._alone[column] = self._is_significant_alone(column)
        return self._alone[column]

    def _is_significant_alone(self, column: int) -> bool:
        """Whether some threshold or category of a column tells the class among all rows."""
        binned, counts = self.binned, counts_by_bin(self.binned, column)
        inside = counts if binned.categorical[column] else counts.cumsum(axis=0)
        excess = split_gains(inside, counts.sum(axis=0)).max() - (binned.n_classes - 2) / 2
        return bool(excess >= SIGNIFICANT * self.costs[column])
