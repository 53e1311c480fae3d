"""Fitting a policy's threshold on rows that the model did not see."""

from collections.abc import Callable, Sequence

import numpy as np
from Orange.base import Model

from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.folds import Fold, deal_folds, first_folds, map_folds
from orangecontrib.rules.core.data.weights import cases_per_row
from orangecontrib.rules.core.policy import Policy
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.provenance import was_counted_on
from orangecontrib.rules.core.rule_set import RuleSet

FOLDS, FOLDS_IF_MANY_ROWS, MANY_ROWS = 5, 3, 20_000
# To be held out. With fewer, refits differ so much that one alone is a poor guide to the model.
ENOUGH_CASES = 10_000


def checked_policy(policy: object, dataset: Dataset) -> Policy | None:
    """A learner's argument, with the classes of `dataset`."""
    if not isinstance(policy, Policy | None):
        raise ValueError(f"policy must be a Policy, not {policy!r}.")
    if dataset.is_numeric:
        if policy is not None:
            raise ValueError("A policy chooses among classes, and the target is numeric.")
        return None
    classes = dataset.table.domain.class_var.values
    return policy and policy.for_classes(classes, dataset.class_weights.tolist())


def fit_policy(
    policy: Policy,
    dataset: Dataset,
    refit_risks: Callable[[str, Fold, Progress], np.ndarray],
    earlier_fits: Sequence[Model],
    progress: Progress,
) -> Policy:
    """`refit_risks` fits to a fold's training rows, and gives a class's risk in its test rows."""
    if policy.costs is not None or policy.cutoff is not None:
        return policy
    if any(_has_seen(part, dataset) for part in earlier_fits):
        raise ValueError(
            "A wanted sensitivity or specificity needs unseen rows, but the given rules or model "
            "were learned from this data. Set the policy in the learner that made them."
        )
    target = str(policy.target)
    event = dataset.table.domain.class_var.values.index(target)
    if not (folds := _folds(dataset, event, policy.sensitivity is not None)):
        raise ValueError("A wanted sensitivity or specificity needs rows that can be held out.")
    risks = map_folds(lambda fold, part: refit_risks(target, fold, part), folds, 1, progress)
    rows = np.concatenate([np.flatnonzero(fold.held) for fold in folds])
    weights = np.concatenate([fold.held[fold.held > 0] for fold in folds])
    is_event = dataset.table.Y[rows] == event
    return policy.fitted_to(np.concatenate(risks), is_event, weights)


def _folds(dataset: Dataset, event: int, seeks_events: bool) -> list[Fold]:
    """As many as hold out enough of the rows whose share is wanted: the events, or the others."""
    folds = deal_folds(dataset, FOLDS_IF_MANY_ROWS if len(dataset.rows) >= MANY_ROWS else FOLDS, 0)
    sought = dataset.weights * ((event == dataset.table.Y) == seeks_events)
    # They are all alike in being sought, so each group of them is one case.
    facts = np.zeros(len(dataset), dtype=np.int64), sought, dataset.grouping.numbers
    n_cases = sought.sum() * cases_per_row(*facts, dataset.weights_are_counts)
    return first_folds(folds, n_cases, ENOUGH_CASES)


def _has_seen(model: Model, dataset: Dataset) -> bool:
    if isinstance(model, RuleSet):
        return was_counted_on(model, dataset.table)
    ids = getattr(getattr(model, "instances", None), "ids", ())
    return bool(np.isin(dataset.table.ids, ids).any())
