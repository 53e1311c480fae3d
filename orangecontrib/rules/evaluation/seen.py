"""Telling which rows a model that arrives fitted was trained on."""

from typing import NamedTuple

import numpy as np
from Orange.base import Model
from Orange.data import Domain, Table

from orangecontrib.rules.core.digests import feature_digests
from orangecontrib.rules.core.evidence import Evidence, evidence_on, training_evidence
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import convert

# If this share of the training rows is distinct, an equal row is taken for the same row.
DISTINCT = 0.9


class Seen(NamedTuple):
    rows: np.ndarray  # bool: the model was trained on these
    certain: bool  # and on none of the others


def seen_rows(
    model: Model, data: Table, progress: Progress = SILENT, evidence: Evidence | None = None
) -> Seen:
    """Until they are saved, Orange's models refer to their training table, and ours to its ids.

    `evidence` is that of the model's rules on `data`, if it has been counted already.
    """
    nothing = np.zeros(len(data), dtype=bool)
    if isinstance(model, RuleModel):
        return _seen_by_rules(model, data, progress, evidence)
    tables = (getattr(model, name, None) for name in ("original_data", "instances"))
    training = next((table for table in tables if isinstance(table, Table)), None)
    if training is None:
        return Seen(nothing, False)
    if training is data:
        return Seen(~nothing, True)

    # Ids alone will not do: they change when a file is read again, and repeat between runs.
    shared = [variable for variable in training.domain.attributes if variable in data.domain]
    domain = Domain(shared or training.domain.attributes)
    trained_on = feature_digests(convert(training, domain), progress.part(0, 0.5))
    equal = np.isin(feature_digests(convert(data, domain), progress.part(0.5, 1)), trained_on)
    same = equal & np.isin(data.ids, training.ids)
    if same.any():
        return Seen(same, True)
    if len(np.unique(trained_on)) >= DISTINCT * len(trained_on):
        return Seen(equal, True)
    return Seen(nothing, not equal.any())


def _seen_by_rules(
    model: RuleModel, data: Table, progress: Progress, evidence: Evidence | None
) -> Seen:
    if model.training_ids is not None and (same := np.isin(data.ids, model.training_ids)).any():
        return Seen(same, True)
    if not any(model.prior) and not model.rules.counts.any():
        return Seen(np.zeros(len(data), dtype=bool), True)  # written by hand and never counted
    whole = model.was_trained_on(data)
    if not whole:
        evidence = evidence or evidence_on(model, data, progress)
        whole = evidence.same_counts(training_evidence(model))
    return Seen(np.full(len(data), whole), whole)
