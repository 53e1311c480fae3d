"""Making room for a small rule that lies within broad ones.

The most precise rule decides, and 490 of 500 is more precise than 10 of 10. No single exchange of
rules mends that: the broad rules must give up the small one's region as it comes in.
"""

from functools import reduce

import numpy as np

from orangecontrib.rules.learners.rulesis.generalising import Candidate, Candidates
from orangecontrib.rules.learners.rulesis.selecting import is_clear_gain
from orangecontrib.rules.search.binned import COLUMN_SHIFT, KIND_SHIFT, Binned, lookup_tables

MAX_TRIED = 5  # of the candidates that match the most misjudged rows
MAX_TESTS = 4  # of a rule that is carved out; each gives a piece


def carve(
    pool: Candidates,
    chosen: list[Candidate],
    deciding: np.ndarray,
    data: Binned,
    price: float,
) -> list[Candidate] | None:
    """`chosen` with an overruled candidate cut out of the others, if that clearly pays.

    `deciding` has, for each row, the position in `chosen` of the rule that decides it.
    """
    right = np.array([label for label, _ in chosen])[deciding] == data.y
    for label, tests in _promising(pool, data, right):
        inside = data.cover(tests)
        changes = data.w[inside] * ((data.y[inside] == label).astype(float) - right[inside])
        in_the_way = np.unique(deciding[inside & ~right & (data.y == label)]).tolist()
        carved = [rule for position, rule in enumerate(chosen) if position not in in_the_way]
        for other, kept in (chosen[position] for position in in_the_way):
            for test in tests:
                opposite = test ^ 1 << KIND_SHIFT
                piece = other, tuple(sorted({*kept, opposite}))
                counts = data.class_weights(data.w * data.cover(piece[1]))
                if counts[other] == counts.max() > 0:
                    carved.append(piece)
        carved = list(dict.fromkeys([*carved, (label, tests)]))
        longer = sum(len(rule[1]) for rule in carved) - sum(len(rule[1]) for rule in chosen)
        if not right[data.y == label].any():  # to save a class, repeated conditions are free
            longer = min(longer, len(tests))
        if is_clear_gain(changes, price * longer / 2):
            return carved
    return None


def _promising(pool: Candidates, data: Binned, right: np.ndarray) -> list[Candidate]:
    """The candidates with most rows, less errors, among those whose rows are mostly misjudged."""
    wrong = data.weighted(data.w * ~right)
    most = (2 * wrong.class_weights()).tolist()
    small = [
        c for c, counts in pool.items() if len(c[1]) <= MAX_TESTS and counts[c[0]] <= most[c[0]]
    ]
    distinct = list({test for _, tests in small for test in tests})
    tables, gains = dict(zip(distinct, lookup_tables(distinct))), {}
    for label, tests in small:
        covers = (tables[test].take(wrong.codes[test >> COLUMN_SHIFT]) for test in tests)
        won, counts = wrong.w @ reduce(np.logical_and, covers, wrong.y == label), pool[label, tests]
        if 2 * won >= counts[label] and won > counts.sum() - counts[label]:
            gains[label, tests] = won - counts.sum() + counts[label]
    return sorted(gains, key=gains.__getitem__, reverse=True)[:MAX_TRIED]
