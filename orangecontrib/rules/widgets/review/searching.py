"""What the widget finds out about a table, in the background."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from Orange.base import Learner
from Orange.data import Table

from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.wording import counted
from orangecontrib.rules.review import outputs
from orangecontrib.rules.review.decisions import LabelDecision
from orangecontrib.rules.review.findings import Findings
from orangecontrib.rules.review.identity import RowIndex

if TYPE_CHECKING:
    from orangecontrib.rules.review.cases import EvidenceIndex


def search(
    data: Table,
    groups: str | None,
    index: RowIndex | None,
    judge: Learner | None,
    decisions: tuple[LabelDecision, ...],
    progress: Progress,
    publish: Callable[[RowIndex], None],
) -> tuple[RowIndex, Findings, "EvidenceIndex"]:
    from orangecontrib.rules.review.cases import EvidenceIndex
    from orangecontrib.rules.review.suspects import review_labels

    if index is None:
        index = RowIndex(data, progress.part(0, 0.05))
        for decision in decisions:  # the index remembers, which spares the GUI thread
            progress(0.05)
            index.find(decision.key, decision.old)
        publish(index)  # so that decisions are applied even if the search fails
    dataset = Dataset.of(data, groups)
    findings = review_labels(dataset, judge, progress_callback=progress.part(0.05, 0.9))
    outputs.prepare(index, findings)
    return index, findings, EvidenceIndex(dataset, progress.part(0.9, 1))


def id_problem(index: RowIndex | None, name: str) -> str:
    """Why this column does not identify every row, if it does not."""
    if index is None or not name:
        return ""
    if name not in index.data.domain:
        return f"The data lacks the ID column '{name}'; rows are found by their content."
    if n_rows := index.rows_without_id(index.data.domain[name]):
        rows = counted(n_rows, "row")
        return f"'{name}' is missing or repeated in {rows}; those are found by content."
    return ""
