"""Telling columns that name cases from columns that describe them."""

import re
from functools import lru_cache

import numpy as np
from Orange.data import DiscreteVariable, Table, Variable

from orangecontrib.rules.core.tables import by_rows, column_blocks, dense, read_cells

LEAST_ROWS, PROBED_ROWS = 20, 16
# Most steps between neighbouring values are this small, also in a fold or a sample of half.
DISTINCT, CONSECUTIVE, LARGEST_STEP = 0.95, 0.7, 2

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+|#")
_IDENTIFIERS = {"id", "ids", "identifier", "uid", "uuid", "pid", "mrn", "subjid", "usubjid"}
_CASES = {
    *("animal", "case", "client", "customer", "donor", "family", "household", "individual"),
    *("mouse", "participant", "pat", "patient", "person", "pt", "rat", "record", "respondent"),
    *("sample", "specimen", "student", "subj", "subject", "user", "volunteer"),
}
_NUMBERINGS = {"#", "code", "key", "name", "no", "nr", "num", "number"}
_ONE_WORD = {case + ending for case in _CASES for ending in ("", "id", *_NUMBERINGS)}


@lru_cache(maxsize=1 << 17)
def is_identifier_name(name: str) -> bool:
    """As `ID`, `visit_id`, `Patient` and `subject no.` are, and `patient age` is not."""
    words = [word.casefold() for word in _WORDS.findall(name)]
    return bool({*words[:1], *words[-1:]} & _IDENTIFIERS) or "".join(words) in _ONE_WORD


def may_name_cases(variable: Variable) -> bool:
    return bool(variable.is_discrete and len(variable.values) >= LEAST_ROWS)


def are_whole(values: np.ndarray) -> bool:
    return not np.count_nonzero(np.floor(values) < values)


def is_computed(variable: Variable) -> bool:
    """Whether its values were worked out, and not merely renamed or retyped in Edit Domain."""
    step = variable.compute_value
    if step is None:
        return False
    source = getattr(step, "variable", None)
    is_copy = type(step).__name__ in ("Identity", "Lookup", "MappingTransform", "ToStringTransform")
    return source is None or not is_copy or is_computed(source)


def find_identifiers(data: Table, rows: np.ndarray) -> list[str]:
    """The features that name `rows` instead of describing them."""
    if len(rows) < LEAST_ROWS:
        return []
    X, features = by_rows(data.X), data.domain.attributes
    first = dense(X[rows[:PROBED_ROWS]])
    # A quick look spares most columns the test. Scaled numbers need it whatever they look like.
    may_be = ~((np.floor(first) < first) | (first < 0)).any(axis=0)
    ordered = np.sort(first[:, may_be], axis=0)
    may_be[may_be] = (ordered[1:] > ordered[:-1]).sum(axis=0) >= PROBED_ROWS // 3
    if features and features[0].compute_value is not None:
        may_be[:] = True
    found = []
    for block in column_blocks(len(columns := may_be.nonzero()[0]), len(rows)):
        variables = [features[column] for column in columns[block].tolist()]
        values = np.sort(read_cells(X, rows, columns[block]).T, axis=1)
        gaps = values[:, 1:] - values[:, :-1]
        n_known, n_distinct = (~np.isnan(values)).sum(axis=1), 1 + (gaps > 0).sum(axis=1)
        many = n_distinct >= np.maximum(LEAST_ROWS, n_known / 2)
        unique = (n_distinct >= DISTINCT * n_known).tolist()
        # A table's only feature is there to be used, unless its name says otherwise.
        close = (_are_consecutive(gaps) & (len(features) > 1)).tolist()
        for at in many.nonzero()[0].tolist():
            variable, steps, is_close = variables[at], gaps[at], close[at]
            while (source := getattr(step := variable.compute_value, "variable", None)) is not None:
                variable, steps = source, (steps / getattr(step, "factor", 1.0)).round(6)
                is_close = len(features) > 1 and bool(_are_consecutive(steps))
            counts_rows = unique[at] and (is_close or is_identifier_name(variable.name))
            if isinstance(variables[at], DiscreteVariable) or (
                counts_rows and not variable.is_time and are_whole(steps)
            ):
                found.append(variables[at].name)
    return found


def _are_consecutive(gaps: np.ndarray) -> np.ndarray:
    steps = gaps > 0
    return (steps & (gaps <= LARGEST_STEP)).sum(axis=-1) >= CONSECUTIVE * steps.sum(axis=-1)
