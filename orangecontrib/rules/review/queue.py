"""Which rows a reviewer sees, and in which order."""

from enum import StrEnum

import numpy as np

from orangecontrib.rules.review.findings import NO_GROUP, Findings
from orangecontrib.rules.review.placement import Placement


class Show(StrEnum):
    SUSPECTS = "Suspects"
    UNDECIDED = "Undecided suspects"
    DECIDED = "Decided rows"
    CONTRADICTIONS = "Contradictory rows"
    DISPUTED = "Conflicts and changed labels"
    ALL = "All rows"


def queue_rows(
    placement: Placement, findings: Findings | None, show: Show, label: str | None = None
) -> np.ndarray:
    """Rows, most suspect first; with `label`, only those recorded as that class."""
    index = placement.index
    if index is None:
        return np.empty(0, dtype=np.int64)
    wanted = np.full(len(index.data), show == Show.ALL)
    if show == Show.DECIDED:
        wanted[list(placement.by_row)] = True
    elif show == Show.DISPUTED:
        wanted[[*placement.conflicts, *placement.outdated]] = True
    elif findings and show == Show.CONTRADICTIONS:
        wanted = findings.contradiction != NO_GROUP
    elif findings and show != Show.ALL:
        wanted[findings.suspects] = True
        if show == Show.UNDECIDED:
            wanted[list(placement.by_row)] = False
    if label is not None:
        wanted &= index.labels == index.label_of[label]
    if findings is None:
        return np.flatnonzero(wanted)
    rows = findings.ranking[wanted[findings.ranking]]
    if show == Show.CONTRADICTIONS:  # groups are numbered by their most suspect row
        rows = rows[np.argsort(findings.contradiction[rows], kind="stable")]
    return rows
