"""The arrays that the kernels of RULES-IS work on."""

from typing import NamedTuple

import numpy as np

LANES = 4  # columns whose bins are counted in one pass over the rows
LANE_SIZE = 2 * (256 + 24)  # lanes 4 KB apart would contend in the cache


class Antigens(NamedTuple):
    """Those of one compartment."""

    values: np.ndarray  # float64 (antigens, columns); an unknown is UNKNOWN and all else is less
    y: np.ndarray  # float64 (antigens,)
    w: np.ndarray  # float64 (antigens,)
    scales: np.ndarray  # float64 (columns,): 1 / range, and CATEGORICAL for categories


class Antibodies(NamedTuple):
    links: np.ndarray  # int64 (antigens, 3): its antibody or -1, and its RANK and LAYER there
    bodies: np.ndarray  # float64 (antibodies, 5): LABEL, WEIGHT, ERRORS, SIZE and TOP layer
    boxes: np.ndarray  # float64 (antibodies, columns, 2): the ends, infinite for a wildcard


class BoundRows(NamedTuple):
    codes: np.ndarray  # uint8 (columns, rows)
    misses: np.ndarray  # scratch: int8 (rows,), how many bounds of a rule each row fails
    rows: np.ndarray  # scratch: uint32 (rows,)


class BoundSpace(NamedTuple):
    n_bins: np.ndarray  # int32 (columns,)
    categorical: np.ndarray  # bool (columns,)
    foreign: np.ndarray  # uint8 (rows,): 1 for other classes
    counts: np.ndarray  # scratch: float64 (LANES, at least 256, 2)
    cells: np.ndarray  # the same memory, flat, which is faster to index
    labels: np.ndarray  # scratch: uint8 (rows,), `foreign` for the rows of a rule
    weights: np.ndarray  # scratch: float64 (rows,), likewise
    columns: np.ndarray  # scratch: int64 (columns + LANES,), each a column's number at all times

    @classmethod
    def of(cls, n_bins: np.ndarray, categorical: np.ndarray, foreign: np.ndarray) -> "BoundSpace":
        cells = np.empty(LANES * LANE_SIZE)
        by_row = np.empty_like(foreign), np.empty(len(foreign))
        columns = np.zeros(len(n_bins) + LANES, dtype=np.int64)
        return cls(
            n_bins, categorical, foreign, cells.reshape(LANES, -1, 2), cells, *by_row, columns
        )


class Loosening(NamedTuple):
    """The antibodies of one class, and how well their rows are served by rules so far."""

    label: int
    share: float  # of the class in the whole weight
    y: np.ndarray  # int32 (rows,)
    w: np.ndarray  # float64 (rows,)
    claims: np.ndarray  # float64 (rows,): `w`, faded by each rule that a row of the class got
    own: np.ndarray  # int64: the rows of the class, antibody by antibody
    starts: np.ndarray  # int64 (antibodies + 1,): each one's first place in `own`
    columns: np.ndarray  # int64: those that may be tested
    box: np.ndarray  # scratch: int64 (2, all columns), with wildcards in the other columns


class Turns(NamedTuple):
    """What each turn found. A rule is MAX_CONDITIONS bounds, of which any may be NO_TEST."""

    antibodies: np.ndarray  # int64 (turns,)
    grown: np.ndarray  # int64 (turns, MAX_CONDITIONS)
    refined: np.ndarray  # likewise
    rules: np.ndarray  # int64 (turns, MAX_CONDITIONS + 1, MAX_CONDITIONS): each stage, the refined
    counts: np.ndarray  # float64 (turns, MAX_CONDITIONS + 1, classes); zeros if it is no candidate


class RuleTests(NamedTuple):
    """Candidate rules over their distinct tests."""

    starts: np.ndarray  # int64 (rules + 1,): each rule's first place in `members`
    members: np.ndarray  # int64: positions in `tests`
    ranks: np.ndarray  # float32 (rules,): from 0, for the most precise, to under 1
    tests: np.ndarray  # int64 (tests,)
    slots: np.ndarray  # int64 (tests,): a threshold's row in `TrialValues.numbers`, or else -1
    thresholds: np.ndarray  # float64 (tests,)
    scales: np.ndarray  # float64 (tests,): 1 / the column's range; infinite if it has none


class TrialValues(NamedTuple):
    """Binned rows and their mutants, which differ from them only in their numbers."""

    codes: np.ndarray  # uint8 (columns, binned rows)
    parents: np.ndarray  # int64 (rows,): binned rows
    numbers: np.ndarray  # float64 (columns with thresholds, rows)


class ValidationRows(NamedTuple):
    """The rows on which sets of rules are compared."""

    keys: np.ndarray  # float32 (rules, >= rows): the least decides a row; negative if it matches
    y: np.ndarray  # int32 (rows,)
    w: np.ndarray  # float32 (rows,), in units so small that earnings can be whole numbers
    runs: np.ndarray  # int64: where each run of rows of one class starts, and the last one ends


class Offers(NamedTuple):
    """What the candidate rules earn and cost."""

    labels: np.ndarray  # int64 (rules,)
    earnings: np.ndarray  # float32 (rules + 1, classes, 2), up to 1, for a near and a matched row
    costs: np.ndarray  # float64 (rules,), in the units of `ValidationRows.w`


class Ranking(NamedTuple):
    """The chosen rules, and each row's two of least key, or -1."""

    chosen: np.ndarray  # int64 (rules,), of which the first are in use
    top: np.ndarray  # int32 (2, rows)
    top_keys: np.ndarray  # float32 (2, rows)
    earned: np.ndarray  # int32 (2, rows)
    worth: np.ndarray  # int64 (rules + 1,): the earnings that would be lost with a rule
    relief: np.ndarray  # scratch: int32 (rows,)
    stale: np.ndarray  # scratch: uint32 (rows,)
