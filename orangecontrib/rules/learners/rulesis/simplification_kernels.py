"""Kernels that loosen an antibody into rules.

A bound is a test, as `search/layout.py` has them, that names one bin at most.
"""

import numpy as np

from orangecontrib.rules.core.jit import kernel
from orangecontrib.rules.learners.rulesis.layout import (
    LANE_SIZE,
    LANES,
    BoundRows,
    BoundSpace,
    Loosening,
    Turns,
)
from orangecontrib.rules.search.condition_kernels import count_misses
from orangecontrib.rules.search.layout import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN_SHIFT,
    EMPTY_SET,
    KIND_SHIFT,
    KNOWN,
    MISSING,
    NO_TEST,
    NOT_AMONG,
    UNKNOWN,
)

TINY = 1e-9
ONE_BIN = EMPTY_SET ^ 0xFF  # fills up a set of one category
MAX_CONDITIONS = 10
FADING = 0.4  # what is left of a row's claim to a rule each time that it gets one
FADED = 0.02
M_ESTIMATES = (4.0, 16.0)  # in turn, for narrower and for broader candidates
index = np.uint64  # an unsigned index is not checked for being negative


@kernel
def merit(own: float, other: float, base: float, m: float) -> float:
    """With m > 0 the m-estimate around precision `base`; with m = 0 FOIL's gain over it."""
    if m > 0:
        return (own + m * base) / (own + other + m)
    return own * np.log((own + TINY) / ((own + other + TINY) * base))


@kernel
def may_beat(own: float, other: float, base: float, m: float, rival: float) -> bool:
    """False only if the `merit` is at most `rival`. It needs no logarithm and no division."""
    if m > 0:
        return own + m * base > rival * (own + other + m)
    usual = (own + other) * base
    return own * (own - usual) * (own + 5 * usual) > rival * (4 * own + 2 * usual) * usual


@kernel
def narrow(bounds: np.ndarray, table: BoundRows) -> int:
    """How many rows meet all `bounds`, of which any may be NO_TEST; `table.rows` lists them."""
    codes, misses, rows = table
    for row in range(len(misses)):
        misses[row] = 0
    for bound in bounds:
        count_misses(codes, bound, np.int64(1), misses)
    n_rows = index(0)
    for row in range(len(misses)):
        rows[n_rows] = row
        n_rows += index(misses[row] == 0)
    return int(np.int64(n_rows))


