"""Choosing the number of rules from the curve of the loss against the teacher."""

import math
from typing import NamedTuple

import numpy as np

from orangecontrib.rules.learners.ensemble.condensing import ScoredRules
from orangecontrib.rules.search.binned import Binned, split_test

FIRST_SIZES = 30  # if none of these beats chance, no larger one will
READING_PENALTY = 0.0175  # nats a row, times the root of the number of conditions
# Shares of it. Where columns outnumber rows, each rule is partly luck, which more average out.
# With many rows and no teacher, small gains are certain.
WIDE, LARGE = 0.5, 0.2
SLOPED = 0.8  # slopes make the curve level off sooner, and the same length then says more
PATIENCE = 4  # sizes without a better one, after which no more are tried
CHANCE_GAIN = 9.0  # the likelihood ratio statistic of the best rule on noise is about this
TEXTBOOK = 5.0  # for numbers, which more rules would always describe a little better


class SizeChoice(NamedTuple):
    """Its methods take the losses, in nats a row, and the conditions, by the number of rules."""

    least: int
    strictness: float
    n_labels: float = math.inf  # cases, where their labels are fitted and so chance gains count

    def best(self, losses: np.ndarray, conditions: np.ndarray) -> int:
        """Thousands of rows with soft targets make the curve smooth, so the choice is steady.

        The penalty shrinks with what there is to explain, so that a rare class is worth as many
        rules as another.
        """
        explained = max(losses[0] - losses.min(), 0.0) / max(losses[0], 1e-12)
        scale = min(losses[0] / np.log(2), 1.0) ** 1.25 * explained**0.3 * self.strictness
        costs = losses + READING_PENALTY * scale * np.sqrt(conditions)
        costs += CHANCE_GAIN / 2 / self.n_labels * conditions
        least = min(self.least, len(losses) - 1)
        return least + int(costs[least:].argmin())

    def is_settled(self, losses: np.ndarray, conditions: np.ndarray) -> bool:
        """Whether the best size lies so far back that no larger one need be tried."""
        return len(losses) > last_tried(self.best(losses, conditions))


def last_tried(best: int) -> int:
    return best + PATIENCE + best // 4


def beats_chance(losses: np.ndarray, stages: list[ScoredRules], data: Binned) -> bool:
    """Without a teacher: whether some size explains more of the labels than naming it takes."""
    n_named = [
        sum(max(len(split_test(test)[2]), 1) for tests in stage.tests for test in tests.tolist())
        + 2 * sum(slope is not None for slope in stage.slopes)
        for stage in stages[: min(len(losses), FIRST_SIZES)]
    ]
    gains = data.w.sum() * (losses[0] - losses[:FIRST_SIZES])
    return bool((gains > np.multiply(n_named, np.log(2 * data.n_bins.sum() + 1))).any())


def without_chance_rules(errors: np.ndarray, n_cases: float) -> int:
    """The size, up to the last of these squared `errors`, past which rules gain as noise would."""
    return int((n_cases * np.log(errors + 1e-7) + CHANCE_GAIN * np.arange(len(errors))).argmin())


def describing_size(errors: np.ndarray) -> int:
    """For a textbook table: the fewest rules that get the most of its rows right."""
    return int(errors.round(9).argmin())
