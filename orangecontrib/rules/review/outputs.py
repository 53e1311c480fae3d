"""The tables that a review gives. What it adds are metas, which no model learns from."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
    Variable,
)

from orangecontrib.rules.core.tables import domain_with_metas, with_metas
from orangecontrib.rules.review.decisions import Action
from orangecontrib.rules.review.findings import NO_GROUP, Findings
from orangecontrib.rules.review.identity import NO_ROW, RowIndex, Status
from orangecontrib.rules.review.placement import Placement

UNDECIDED = "undecided"
_DECISIONS = (UNDECIDED, *(action.value for action in Action if action != Action.WITHDRAW))
# A domain of 50,000 columns takes longer to make than a decision may.
_DOMAINS: WeakKeyDictionary[RowIndex, dict[tuple[str, ...], Domain]] = WeakKeyDictionary()


class RowNames:
    """The values of a name column as text; empty without such a column, and for NO_ROW."""

    def __init__(self, data: Table | None = None, column: str = "") -> None:
        self._variable = data.domain[column] if data is not None and column else None
        self._values = data.get_column(column) if data is not None and column else ()

    def __bool__(self) -> bool:
        return self._variable is not None

    def __getitem__(self, row: int) -> str:
        if self._variable is None or row == NO_ROW:
            return ""
        return self._variable.str_val(self._values[row])


def corrected_data(placement: Placement) -> Table:
    """The table with its decisions applied, and without its excluded rows."""
    assert placement.index is not None
    data = placement.index.data
    target = data.domain.class_var
    labels, excluded = placement.corrections()
    rows = np.flatnonzero(~excluded) if excluded.any() else slice(None)
    table = _with_metas(
        placement.index,
        rows,
        (DiscreteVariable(f"Original {target.name}", target.values), data.Y),
        _decision_column(placement),
    )
    with table.unlocked_reference():
        table.Y = labels[rows].copy()
    return table


def judged_rows(placement: Placement, findings: Findings | None, rows: np.ndarray) -> Table:
    """`rows` with their recorded labels, and with what was found and decided about them."""
    assert placement.index is not None
    data = placement.index.data
    target = data.domain.class_var
    if findings is None:
        return _with_metas(placement.index, rows, _decision_column(placement))
    groups = np.where(findings.contradiction == NO_GROUP, np.nan, findings.contradiction + 1)
    proposed = np.where(findings.has_proposal, findings.proposed, np.nan)
    return _with_metas(
        placement.index,
        rows,
        (ContinuousVariable("Suspicion", number_of_decimals=3), findings.suspicion),
        (DiscreteVariable(f"Proposed {target.name}", target.values), proposed),
        (ContinuousVariable("Contradiction", number_of_decimals=0), groups),
        _decision_column(placement),
    )


def prepare(index: RowIndex, findings: Findings) -> None:
    """Do ahead of time what is slow about the first of these tables."""
    undecided = Placement((), index)
    corrected_data(undecided)
    judged_rows(undecided, findings, findings.ranking[:1])


def audit_log(placement: Placement, names: RowNames) -> Table:
    """A row for each decision ever made, with what became of it in the present data."""
    decisions = placement.decisions
    actions, statuses = [a.value for a in Action], [s.value for s in Status]
    columns: dict[Variable, Sequence[Any]] = {
        ContinuousVariable("Row", number_of_decimals=0): [
            np.nan if row == NO_ROW else row + 1.0 for row in placement.rows
        ],
        StringVariable("Name"): [names[row] for row in placement.rows],
        StringVariable("Old class"): [d.old for d in decisions],
        StringVariable("New class"): [d.new for d in decisions],
        DiscreteVariable("Decision", actions): [float(actions.index(d.action)) for d in decisions],
        ContinuousVariable("Suspicion", number_of_decimals=3): [d.suspicion for d in decisions],
        StringVariable("Note"): [d.note for d in decisions],
        TimeVariable("Time", have_date=1, have_time=1): [float(d.time) for d in decisions],
        StringVariable("Reviewer"): [d.reviewer for d in decisions],
        DiscreteVariable("Status", statuses): [
            float(statuses.index(status)) for status in placement.statuses
        ],
        ContinuousVariable("Row when decided", number_of_decimals=0): [
            float(d.row_number) for d in decisions
        ],
    }
    metas = np.array(list(columns.values()), dtype=object).T.copy()
    table = Table.from_numpy(
        Domain([], None, list(columns)), np.empty((len(metas), 0)), None, metas
    )
    table.name = "Audit log"
    return table


def _decision_column(placement: Placement) -> tuple[Variable, np.ndarray]:
    assert placement.index is not None
    codes = np.zeros(len(placement.index.data))
    for row, (first, *_) in placement.by_row.items():
        codes[row] = _DECISIONS.index(placement.decisions[first].action)
    return DiscreteVariable("Decision", _DECISIONS), codes


def _with_metas(index: RowIndex, rows: Any, *columns: tuple[Variable, np.ndarray]) -> Table:
    data, domains = index.data, _DOMAINS.setdefault(index, {})
    if (wanted := tuple(variable.name for variable, _ in columns)) not in domains:
        domains[wanted] = domain_with_metas(data.domain, [variable for variable, _ in columns])
    return with_metas(data, columns, rows, domains[wanted])