@kernel
def count_columns(
    codes: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    n_bins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Count LANES `columns` into `cells`; the arrays are those of `BoundSpace`.

    Counting several at once hides the wait for a bin that the row before has just changed.
    """
    for lane in range(LANES):
        start = lane * LANE_SIZE
        for at in range(index(start), index(start + 2 * n_bins[columns[lane]])):
            cells[at] = 0.0
        cells[start + 2 * MISSING] = cells[start + 2 * MISSING + 1] = 0.0
    a, b, c, d = codes[columns[0]], codes[columns[1]], codes[columns[2]], codes[columns[3]]
    for place in range(len(rows)):
        row, label, weight = rows[place], labels[place], weights[place]
        cells[index(label + 2 * a[row])] += weight
        cells[index(label + 2 * b[row] + LANE_SIZE)] += weight
        cells[index(label + 2 * c[row] + 2 * LANE_SIZE)] += weight
        cells[index(label + 2 * d[row] + 3 * LANE_SIZE)] += weight


@kernel
def best_bound(
    n_rows: int,  # of the rule so far, which `table.rows` lists
    table: BoundRows,
    space: BoundSpace,
    box: np.ndarray,  # int64 (2, columns): the least and the greatest code of the antibody
    w: np.ndarray,
    base: float,  # with m = 0, the rule's own precision is taken instead
    m: float,
) -> tuple[int, float]:
    """The best further bound that the whole antibody meets, if any pays; and the rule's errors."""
    n_bins, categorical, foreign, _, cells, labels, weights, columns = space
    codes, rows = table.codes, table.rows[:n_rows]
    all_own = all_other = 0.0
    for place in range(len(rows)):
        labels[place], weights[place] = foreign[rows[place]], w[rows[place]]
        all_own += weights[place] * (1 - labels[place])
        all_other += weights[place] * labels[place]
    errors = all_other / (all_own + all_other)
    if m == 0:
        if errors == 0:
            return NO_TEST, errors
        base = max(1 - errors, 1e-12)
    best, found = merit(all_own, all_other, base, m), NO_TEST
    ceiling = -np.log(base)  # of FOIL's gain, for each row of the class
    n_columns = 0
    for column in range(len(codes)):
        columns[n_columns], first, last = column, box[0, column], box[1, column]
        n_columns += first == last or not (last == MISSING or categorical[column])  # no wildcard
    for place in range(n_columns):
        if place % LANES == 0:
            count_columns(codes, rows, columns[place:], n_bins, labels, weights, cells)
        column, counts = columns[place], space.counts[place % LANES]
        n, first, last, start = (
            n_bins[column],
            box[0, column],
            box[1, column],
            column << COLUMN_SHIFT,
        )
        known_own, known_other = all_own - counts[MISSING, 0], all_other - counts[MISSING, 1]
        if first != MISSING and counts[MISSING, 1] > 0:
            score = merit(known_own, known_other, base, m)
            if score > best + TINY:
                best, found = score, start | KNOWN << KIND_SHIFT
        if first == MISSING or categorical[column]:
            score = merit(counts[first, 0], counts[first, 1], base, m)
            if score > best + TINY:
                best = score
                equal = AMONG << KIND_SHIFT | ONE_BIN | first
                found = start | (UNKNOWN << KIND_SHIFT if first == MISSING else equal)
            for code in range(n if first != MISSING and n > 2 else 0):
                own, other = known_own - counts[code, 0], known_other - counts[code, 1]
                if code != first and may_beat(own, other, base, m, best):
                    score = merit(own, other, base, m)
                    if score > best + TINY:
                        best, found = score, start | NOT_AMONG << KIND_SHIFT | ONE_BIN | code
            continue
        # Shut out bins from either end up to the antibody, while enough of the class is left.
        for step in (1, -1):
            code, edge = (0, first) if step > 0 else (n - 1, last)
            own, other, kept = known_own, known_other, -1
            least = max(best / ceiling if m == 0 else m * (best - base) / (1 - best), TINY)
            while own > least:
                here = counts[index(code), 0]
                # It always pays to shut out a bin that has only other classes.
                if ((here > 0) | (code == edge)) & may_beat(own, other, base, m, best):
                    score = merit(own, other, base, m)
                    if score > best + TINY and other < known_other:
                        best, kept = score, code
                if code == edge:
                    break
                own, other, code = own - here, other - counts[index(code), 1], code + step
            if kept >= 0:  # the cut lies midway between the bins that have rows
                shut = kept - step
                while counts[shut, 0] + counts[shut, 1] == 0:
                    shut -= step
                while 0 < kept < n - 1 and counts[kept, 0] + counts[kept, 1] == 0:
                    kept += step
                cut = (shut + kept - 1) // 2
                above = ABOVE << KIND_SHIFT | min(cut, first - 1)
                found = start | (above if step > 0 else AT_MOST << KIND_SHIFT | max(cut, last))
    return found, errors


@kernel
def check_rule(
    bounds: np.ndarray,  # those that exclude no further row are set to NO_TEST, but not all
    n_rows: int,  # that meet them, as `narrow` leaves them in `table`
    table: BoundRows,
    state: Loosening,
    counts: np.ndarray,  # out: float64 (classes,), zeros at first
) -> int:
    """`n_rows`, or none unless the rule has a bound and its class is the commonest."""
    codes, misses, rows = table
    y, w, n_bounds = state.y, state.w, 0
    for bound in bounds:
        n_bounds += bound != NO_TEST
    n_rows = n_rows if n_bounds else 0
    for row in rows[:n_rows]:
        counts[index(y[row])] += w[row]
    for count in counts:
        if count > counts[state.label]:
            for label in range(len(counts)):
                counts[label] = 0.0
            return 0
    for place in range(len(bounds)):
        if n_bounds > 1 and bounds[place] != NO_TEST:
            count_misses(codes, bounds[place], np.int64(-1), misses)
            if count_matches(misses) == n_rows:
                bounds[place], n_bounds = NO_TEST, n_bounds - 1
            count_misses(codes, bounds[place], np.int64(1), misses)
    return n_rows


@kernel
def count_matches(misses: np.ndarray) -> int:
    n_matches = np.int32(0)
    for row in range(len(misses)):
        n_matches = np.int32(n_matches + (misses[row] == 0))
    return int(n_matches)


@kernel
def neediest(state: Loosening) -> int:
    """The antibody whose rows have the most claims left, or -1 if all rows' have faded."""
    own, starts, claims, w = state.own, state.starts, state.claims, state.w
    found, most, is_open = 0, 0.0, False
    for antibody in range(len(starts) - 1):
        total = 0.0
        for place in range(starts[antibody], starts[antibody + 1]):
            total += claims[own[place]]
            is_open |= claims[own[place]] >= FADED * w[own[place]]
        if total > most + TINY:
            found, most = antibody, total
    return found if is_open else -1


@kernel
def enclose(
    members: np.ndarray, skipped: int, codes: np.ndarray, state: Loosening, counts: np.ndarray
) -> None:
    """Set `state.box` to the members' least and greatest codes, but for `skipped` at each end."""
    box = state.box
    for column in state.columns:
        low, high = MISSING, 0
        for row in members:
            low, high = min(low, codes[column, index(row)]), max(high, codes[column, index(row)])
        if skipped and low < high:
            for code in range(low, high + 1):
                counts[code, 0] = 0.0
            for row in members:
                counts[codes[column, index(row)], 0] += 1.0
            below, above = counts[low, 0], counts[high, 0]
            while below <= skipped:
                low += 1
                below += counts[low, 0]
            while above <= skipped:
                high -= 1
                above += counts[high, 0]
        box[0, column], box[1, column] = low, high


@kernel
def loosen(
    start: int, stop: int, table: BoundRows, space: BoundSpace, state: Loosening, turns: Turns
) -> int:
    """Take the turns from `start` to `stop`, or until no claims are left. Returns the next."""
    box, claims, foreign = state.box, state.claims, space.foreign
    for turn in range(start, stop):
        antibody = turns.antibodies[turn] = neediest(state)
        if antibody < 0:
            return turn
        members = state.own[state.starts[antibody] : state.starts[antibody + 1]]
        # One stray antigen is enough to hide a good bound, so every other turn takes quartiles.
        enclose(members, len(members) // 4 * (turn % 2), table.codes, state, space.counts[0])

        # Take over the antibody's bounds one at a time, each as wide as is best.
        grown, refined, rules = turns.grown[turn], turns.refined[turn], turns.rules[turn]
        length = 0
        while True:
            n_rows = narrow(grown, table)
            if length:
                check_rule(rules[length - 1], n_rows, table, state, turns.counts[turn, length - 1])
            if length == MAX_CONDITIONS:
                break
            best, errors = best_bound(n_rows, table, space, box, claims, 0.0, 0.0)
            if best == NO_TEST and errors >= 0.5 - TINY:  # as in XOR, it may pay with the next
                best, _ = best_bound(n_rows, table, space, box, claims, 1.0, 1.0)
            if best == NO_TEST:
                break
            grown[length] = refined[length] = best
            for place in range(length + 1):
                rules[length, place] = grown[place]
            length += 1

        twin = 0  # the first turn that grew this rule
        while count_differences(turns.grown[twin], grown):
            twin += 1
        # Drop or exchange each condition, the last first, in the light of the others.
        for place in range(length - 1, -1, -1):
            refined[place] = NO_TEST if twin == turn else turns.refined[twin, place]
            if twin == turn:
                m = M_ESTIMATES[turn % len(M_ESTIMATES)]
                n_rows = narrow(refined, table)
                refined[place], _ = best_bound(n_rows, table, space, box, state.w, state.share, m)
            rules[-1, place] = refined[place]
        n_served = check_rule(
            rules[-1], narrow(refined, table), table, state, turns.counts[turn, -1]
        )

        # The rule need not cover the whole antibody, which must fade too, and only once.
        fading = FADING if twin == turn else FADING**4
        for row in members:
            claims[row] *= fading
            foreign[row] = 1
        for row in table.rows[:n_served]:
            claims[row] *= 1.0 if foreign[row] else fading
        for row in members:
            foreign[row] = 0
    return stop


@kernel
def count_differences(bounds: np.ndarray, others: np.ndarray) -> int:
    n_different = 0
    for place in range(len(bounds)):
        n_different += bounds[place] != others[place]
    return n_different
