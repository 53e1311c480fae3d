"""A second try where no single test pays, as in XOR: searching within halves of the table."""

from collections.abc import Callable, Iterator

import numpy as np

from orangecontrib.rules.learners.cn2plus import kernels
from orangecontrib.rules.learners.cn2plus.beam import Beam
from orangecontrib.rules.learners.cn2plus.layout import BinnedRule
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.search.binned import Binned, make_test
from orangecontrib.rules.search.layout import ABOVE, AMONG, AT_MOST, MAX_SET

MAX_WORK = 1 << 26  # cells times columns, since each column starts searches of its own


def look_ahead(
    problem: Problem, w: np.ndarray, head: int, shares: np.ndarray, pause: Callable[[], None]
) -> BinnedRule | None:
    """The rule whose evidence most exceeds its whole cost, of those that begin with a half."""
    binned, options = problem.binned, problem.options
    if options.max_length < 2 or options.parent_alpha < 1:
        return None
    if binned.codes.size * binned.n_columns > MAX_WORK:
        return None
    beam, best, most = Beam(problem.space, 1, 1), None, 0.0
    for half in _halves(binned, w):
        rest = beam.search(problem.goal, w * binned.cover([half]), head, shares, pause)
        if rest is not None and problem.allows(tests := (half, *rest.tests), head):
            counts = problem.counts(tests, w)
            evidence = kernels.evidence(counts[head], counts.sum(), shares[1, head])
            if (surplus := evidence - problem.cost(tests)) > most:
                best, most = BinnedRule(tests, head), surplus
    return best


def _halves(binned: Binned, w: np.ndarray) -> Iterator[int]:
    """Both sides of each number's median, and each of a few categories."""
    for column, n_bins in enumerate(binned.n_bins.tolist()):
        if binned.categorical[column] and n_bins <= MAX_SET:
            yield from (make_test(column, AMONG, code) for code in range(n_bins))
        elif not binned.categorical[column] and n_bins > 1:
            below = np.bincount(binned.codes[column], w, n_bins)[:n_bins].cumsum()
            median = int(np.abs(below[:-1] - below[-1] / 2).argmin())
            yield from (make_test(column, kind, median) for kind in (AT_MOST, ABOVE))
